"""`gofish sweep`"""

from __future__ import annotations

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from gofish_app.commands import options
from gofish_app.commands.overrides import read_overrides
from gofish_env.utils.checks import Refusal


def command(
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
    settings: options.Settings = None,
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
    overrides = read_overrides(settings, **rule_flags, steps=steps)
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
    import rich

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
