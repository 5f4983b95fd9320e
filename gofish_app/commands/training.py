"""`gofish train`, `gofish sweep` and `gofish export`: the verbs that make a policy."""

import json
import sys
import tomllib
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import rich
import typer

from gofish_agents.evaluation.results import results_grid
from gofish_agents.neural.logit_policy import PLAY_MODES
from gofish_agents.neural.policy_file import check_destination
from gofish_app.commands import options
from gofish_app.rule_flags import change_by_flags
from gofish_env import Refusal, Rules
from gofish_env.envs.task_encodings import task_encoding
from gofish_env.observations import ENCODINGS
from gofish_env.utils.checks import one_of
from gofish_env.utils.files import check_path, set_aside, write_atomically

Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=VALUE",
        help="Any setting of TrainConfig, such as width=64. May be repeated.",
    ),
]


def train_command(
    config: Annotated[
        Path | None, typer.Argument(help="A TOML file of settings. Flags override it.")
    ] = None,
    *,
    rule_flags: dict[str, Any],
    opponents: Annotated[
        str | None,
        typer.Option(
            help="Up to 64 policies to train against, with commas between: built-in names, run "
            'folders, .onnx files, "module:attribute" or self. Give all or none a weight, as in '
            "hard=9,easy=1."
        ),
    ] = None,
    observation: Annotated[
        str | None,
        typer.Option(help='hand, memory, belief, history, since_last or "module:function".'),
    ] = None,
    network: Annotated[
        str | None, typer.Option(help='shared, gru, flat or "module:Class".')
    ] = None,
    steps: Annotated[int | None, options.count("Asks to train on. The default is 5e6.")] = None,
    seed: Annotated[
        int | None, typer.Option(help="A whole number. The same seed gives the same policy.")
    ] = None,
    device: Annotated[
        str | None, typer.Option(help="A torch device, such as cpu, cuda or auto.")
    ] = None,
    settings: Settings = None,
    out: Annotated[
        Path | None, typer.Option(help="The run folder. By default a new one under runs/.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the run in --out, with its settings.")
    ] = False,
    permissions: dict[str, Any],
) -> None:
    """Train a policy with PPO and score it against every bot.

    The policy, its checkpoint, its logs and its learning curve go into a run folder, which the
    other commands take as a policy. Ctrl-C saves the run first. A setting comes from a flag, or
    else from the file, or else from the defaults.

    Example: gofish train --players 3 --opponents medium,hard --steps 1e6 --out runs/three
    """
    overrides = _read_overrides(
        settings,
        **rule_flags,
        opponents=opponents,
        observation=observation,
        network=network,
        steps=steps,
        seed=seed,
        device=device,
    )
    with options.needs_extra("train", "training"):
        from gofish_train import load_config, train
        from gofish_train.run.folder import RunFolder
        from gofish_train.run.result import by_table

    from_run = False
    if resume and out is not None and config is None:
        stored = RunFolder(out).config
        if stored.is_file():
            config, from_run = stored, True
        elif not overrides:
            raise Refusal(f"there is no run to resume in {out}.")
    chosen = load_config(config, **overrides)
    unasked = [f"{name}={own}" for name, own in chosen.own_parts.items() if name not in overrides]
    if from_run and unasked and not permissions["trust"]:
        chosen.require_objects()
        raise Refusal(
            f"the run in {out} has {', '.join(unasked)}, and importing that runs its module. "
            "If you trust the run, add --trust. Or name each yourself, with --set."
        )
    run = train(chosen, out, resume=resume, **permissions)
    for results in by_table(run.results).values():
        rich.print(results_grid(results).table())
    if run.changed:
        print(f"Allowed to have changed during the run: {', '.join(run.changed)}.")
    print(f"Trained for {run.steps:,} steps in {run.seconds:.0f} s. The run is in {run.folder}.")


def sweep_command(
    configs: Annotated[
        list[Path], typer.Argument(help="TOML files of settings, as gofish train takes.")
    ],
    out: Annotated[Path, typer.Option(help="The sweep's folder. Finished runs in it are kept.")],
    seeds: Annotated[int, options.count("How many seeds each config is trained under.")] = 3,
    first_seed: Annotated[
        int | None, typer.Option(help="The seeds count up from this one. The default is 0.")
    ] = None,
    steps: Annotated[int | None, options.count("Steps for every config.")] = None,
    *,
    rule_flags: dict[str, Any],
    settings: Settings = None,
    workers: Annotated[
        int | None, options.count("Runs at once. By default, as many as there are cores for.")
    ] = None,
    ray: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Train on this Ray cluster: HOST:PORT, or auto."),
    ] = None,
    permissions: dict[str, Any],
    as_json: options.Json = False,
) -> None:
    """Train configs under several seeds and compare them.

    Each config takes the name of its file, and flags and --set apply to all. The comparison is
    printed, and written to the folder as a picture, CSV and JSON. The same command goes on with a
    sweep that was stopped.

    Example: gofish sweep belief.toml hand.toml --seeds 3 --out runs/observations
    """
    overrides = _read_overrides(settings, **rule_flags, steps=steps)
    if "seed" in overrides:
        raise Refusal("a sweep sets the seed of each run: use --seeds and --first-seed.")
    named: dict[str, Path] = {}
    for path in configs:
        if path.stem in named:
            raise Refusal(
                f'{named[path.stem]} and {path} would both be called "{path.stem}": rename one.'
            )
        named[path.stem] = path
    with options.needs_extra("train", "a sweep"):
        from gofish_train import load_config
        from gofish_train.sweep import run_sweep
    if ray is not None:
        with options.needs_extra("ray", "--ray"):
            import gofish_train.sweep.cluster  # noqa: F401

    loaded = {name: load_config(path, **overrides) for name, path in named.items()}
    chosen = range(first_seed or 0, (first_seed or 0) + seeds)
    for name, config in loaded.items():
        if first_seed is None and config.seed and config.seed not in chosen:
            raise Refusal(
                f"{named[name]} has seed = {config.seed}, and a sweep sets the seed of each run: "
                "say with --first-seed where they start."
            )
    try:
        # Ray prints its workers' news, which would spoil the JSON.
        with redirect_stdout(sys.stderr):
            results = run_sweep(loaded, chosen, out, workers=workers, ray=ray, **permissions)
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        raise
    if as_json:
        print(json.dumps(results.to_json()))
    else:
        rich.print(results.tables())
        print(f"The picture is {out / 'comparison.png'}, with JSON and CSV beside it.")


def _read_overrides(texts: list[str] | None, **flags: Any) -> dict[str, Any]:
    """Each NAME=VALUE of `--set`, with the value read as TOML, and the flags that are not None."""
    overrides = {name: value for name, value in flags.items() if value is not None}
    for name, value in map(_parse_setting, texts or []):
        if name in overrides and overrides[name] != value:
            raise Refusal(f"{name} is given twice, as {overrides[name]} and {value}: keep one.")
        overrides[name] = value
    return overrides


def _parse_setting(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise Refusal(f'--set takes NAME=VALUE, such as width=64, not "{text}".')
    try:
        return name, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return name, value  # a word without quotes


def export_command(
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
