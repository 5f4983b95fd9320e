"""Lets Ctrl-C wait for a point at which the run can be saved."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C only sets the event. A second one interrupts as usual."""
    pressed = threading.Event()
    usual = signal.getsignal(signal.SIGINT)
    # Only the main thread gets signals, and a handler set outside Python cannot be put back.
    if threading.current_thread() is not threading.main_thread() or usual is None:
        yield pressed
        return

    def note(*_: object) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, usual)

    signal.signal(signal.SIGINT, note)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, usual)
