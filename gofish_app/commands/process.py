"""How a command meets its surroundings: a reader that leaves, and a scheduler that stops it."""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, TextIO


class _Output:
    """A stream that goes on into the void once its reader has left, as `head` does."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[..., object], *arguments: str) -> None:
        try:
            action(*arguments)
        except OSError as error:
            void = os.open(os.devnull, os.O_WRONLY)
            os.dup2(void, self._stream.fileno())
            os.close(void)
            if not isinstance(error, BrokenPipeError):
                error.filename = self._stream.name
                raise

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def outliving_readers() -> Iterator[None]:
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


@contextmanager
def sigterm_as_interrupt() -> Iterator[None]:
    """SIGTERM does what Ctrl-C would do just then, and the exit status says that it came."""
    if threading.current_thread() is not threading.main_thread():  # only that one gets signals
        yield
        return
    terminated = False

    def interrupt(_: int, frame: FrameType | None) -> None:
        nonlocal terminated
        terminated = True
        on_interrupt = signal.getsignal(signal.SIGINT)
        if not callable(on_interrupt):  # a shell's background jobs ignore Ctrl-C
            raise KeyboardInterrupt
        on_interrupt(signal.SIGINT, frame)

    usual = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    except SystemExit:
        if terminated:
            sys.exit(128 + signal.SIGTERM)
        raise
    finally:
        signal.signal(signal.SIGTERM, usual)
