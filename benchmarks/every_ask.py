"""One ask a step beside suite 1's way, by turns on one thread. Prints Markdown."""

import argparse
import time

import gymnasium
import numpy as np
import torch
from report import print_table
from timing import Method

from gofish_agents import load
from gofish_env import sample_actions
from gofish_train import load_config
from gofish_train.trainer import Trainer

NEW, OLD = "GoFishMemoryEasy-v1", "GoFishMemoryEasy-v0"


def playing(task: str, size: int):
    """It counts games, which have as many asks in one task as in the other."""
    envs, rng = gymnasium.make_vec(f"gofish_env:{task}", size), np.random.default_rng(0)
    envs.reset(seed=0)

    def play() -> int:
        actions = sample_actions(envs.unwrapped.action_masks(), rng)
        return np.count_nonzero(envs.step(actions)[2])

    return play


def training(**settings):
    trainer = Trainer(load_config(steps=10**9, **settings), [load("hard")])

    def learn() -> int:
        before = trainer.steps
        trainer.train_iteration(lambda _: None)
        return trainer.steps - before

    return learn


def rows(method: Method):
    for size in (256, 4096):
        sides = playing(NEW, size), playing(OLD, size)
        yield method.compare(f"Games a second, `make_vec` of {size:,}", *sides, warm_up=500)
    sides = training(task=NEW, cell="gru"), training(task=OLD, network="gru")
    label = "Own asks a second in training, `cell=gru` and `network=gru`"
    yield method.in_fewer_rounds().compare(label, *sides)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    torch.set_num_threads(1)
    method = Method(time.process_time, parser.parse_args().rounds, 0.1)
    print_table("One ask a step", ["", NEW, OLD, "Ratio", "Spread"], rows(method))
