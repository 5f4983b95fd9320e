"""Lets Ctrl-C, and a scheduler's SIGTERM, wait for a point at which the run can be saved."""

from __future__ import annotations

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Handler = Callable[[int, object], None]


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """In the block either signal only sets the event, and it strikes when the block ends.

    A second Ctrl-C strikes at once. SIGTERM never does, since one stop often sends it twice: to
    a process and to its group.
    """
    interrupted = threading.Event()
    received: list[int] = []

    def note(number: int, _: object) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt
        received.append(number)
        interrupted.set()

    with _handling(signal.SIGINT, note), _handling(signal.SIGTERM, note):
        yield interrupted
    if received:
        signal.raise_signal(received[0])
        raise KeyboardInterrupt  # its usual handler let it pass


@contextmanager
def exit_on_sigterm() -> Iterator[None]:
    """Unless the program handles SIGTERM itself, makes it unwind, so that files are tidied."""
    if signal.getsignal(signal.SIGTERM) is not signal.SIG_DFL:
        yield
        return
    with _handling(signal.SIGTERM, lambda number, _: sys.exit(128 + number)):
        yield


@contextmanager
def _handling(number: int, handler: Handler) -> Iterator[None]:
    usual = signal.getsignal(number)
    # Only the main thread gets signals, and a handler set outside Python cannot be put back.
    if threading.current_thread() is not threading.main_thread() or usual is None:
        yield
        return
    signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, usual)
