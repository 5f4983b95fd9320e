"""How two workloads are timed beside each other on a machine whose speed drifts."""

import dataclasses
import math
import multiprocessing
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Self

import numpy as np

#: Call it to play a little. It returns how much it played.
Workload = Callable[[], int]


def rate(workload: Workload, seconds: float, clock: Callable[[], float]) -> float:
    played, start = 0, clock()
    while (elapsed := clock() - start) < seconds or not played:
        played += workload()
    return played / elapsed


def _serve(make: Callable[[], Workload], orders: Connection) -> None:
    workload = make()
    while True:
        orders.send(rate(workload, orders.recv(), time.perf_counter))


class TwoProcesses:
    """What two processes reach together, each with a workload of its own."""

    def __init__(self, make: Callable[[], Workload]) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipes, theirs = zip(context.Pipe(), context.Pipe(), strict=True)
        self._processes = [context.Process(target=_serve, args=(make, end)) for end in theirs]

    def __enter__(self) -> Self:
        for process in self._processes:
            process.start()
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            process.terminate()
            process.join()

    def rate(self, seconds: float) -> float:
        for pipe in self._pipes:
            pipe.send(seconds)
        return sum(pipe.recv() for pipe in self._pipes)


@dataclasses.dataclass(frozen=True)
class Method:
    clock: Callable[[], float]
    rounds: int
    seconds: float
    scale: float = 1.0

    def scaled(self, count: int) -> int:
        return math.ceil(count * self.scale)

    def in_fewer_rounds(self) -> Self:
        return dataclasses.replace(self, rounds=math.ceil(self.rounds / 3))

    def _rate(self, side: Workload | TwoProcesses, seconds: float) -> float:
        if isinstance(side, TwoProcesses):
            return side.rate(seconds)
        return rate(side, seconds, self.clock)

    def compare(
        self, label: str, first: Workload, second: Workload | TwoProcesses, warm_up: int = 0
    ) -> list[str]:
        """A row: each side's median rate, and the median and middle half of their ratio.

        The sides take turns. Both first play `warm_up` calls and some time more, off the clock,
        which compiles them and lets a batch's games drift apart.
        """
        for side in (first, second):
            for _ in range(warm_up):
                side()
            self._rate(side, 0)
            self._rate(side, 5 * self.seconds)
        rounds = np.array(
            [
                [self._rate(side, self.seconds) for side in (first, second)]
                for _ in range(self.rounds)
            ]
        )
        low, ratio, high = np.quantile(rounds[:, 0] / rounds[:, 1], [0.25, 0.5, 0.75])
        rates = [f"{each:,.0f}" for each in np.median(rounds, axis=0)]
        return [label, *rates, f"{ratio:.2f}x", f"{low:.2f} to {high:.2f}"]
