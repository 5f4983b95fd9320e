"""Asks a second, side by side with OpenSpiel's go_fish. Prints Markdown."""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from report import print_setting, print_table, require_peer, verdict

require_peer()

import workloads  # noqa: E402
from workloads import Workload  # noqa: E402

PLAYERS = (2, 4)
BATCH = 4096


@dataclass(frozen=True)
class Method:
    clock: Callable[[], float]
    rounds: int
    seconds: float
    arena_games: int
    large_batch: int
    steps: int

    def rate(self, workload: Workload) -> float:
        asks, start = 0, self.clock()
        while (elapsed := self.clock() - start) < self.seconds:
            asks += workload()
        return asks / elapsed

    def rates(self, *rivals: Workload) -> list[float]:
        """The best round of each, since other work only ever slows one. They take turns."""
        for workload in rivals:
            workload()
        rounds = [[self.rate(workload) for workload in rivals] for _ in range(self.rounds)]
        return [max(column) for column in zip(*rounds, strict=True)]

    def compare(
        self, label: str, ours: Workload, other: Workload, target: float | None
    ) -> list[str]:
        first, second = self.rates(ours, other)
        ratio = first / second
        goal = "" if target is None else verdict(f"{target:g}x", ratio >= target)
        return [label, f"{first:,.0f}", f"{second:,.0f}", f"{ratio:.2f}x", goal]


def against_peer(method: Method) -> Iterator[list[str]]:
    label = "AEC loop, against Shimmy, 2 players"
    yield method.compare(label, workloads.our_aec(False), workloads.peer_aec(False), 10)
    label = "The same, choosing with Gymnasium's `Discrete.sample(mask)`"
    yield method.compare(label, workloads.our_aec(True), workloads.peer_aec(True), None)
    for players in PLAYERS:
        label = f"`GameBatch` of {BATCH:,}, against `pyspiel` from Python, {players} players"
        ours, peer = workloads.our_batch(players, BATCH), workloads.peer_steps(players)
        yield method.compare(label, ours, peer, 15)
        ours = workloads.our_batch(players, BATCH, reuse=True)
        peer = workloads.peer_steps(players, reuse=True)
        yield method.compare("The same, both observing into a reused buffer", ours, peer, None)
    for players in PLAYERS:
        label = f"Arena, against `pyspiel.evaluate_bots`, {players} players"
        ours = workloads.our_arena(players, method.arena_games)
        yield method.compare(label, ours, workloads.peer_arena(players, method.arena_games // 4), 2)


def on_two_threads(method: Method) -> Iterator[list[str]]:
    for players in PLAYERS:
        two, one = (workloads.our_batch(players, BATCH, threads) for threads in (2, 1))
        yield method.compare(f"`GameBatch` of {BATCH:,}, {players} players", two, one, 1.5)


def by_batch_size(method: Method) -> Iterator[list[str]]:
    """Both sizes play the same asks of a game, since a late ask costs more than an early one.

    They take turns, so that a drift in the machine's speed meets both.
    """

    def nanoseconds(players: int, size: int) -> float:
        play, start = workloads.our_batch(players, size), method.clock()
        asks = sum(play() for _ in range(method.steps))
        return (method.clock() - start) / asks * 1e9

    for players in PLAYERS:
        sizes = (BATCH, method.large_batch)
        rounds = [[nanoseconds(players, size) for size in sizes] for _ in range(3)]
        costs = [statistics.median(column) for column in zip(*rounds, strict=True)]
        ratio = costs[1] / costs[0]
        shown = [f"{cost:.0f} ns" for cost in costs]
        yield [f"{players} players", *shown, f"{ratio:.2f}x", verdict("within 2x", ratio <= 2)]


def one_seat(method: Method) -> Iterator[list[str]]:
    for players in PLAYERS:
        rates = method.rates(workloads.our_gymnasium(players), workloads.our_vector(players, BATCH))
        yield [f"{players} players", *(f"{rate:,.0f}" for rate in rates)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="a smoke test, too brief to quote")
    parser.add_argument(
        "--cpu-time", action="store_true", help="for a busy machine; leaves out the threads"
    )
    flags = parser.parse_args()
    clock = time.process_time if flags.cpu_time else time.perf_counter
    sizes = (1, 0.01, 200, 2 * BATCH, 4) if flags.short else (12, 0.08, 4096, 262_144, 40)
    method = Method(clock, *sizes)
    print_setting()
    kind = "CPU" if flags.cpu_time else "wall-clock"
    print(f"Random play, in {kind} time; rates are the best of {method.rounds} rounds.")
    headings = ["", "Ours", "OpenSpiel", "Ratio", "Target"]
    print_table("Asks a second on one thread", headings, against_peer(method))
    if not flags.cpu_time:
        headings = ["", "Two threads", "One thread", "Ratio", "Target"]
        print_table("Asks a second on two threads", headings, on_two_threads(method))
    headings = ["", f"{BATCH:,} games", f"{method.large_batch:,} games", "Ratio", "Target"]
    print_table("Time an ask, by batch size", headings, by_batch_size(method))
    headings = ["", "`gymnasium.make`", f"`make_vec` of {BATCH:,}"]
    print_table("The learner's steps a second against `hard`", headings, one_seat(method))


if __name__ == "__main__":
    main()
