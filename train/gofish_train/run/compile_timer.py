"""Tells the time that Numba spends compiling from the time spent training."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event


class CompileTimer(event.TimingListener):
    def __init__(self, say: Callable[[str], None]) -> None:
        super().__init__()
        self._say, self._has_said = say, False

    def on_start(self, started: event.Event) -> None:
        if not self._has_said:
            self._has_said = True
            self._say("Compiling kernels, which can take a minute. Later runs reuse them.")
        super().on_start(started)

    @property
    def seconds(self) -> float:
        return float(self.duration) if self.done else 0.0


@contextmanager
def timing_compiles(say: Callable[[str], None]) -> Iterator[CompileTimer]:
    timer = CompileTimer(say)
    with event.install_listener("numba:compile", timer):
        yield timer
    if timer.seconds:
        say(f"Compiling took {timer.seconds:.0f} s, which the training time leaves out.")
