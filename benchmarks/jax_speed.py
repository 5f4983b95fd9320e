"""The JAX engine beside `GameBatch` and Pgx's Sparrow Mahjong, by batch size. Prints Markdown.

Each side plays at random, deals anew as games end, and gives an observation and a mask each step.
"""

import argparse
import time

import jax
import pgx
import workloads
from jax_workloads import RandomPlay
from pgx.experimental import auto_reset
from report import print_table
from timing import Method

from gofish_env import Rules
from gofish_env.jax import GoFish


def rows(method: Method, sizes: list[int], players: list[int]):
    mahjong = pgx.make("sparrow_mahjong")
    for size in sizes:
        peer = RandomPlay(mahjong.init, auto_reset(mahjong.step, mahjong.init), size)
        for count in players:
            env = GoFish(Rules(players=count))
            ours = RandomPlay(env.init, env.step_and_reset, size)
            _, rate, *beside_peer = method.compare("", ours, peer, warm_up=4)
            beside_batch = method.compare("", ours, workloads.our_batch(count, size))[2:4]
            yield [
                f"{size:,}",
                str(count),
                rate,
                *beside_peer,
                *beside_batch,
                f"{ours.seconds:.1f}",
            ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 64, 4096])
    parser.add_argument("--players", type=int, nargs="+", default=[2, 4])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    flags = parser.parse_args()
    method = Method(time.process_time if flags.cpu_time else time.perf_counter, flags.rounds, 0.1)
    print(f"JAX {jax.__version__} and Pgx {pgx.__version__} on {jax.devices()[0].device_kind}.")
    headings = ["Games", "Players", "JAX", "Mahjong", "Ratio", "Spread", "`GameBatch`", "Ratio"]
    table = rows(method, flags.sizes, flags.players)
    print_table("Steps a second", [*headings, "Seconds of compiling"], table)
