"""Trains `master` and the value networks, and ships them: python scripts/master/ship.py

Each stage goes to runs/master, and goes on from where it stopped. docs/results.md explains them.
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
    write_atomically(runs.NETWORKS / f"{name}.npz", file.getvalue())


if __name__ == "__main__":
    torch.set_num_threads(1)
    first_stage()
    for teacher in runs.TEACHERS:
        if not (runs.RUNS / teacher / "report.json").exists():
            train(runs.teacher_config(teacher), runs.RUNS / teacher, resume=True)
    lessons.learn("last", lessons.asks_lesson, lessons.asks_loss, critic="view")
    lessons.learn("sharp", lessons.asks_lesson, lessons.sharp_loss, critic="view")
    lessons.learn("values", lessons.values_lesson, lessons.values_loss, critic="hands")
    lessons.learn("critic", lessons.critic_lesson, lessons.values_loss, critic="hands")
    ship(Master.family, runs.actor_of("sharp"))
    ship(VALUE_NETWORK, runs.critic_of("values"))
    ship(CRITIC, runs.critic_of("critic"))
