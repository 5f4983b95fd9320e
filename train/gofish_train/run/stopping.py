"""What may stop a run at a point where it is saved: a user's callback, Ctrl-C or SIGTERM."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from gofish_env.utils.checks import Refusal
from gofish_env.utils.signals import handling

#: Takes an iteration's figures, and returns False to stop the run.
Callback = Callable[[dict[str, Any]], Any]


def check_callback(callback: Any) -> None:
    if callback is not None and (not callable(callback) or isinstance(callback, type)):
        raise Refusal(f"callback must be a function of an iteration's figures, not {callback!r}.")


def goes_on(callback: Callback | None, figures: dict[str, Any]) -> bool:
    """Only False stops a run: a callback that returns nothing just watches."""
    answer = None if callback is None else callback(figures)
    return bool(answer) if isinstance(answer, bool | np.bool_) else True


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
