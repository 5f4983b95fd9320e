"""The speed of `gofish train`, and where its time goes. Prints Markdown.

The peer is sb3-contrib's own MaskablePPO, with the same network, environment and settings.
"""

import argparse
import statistics
import time
from collections import Counter
from functools import partial

import torch
from report import print_table
from sb3_contrib import MaskablePPO

from gofish_train import GoFishVecEnv, SharedPolicy, load_config
from gofish_train.opponents import load_opponents
from gofish_train.trainer import Trainer

CASES = {
    "2 players": {},
    "4 players": {"players": 4},
    "2 players, self-play": {"opponents": "self"},
    "2 players, `depth = 2`": {"depth": 2},
    '2 players, `network = "flat"`': {"network": "flat", "width": 128, "depth": 2},
    "2 players, 10,240 games": {"parallel_games": 10_240, "rollout_steps": 16},
}


def time_calls(owner, method, spent):
    original = getattr(owner, method)

    def timed(*args, **kwargs):
        start = time.perf_counter()
        result = original(*args, **kwargs)
        spent[method] += time.perf_counter() - start
        return result

    setattr(owner, method, timed)


def stock_model(config):
    """It has no self-play, so there it meets `hard`."""
    opponents = "hard" if config.is_self_play else config.opponents
    env = GoFishVecEnv(
        config.parallel_games, opponents, rules=config.rules, observation=config.observation
    )
    if config.network == "shared":
        policy, network = SharedPolicy, {"width": config.width, "depth": config.depth}
    else:
        policy, network = "MlpPolicy", {"net_arch": [config.width] * config.depth}
    sizes = {"n_steps": config.rollout_steps, "batch_size": config.minibatch}
    return MaskablePPO(policy, env, n_epochs=config.epochs, policy_kwargs=network, **sizes)


def rate(train, steps):
    start = time.perf_counter()
    return train(steps) / (time.perf_counter() - start)


def train_stock(model, steps):
    before = model.num_timesteps
    return model.learn(steps, log_interval=None, reset_num_timesteps=False).num_timesteps - before


def train_ours(trainer, _):
    before = trainer.steps
    trainer.train_iteration(lambda steps: None)
    return trainer.steps - before


def measure(name, settings, rounds):
    configs = [load_config(**settings, threads=threads, steps=10**9) for threads in (1, 2)]
    trainers = [Trainer(config, load_opponents(config, trust=False)[0]) for config in configs]
    sides = [(partial(train_stock, stock_model(configs[0])), 1)]
    sides += [(partial(train_ours, each), each.torch_threads) for each in trainers]
    for train, _ in sides:
        train(1)  # loads the kernels
    one, spent = trainers[0], Counter()
    for owner, method in ((one.envs[0], "step"), (one.model, "update"), (one, "train_iteration")):
        time_calls(owner, method, spent)
    rates = [[], [], []]
    for _ in range(rounds):
        for (train, threads), measured in zip(sides, rates, strict=True):
            torch.set_num_threads(threads)
            measured.append(rate(train, 2**16))
    cells = []
    for ours in rates[1:]:
        ratios = [own / peer for own, peer in zip(ours, rates[0], strict=True)]
        spread = f"{statistics.median(ratios):.1f}x ({min(ratios):.1f} to {max(ratios):.1f})"
        cells += [f"{statistics.median(ours):,.0f}", spread]
    return [
        name,
        *cells,
        *(f"{spent[part] / spent['train_iteration']:.0%}" for part in ("step", "update")),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="turns that each side takes")
    rounds = parser.parse_args().rounds
    torch.set_num_threads(1)
    headings = ["", "One thread", "To stock SB3", "Two threads", "To stock SB3"]
    rows = (measure(name, settings, rounds) for name, settings in CASES.items())
    print_table("Training, in steps a second", [*headings, "Game and bots", "Updating"], rows)
