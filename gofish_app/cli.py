"""The entry point: it gathers the commands, and sees to how the process ends."""

import errno
import inspect
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Annotated, NoReturn

import typer

from gofish_app.commands import games, scoring, training
from gofish_app.commands.options import with_flag_groups
from gofish_env import Refusal
from gofish_env.utils.files import Unfailing
from gofish_env.utils.signals import sigterm_as_interrupt

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(training.train_command, scoring.eval_command, scoring.benchmark_command),
    *(games.play_command, games.replay_command, games.analyse_command),
    *(scoring.tournament_command, scoring.exploit_command),
    *(training.sweep_command, training.export_command),
):
    # Given outright, since Click cuts a summary that it finds itself to fit the terminal.
    summary = inspect.cleandoc(str(command.__doc__)).partition("\n")[0]
    verb = command.__name__.removesuffix("_command")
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
        with _outliving_readers(), sigterm_as_interrupt():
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
    with _outliving_readers():
        print(f"error: {reason}", file=sys.stderr)
    sys.exit(2)


class _Output(Unfailing):
    """Goes on into the void once its reader has left, as `head` does. Any other fault is raised."""

    def _attempt(self, method: str, *arguments: str) -> None:
        try:
            getattr(self._stream, method)(*arguments)
        except OSError as error:
            void = os.open(os.devnull, os.O_WRONLY)
            os.dup2(void, self._stream.fileno())
            os.close(void)
            closed_on_windows = sys.platform == "win32" and error.errno == errno.EINVAL
            if not isinstance(error, BrokenPipeError) and not closed_on_windows:
                error.filename = self._stream.name
                raise


@contextmanager
def _outliving_readers() -> Iterator[None]:
    """A closed pipe on standard output or error stops no work."""
    usual = sys.stdout, sys.stderr
    sys.stdout, sys.stderr = (stream and _Output(stream) for stream in usual)
    try:
        yield
    finally:
        output = sys.stdout
        sys.stdout, sys.stderr = usual
        if output:
            output.flush()  # the interpreter's own last flush would complain of the pipe
