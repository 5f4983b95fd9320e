"""Trainers to look into, and what their networks are given."""

import numpy as np
import torch

from gofish_env import sample_actions
from gofish_train import load_config
from gofish_train.networks.trainer_policy import Inputs
from gofish_train.opponents import load_opponents
from gofish_train.trainer import Trainer


def make_trainer(**settings):
    config = load_config(**settings)
    return Trainer(config, load_opponents(config, trust=False)[0])


def shaken(trainer):
    """Some weights start at zero, and would hide a fault."""
    for weights in trainer.model.policy.parameters():
        weights.data += 0.2 * torch.randn_like(weights)
    return trainer


def inputs_of(encoding, observations, hands):
    rows = len(observations)
    return Inputs(encoding, observations, hands, np.zeros((rows, 0), np.float32), [rows])


def played(env):
    """Fifteen turns of each game, from the deal to the end."""
    rng, turns = np.random.default_rng(0), []
    env.reset(0)
    for _ in range(45):
        turns.append(env.turns())
        env.step(sample_actions(turns[-1].action_masks, rng), 0.0)
    observations, hands, *_ = map(np.concatenate, zip(*turns[::3], strict=True))
    return inputs_of(env.encoding, observations, hands)


def watch(env):
    """A list that gets the turns, actions and outcome of each step."""
    steps, step = [], env.step

    def watched(actions, win_weight):
        turns, outcome = env.turns(), step(actions, win_weight)
        steps.append((turns, actions, outcome._replace(rewards=outcome.rewards.copy())))
        return outcome

    env.step = watched
    return steps
