"""The entry point: gathers the verbs, and turns errors into one line."""

from __future__ import annotations

import sys
from importlib.metadata import version
from typing import Annotated

import typer

from gofish_app.commands import evaluate, exploit, play, replay, sweep, tournament, train

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("train")(train.command)
app.command("eval")(evaluate.command)
app.command("play")(play.command)
app.command("replay")(replay.command)
app.command("tournament")(tournament.command)
app.command("exploit")(exploit.command)
app.command("sweep")(sweep.command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(version("gofish-env"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Go Fish for reinforcement learning."""


def main() -> None:
    try:
        app(prog_name="gofish")
    except (ValueError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
