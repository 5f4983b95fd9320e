"""Lets a command go on when the reader of its output has left."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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
            closed_on_windows = sys.platform == "win32" and error.errno == errno.EINVAL
            if not isinstance(error, BrokenPipeError) and not closed_on_windows:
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
