"""Asks and steps a second, each beside a peer in the same run. Prints Markdown."""

import argparse
import functools
import time
from collections.abc import Iterator

from report import print_setting, print_table, require_peer

require_peer()

import workloads  # noqa: E402
from timing import Method, TwoProcesses  # noqa: E402

PLAYERS = (2, 4)
BATCH, THREADED_BATCH, LARGE_BATCH = 4096, 16_384, 262_144
Rows = Iterator[list[str]]


def against_peer(method: Method) -> Rows:
    label = "AEC loop, against Shimmy, 2 players"
    yield method.compare(label, workloads.our_aec(False), workloads.peer_aec(False))
    label = "The same, choosing with Gymnasium's `Discrete.sample(mask)`"
    yield method.compare(label, workloads.our_aec(True), workloads.peer_aec(True))
    for players in PLAYERS:
        label = f"`GameBatch` of {BATCH:,}, against `pyspiel` from Python, {players} players"
        yield method.compare(
            label, workloads.our_batch(players, BATCH), workloads.peer_steps(players)
        )
        ours = workloads.our_batch(players, BATCH, reuse=True)
        peer = workloads.peer_steps(players, reuse=True)
        yield method.compare("The same, both observing into a reused buffer", ours, peer)
    for players in PLAYERS:
        label = f"Arena, against `pyspiel.evaluate_bots`, {players} players"
        ours = workloads.our_arena(players, method.scaled(4096))
        yield method.compare(label, ours, workloads.peer_arena(players, method.scaled(1024)))


def against_cart_pole(method: Method) -> Rows:
    for opponent, players in [("hard", 2), ("hard", 4), ("master", 2), ("expert", 2)]:
        label = f"`gymnasium.make` against `{opponent}`, {players} players"
        ours = workloads.our_gymnasium(players, opponent)
        yield method.compare(label, ours, workloads.cart_pole())


def own_parts(method: Method) -> Rows:
    own = {"observation": workloads.last_four, "reward": workloads.shaped}
    for players in PLAYERS:
        label = f"`make_vec` of {BATCH:,} against `hard`, {players} players"
        sides = (workloads.our_vector(players, BATCH, **parts) for parts in (own, {}))
        yield method.compare(label, *sides)


def on_two_threads(method: Method) -> Rows:
    size = method.scaled(THREADED_BATCH)
    for name, make in [("GameBatch", workloads.our_batch), ("make_vec", workloads.our_vector)]:
        with TwoProcesses(functools.partial(make, 2, size)) as apart:
            threaded, label = make(2, size, threads=2), f"`{name}` of {size:,}"
            yield method.compare(f"{label}, beside one thread", threaded, make(2, size))
            yield method.compare(f"{label}, beside two processes", threaded, apart)


def on_two_workers(method: Method) -> Rows:
    matches = {
        "`evaluate` of `expert`": (["expert"], 20_000),
        "`evaluate` of `search`": (["search"], 200),
        "A tournament of `expert`, `hard` and `medium`": (["expert", "hard", "medium"], 6_000),
    }
    for label, (policies, games) in matches.items():
        sides = (workloads.our_match(policies, method.scaled(games), workers) for workers in (2, 1))
        yield method.in_fewer_rounds().compare(f"{label}, {games:,} games", *sides)


def by_batch_size(method: Method) -> Rows:
    for players in PLAYERS:
        sides = (workloads.our_batch(players, size) for size in (method.scaled(LARGE_BATCH), BATCH))
        yield method.compare(f"{players} players", *sides, warm_up=method.scaled(100))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="a smoke test, too brief to quote")
    parser.add_argument(
        "--cpu-time", action="store_true", help="for a busy machine; leaves out the threads"
    )
    flags = parser.parse_args()
    clock = time.process_time if flags.cpu_time else time.perf_counter
    method = Method(clock, 1, 0.002, scale=0.005) if flags.short else Method(clock, 15, 0.15)
    print_setting()
    kind = "CPU" if flags.cpu_time else "wall-clock"
    print(f"In {kind} time. Medians of {method.rounds} rounds, with the ratio's middle half.")
    tables = [
        ("Asks a second on one thread", "Ours", "OpenSpiel", against_peer),
        ("Steps a second in one environment", "Ours", "`CartPole-v1`", against_cart_pole),
        ("Steps a second with your own observation and reward", "Own", "Built-in", own_parts),
        (
            "Asks a second by batch size",
            f"{LARGE_BATCH:,} games",
            f"{BATCH:,} games",
            by_batch_size,
        ),
    ]
    if not flags.cpu_time:
        tables.append(("Steps a second on two threads", "Two threads", "Other", on_two_threads))
        tables.append(("Games a second on two workers", "Two", "One", on_two_workers))
    for title, first, second, rows in tables:
        print_table(title, ["", first, second, "Ratio", "Spread"], rows(method))


if __name__ == "__main__":
    main()
