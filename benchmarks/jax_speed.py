"""The JAX engine beside `GameBatch` and Pgx's Sparrow Mahjong, by batch size. Prints Markdown.

Each side plays at random, deals anew as games end, and gives an observation and a mask each step.
"""

import argparse
import time

import jax
import jax.numpy as jnp
import pgx
import workloads
from pgx.experimental import auto_reset
from report import print_table
from timing import Method

from gofish_env import Rules
from gofish_env.jax import GoFish

STEPS_A_CALL = 16


class RandomPlay:
    """A workload. `seconds` is how long it took to compile."""

    def __init__(self, init, step, size: int) -> None:
        def one_step(state, key):
            for_asks, for_deals = jax.random.split(key)
            so_far = state.legal_action_mask.cumsum(axis=1)
            chosen = jax.random.uniform(for_asks, (size, 1)) * so_far[:, -1:]
            actions = (so_far <= chosen).sum(axis=1)
            state = jax.vmap(step)(state, actions, jax.random.split(for_deals, size))
            # Read, or the compiler would work out only the last one.
            return state, jnp.sum(state.observation, dtype=jnp.float32)

        def play(state, key):
            key, *keys = jax.random.split(key, STEPS_A_CALL + 1)
            return *jax.lax.scan(one_step, state, jnp.stack(keys)), key

        self._size, self._key, start = size, jax.random.key(0), time.perf_counter()
        self._state = jax.jit(jax.vmap(init))(jax.random.split(self._key, size))
        self._play = jax.jit(play).lower(self._state, self._key).compile()
        self.seconds = time.perf_counter() - start

    def __call__(self) -> int:
        self._state, seen, self._key = self._play(self._state, self._key)
        seen.block_until_ready()
        return self._size * STEPS_A_CALL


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
