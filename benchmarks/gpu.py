"""All that is to be known of a GPU, in one run. Prints Markdown.

It checks that both engines agree there, and times the JAX engine beside Pgx, the tasks, the JAX
example and `gofish train`. It needs the `flax` and `train` extras, Pgx, and CUDA builds of JAX and
torch.
"""

import argparse
import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pgx
import torch
from jax_workloads import RandomPlay
from pgx.experimental import auto_reset
from report import print_table
from timing import Method

from gofish_agents import load
from gofish_agents.jax import make, policy
from gofish_env import TASKS, GameBatch, Rules, sample_actions
from gofish_env.jax import GoFish
from gofish_env.tasks import SUITE
from gofish_train import load_config, train

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # torch needs some memory too

TASK = TASKS["GoFishMemoryEasy-v1"]


def check_agreement(games: int) -> int:
    """On the same decks and asks. Returns how many asks it compared."""
    rules, rng, names = Rules(3), np.random.default_rng(0), ("hard", "master")
    env, close = GoFish(rules, "belief", "books"), partial(np.testing.assert_allclose, atol=1e-4)
    state = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(0), games))
    batch = GameBatch(rules, games, observation="belief", reward="books", autoreset=False)
    batch.reset(decks=np.array(state.game.deck))
    step = jax.jit(jax.vmap(env.step))
    chances = jax.jit(jax.vmap(lambda s: [jnp.exp(policy(n, rules)(env.view(s))) for n in names]))
    while len(live := np.flatnonzero(~batch.over)):
        observations, masks = batch.observe()
        close(state.observation, observations)
        np.testing.assert_equal(np.array(state.legal_action_mask)[live], masks[live])
        for name, ours in zip(names, chances(state), strict=True):
            close(np.array(ours)[live], load(name).probabilities(batch.views(live)))
        state = step(state, actions := sample_actions(masks, rng))
        close(np.array(state.rewards)[live], batch.step(actions[live], live)[0])
    np.testing.assert_equal(np.array(state.terminated), ~batch.truncated)
    return int(batch.asks.sum())


def engine_rows(method: Method, sizes: list[int], tasks: list[str]):
    mahjong, game = pgx.make("sparrow_mahjong"), GoFish()
    for size in sizes:
        peer = RandomPlay(mahjong.init, auto_reset(mahjong.step, mahjong.init), size)
        sides = [("`GoFish`", game, ()), ("`GoFish`, `with_spare`", game, (game.with_spare,))]
        if size == sizes[0]:
            sides += [(task, make(task), ()) for task in tasks]
        for label, env, spare in sides:
            ours = RandomPlay(env.init, env.step_and_reset, size, *spare)
            yield method.compare(f"{label}, {size:,} games", ours, peer, warm_up=4)


def example_row(games: int, seeds: int, updates: int) -> list[str]:
    import jax_ppo

    jax_ppo.GAMES, table = games, jax_ppo.AgainstOpponents(TASK)
    budget = games * jax_ppo.STEPS * updates
    one_seed = partial(jax_ppo.train, table, jax_ppo.Agent(table.encoding), budget)
    keys = jax.random.split(jax.random.key(0), seeds)
    compiled, start = jax.jit(jax.vmap(one_seed)).lower(keys).compile(), time.perf_counter()
    asks = int(compiled(keys)[1].sum())
    label = f"`jax_ppo.py`, {seeds} seeds of {games:,} games"
    return [label, f"{asks / (time.perf_counter() - start):,.0f}"]


def trainer_row(device: str, steps: int) -> list[str]:
    config = load_config(device=device, steps=steps, evaluation_games=100, final_games=100)
    progress = []
    with tempfile.TemporaryDirectory() as folder:
        train(config, folder, progress=False, callback=progress.append)
    return [
        f"`gofish train` on {device}",
        f"{progress[-1]['steps'] / progress[-1]['seconds']:,.0f}",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="try this script, on any device")
    is_small = parser.parse_args().small
    has_gpu = jax.default_backend() == "gpu" and torch.cuda.is_available()
    if not (has_gpu or is_small):
        sys.exit("JAX and torch must both see a GPU. To try this script without one, add --small.")
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}, torch {torch.__version__}.")
    print(f"Both engines agree on {check_agreement(16 if is_small else 1024):,} asks.")
    sizes = [16] if is_small else [4096, 65_536, 524_288]
    tasks = [TASK.id] if is_small else [task.id for task in SUITE]
    rows = engine_rows(Method(time.perf_counter, 5, 0.01 if is_small else 0.1), sizes, tasks)
    print_table("Steps a second", ["", "Ours", "Sparrow Mahjong", "Ratio", "Spread"], rows)
    shapes = [(8, 2, 1)] if is_small else [(128, 16, 10), (16_384, 1, 10)]
    runs = [partial(example_row, *shape) for shape in shapes]
    runs += [partial(trainer_row, "cuda" if has_gpu else "cpu", 1 if is_small else 1_000_000)]
    print_table("Training", ["", "The learner's own asks a second"], (run() for run in runs))
