"""The entry point: gathers the commands, and turns refusals into one line."""

from __future__ import annotations

import errno
import inspect
import sys
from importlib import import_module
from importlib.metadata import version
from typing import Annotated, NoReturn

import typer

from gofish_app.commands.options import with_flag_groups
from gofish_app.commands.process import outliving_readers
from gofish_env import Refusal
from gofish_env.utils.signals import sigterm_as_interrupt

_VERBS = (
    *("train", "eval", "benchmark", "play", "replay"),
    *("analyse", "tournament", "exploit", "sweep", "export"),
)

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for verb in _VERBS:
    command = import_module(f"gofish_app.commands.{verb}").command
    # Given outright, since Click cuts a summary that it finds itself to fit the terminal.
    summary = inspect.cleandoc(command.__doc__).partition("\n")[0]
    app.command(verb, short_help=summary)(with_flag_groups(command))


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
