"""The entry point: gathers the commands, and turns refusals into one line."""

from __future__ import annotations

import errno
import sys
from importlib.metadata import version
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from gofish_app.commands import (
    analyse,
    benchmark,
    evaluate,
    exploit,
    export,
    play,
    replay,
    sweep,
    tournament,
    train,
)
from gofish_app.commands.process import outliving_readers
from gofish_env import Refusal
from gofish_env.utils.signals import sigterm_as_interrupt


class _Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Wraps each summary, which Click would cut short to fit the terminal."""
        summaries = [(name, each.get_short_help_str(200)) for name, each in self.commands.items()]
        with formatter.section("Commands"):
            formatter.write_dl(summaries)


app = typer.Typer(
    add_completion=False,
    cls=_Commands,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("train")(train.command)
app.command("eval")(evaluate.command)
app.command("benchmark")(benchmark.command)
app.command("play")(play.command)
app.command("replay")(replay.command)
app.command("analyse")(analyse.command)
app.command("tournament")(tournament.command)
app.command("exploit")(exploit.command)
app.command("sweep")(sweep.command)
app.command("export")(export.command)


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
        with outliving_readers(), sigterm_as_interrupt():
            app(prog_name="gofish")
    except Refusal as error:
        _fail(str(error))
    except OSError as error:
        if error.filename is not None:
            _fail(f"{error.filename}: {error.strerror}.")
        if error.errno == errno.ENOSPC:
            _fail(f"{error.strerror}.")
        raise  # with no path, only the traceback says where


def _fail(reason: str) -> NoReturn:
    with outliving_readers():
        print(f"error: {reason}", file=sys.stderr)
    sys.exit(2)
