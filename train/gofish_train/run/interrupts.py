"""Lets Ctrl-C, and a scheduler's SIGTERM, wait for a point at which the run can be saved."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from gofish_env.utils.signals import handling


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

    with handling(signal.SIGINT, note), handling(signal.SIGTERM, note):
        yield interrupted
    if received:
        signal.raise_signal(received[0])
        raise KeyboardInterrupt  # its usual handler let it pass
