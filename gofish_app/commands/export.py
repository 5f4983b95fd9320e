"""`gofish export`"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from gofish_app.commands import options
from gofish_app.rule_flags import change_by_flags
from gofish_env import Rules
from gofish_env.envs.task_encodings import task_encoding
from gofish_env.observations import ENCODINGS
from gofish_env.utils.checks import Refusal, one_of
from gofish_env.utils.files import check_path, set_aside, write_atomically


def command(
    model: Annotated[
        Path, typer.Argument(help="The .zip file that a Stable-Baselines3 model's save() wrote.")
    ],
    policy: Annotated[Path, typer.Argument(help="The .onnx file to write.")],
    *,
    rule_flags: dict[str, Any],
    task: Annotated[
        str | None, typer.Option(metavar="ID", help="The benchmark's task that it trained on.")
    ] = None,
    normalize: Annotated[
        Path | None,
        typer.Option(
            metavar="STATS.pkl",
            help="The file that VecNormalize.save() wrote, if training used one.",
        ),
    ] = None,
    observation: Annotated[
        str | None,
        typer.Option(
            help=f"What the model was trained on: {', '.join(ENCODINGS)}, or your own "
            "MODULE:FUNCTION. By default the built-in one that fits the model."
        ),
    ] = None,
    history_length: Annotated[
        int | None, options.count("How many asks a history holds. By default the number that fits.")
    ] = None,
    play: Annotated[
        str,
        typer.Option(help="How the file plays: greedy makes the best ask, and sample draws one."),
    ] = "greedy",
) -> None:
    """Turn a Stable-Baselines3 zip into a policy file.

    The policy file plays without torch, in every command that takes a policy. The algorithm is
    read from the zip. An earlier policy file of the same name is kept as earlier-N.NAME.

    A zip records neither its rules nor its wrappers. Give --task or the rules as flags, and
    VecNormalize with --normalize. If any other wrapper changed observations or actions, the file
    would not play as the model did, and the zip does not always show it.

    Opening a zip or a statistics file runs the pickles in it, which can do anything: export only
    files that you trust.

    Example: gofish export model.zip policy.onnx --players 3
    """
    from gofish_agents.neural.destination import check_destination
    from gofish_agents.neural.logit_policy import PLAY_MODES

    one_of("way to play", play, PLAY_MODES)
    if policy.suffix.lower() != ".onnx":
        raise Refusal(f"the policy file's name must end in .onnx, as {policy} does not.")
    sources = [_existing(path) for path in (model, normalize) if path is not None]
    with options.needs_extra("train", "exporting a model"):
        from gofish_train.export import saved, to_policy

    check_destination(policy)
    names = " and ".join(map(str, sources))
    print(f"Opening {names} runs the pickles inside, as a program would run.", file=sys.stderr)
    loaded = saved.load_model(sources[0])
    statistics = None if normalize is None else saved.load_statistics(sources[1])
    own = saved.known_encoding(loaded) if task is None else task_encoding(task)
    rules = change_by_flags(Rules() if own is None else own.rules, **rule_flags)
    if task is None:
        encoding = saved.choose_encoding(loaded, rules, observation, history_length)
    else:
        encoding = task_encoding(
            task, rules=rules, observation=observation, history_length=history_length
        )
    exported = to_policy(loaded, encoding, play=play, normalize=statistics)
    set_aside(check_path(policy))
    write_atomically(policy, exported.model)
    print(
        f"Wrote {policy}: {type(loaded).__name__} on {saved.flags_of(encoding)}, for {rules}.\n"
        "A zip does not record its wrappers: the file plays as the model did only if none "
        f"{'' if normalize is None else 'but VecNormalize '}changed its observations or actions."
    )
    if encoding.function is not None:
        print(f"The file imports {encoding.name} only when a command is given --trust.")


def _existing(path: Path) -> Path:
    path = check_path(path)
    if path.is_file():
        return path
    zipped = Path(f"{path}.zip")  # SB3's save() adds the ending
    hint = f" Did you mean {zipped}?" if zipped.is_file() else ""
    raise Refusal(f"there is no file {path}.{hint}")
