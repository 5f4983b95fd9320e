"""Stopping in good order on SIGTERM, as on Ctrl-C."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def handling(number: int, handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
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


@contextmanager
def sigterm_as_interrupt() -> Iterator[None]:
    """Unless the program handles SIGTERM itself, it does what Ctrl-C would, and then exits."""
    if signal.getsignal(signal.SIGTERM) is not signal.SIG_DFL:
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

    try:
        with handling(signal.SIGTERM, interrupt):
            yield
    except (KeyboardInterrupt, SystemExit):
        if terminated:
            sys.exit(128 + signal.SIGTERM)
        raise


@contextmanager
def deferred_interrupt() -> Iterator[list[int]]:
    """In the block either signal is only added to the list, and it strikes when the block ends.

    A second Ctrl-C strikes at once. SIGTERM never does, since one stop often sends it twice: to
    a process and to its group.
    """
    received: list[int] = []

    def note(number: int, _: object) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt
        received.append(number)

    with handling(signal.SIGINT, note), handling(signal.SIGTERM, note):
        yield received
    if received:
        signal.raise_signal(received[0])
        raise KeyboardInterrupt  # its usual handler let it pass
