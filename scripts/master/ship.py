"""Trains `master` and the value networks: python scripts/master/ship.py

Each stage goes to runs/master, and goes on from where it stopped. docs/results.md explains them.
The weights go there too, since those in the package are frozen.
"""

import io

import lessons
import numpy as np
import runs
import torch
from first_stage import first_stage

from gofish_agents.neural.shipped import Master
from gofish_agents.values.value_functions import CRITIC, VALUE_NETWORK
from gofish_env.utils.files import write_atomically
from gofish_train import train


def ship(name, weights):
    np.savez_compressed(file := io.BytesIO(), **weights)
    write_atomically(runs.RUNS / f"{name}.npz", file.getvalue())


def train_all(stage):
    for run, config in runs.configs_of(stage).items():
        if not (runs.RUNS / run / "report.json").exists():
            train(config, runs.RUNS / run, resume=True)


if __name__ == "__main__":
    torch.set_num_threads(1)
    first_stage()
    train_all("teachers")
    lessons.learn("last", lessons.asks_lesson, lessons.asks_loss, critic="view")
    sharp = lessons.learn("sharp", lessons.asks_lesson, lessons.sharp_loss, critic="view")
    write_atomically(runs.RUNS / "sharp.onnx", sharp.policy("sharp", "sample").model)
    train_all("specialists")
    lessons.learn(
        "final", lessons.final_lesson, lessons.reverse_loss, "view", lessons.STRESSED_FINALLY
    )
    lessons.learn("values", lessons.values_lesson, lessons.values_loss, critic="hands")
    lessons.learn("critic", lessons.critic_lesson, lessons.values_loss, critic="hands")
    ship(Master.family, runs.actor_of("final"))
    ship(VALUE_NETWORK, runs.critic_of("values"))
    ship(CRITIC, runs.critic_of("critic"))
