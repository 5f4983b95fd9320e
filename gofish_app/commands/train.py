"""`gofish train`"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from gofish_app.commands import options
from gofish_app.commands.overrides import read_overrides
from gofish_env.utils.checks import Refusal


def command(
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
    settings: options.Settings = None,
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
    overrides = read_overrides(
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
    import rich

    from gofish_agents.evaluation.results import results_grid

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
