"""The JAX engine beside an earlier commit's, in asks by any seat a second of CPU time. Markdown.

Each commit plays in a process of its own, and they take turns.
"""

import argparse
import functools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from commits import ROOT, row
from report import print_table

# By row: what this checkout plays, and what the commit does. A number is that of the players.
ROWS = {
    "MemoryEasy": ("GoFishMemoryEasy-v1", "GoFishMemoryEasy-v0"),
    "The same, `with_spare`": ("GoFishMemoryEasy-v1 spare", "GoFishMemoryEasy-v0"),
    "`GoFish`, 2 players": ("2", "2"),
    "The same, with a spare": ("2 spare", "2"),
    "`GoFish`, 4 players": ("4", "4"),
}


def asks_a_step(env) -> float:
    """Over whole games, where a step holds the replies too."""
    import jax
    from jax_workloads import random_asks

    if getattr(env, "every_ask", False):
        return 1
    step, steps, key = jax.jit(jax.vmap(env.step)), 0, jax.random.key(0)
    state = jax.jit(jax.vmap(env.init))(jax.random.split(key, 512))
    while live := int((~state.terminated & ~state.truncated).sum()):
        steps, (key, for_asks, for_replies) = steps + live, jax.random.split(key, 3)
        actions = random_asks(for_asks, state.legal_action_mask)
        state = step(state, actions, jax.random.split(for_replies, 512))
    return int(state.game.table.asks.sum()) / steps


@functools.cache
def workload(name: str, size: int):
    from jax_workloads import RandomPlay

    from gofish_agents.jax import make
    from gofish_env import Rules
    from gofish_env.jax import GoFish

    name, *spare = name.split()
    env = GoFish(Rules(int(name))) if name.isdigit() else make(name)
    play = RandomPlay(env.init, env.step_and_reset, size, *(env.with_spare for _ in spare))
    asks = 1 if name.isdigit() else asks_a_step(env)
    for _ in range(round(12 / asks)):  # the games drift apart
        play()
    return play, asks


def serve(size: int) -> None:
    for name in sys.stdin:
        play, asks = workload(name, size)
        start = time.process_time()
        print(play() * asks / (time.process_time() - start), flush=True)


def start(source: Path, size: int) -> subprocess.Popen:
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(source), str(source / "agents")])}
    command = [sys.executable, __file__, "", "--serve", "--size", str(size)]
    return subprocess.Popen(
        command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )


def rate(side: subprocess.Popen, name: str) -> float:
    print(name, file=side.stdin, flush=True)
    return float(side.stdout.readline())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("--size", type=int, default=4096, help="games in the batch")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    flags = parser.parse_args()
    if flags.serve:
        sys.exit(serve(flags.size))
    with tempfile.TemporaryDirectory() as earlier:
        archive = subprocess.check_output(["git", "archive", flags.commit], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", earlier], input=archive, check=True)
        with start(ROOT, flags.size) as ours, start(Path(earlier), flags.size) as theirs:
            rows = (
                row(label, [list(map(rate, (ours, theirs), names)) for _ in range(flags.rounds)])
                for label, names in ROWS.items()
            )
            print_table("Asks a second", ["", "Ours", flags.commit, "Ratio", "Range"], rows)
