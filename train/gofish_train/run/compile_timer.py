"""Tells the time that Numba spends compiling from the time spent training."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event


class CompileTimer(event.TimingListener):
    @property
    def seconds(self) -> float:
        return float(self.duration) if self.done else 0.0


@contextmanager
def timing_compiles(say: Callable[[str], None]) -> Iterator[CompileTimer]:
    timer = CompileTimer()
    with event.install_listener("numba:compile", timer):
        yield timer
    if timer.seconds:
        say(f"Compiling took {timer.seconds:.0f} s, which the training time leaves out.")
