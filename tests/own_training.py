"""What a researcher might bring to the trainer."""

import numpy as np
import torch
from torch import nn

from gofish_env import RecurrentPolicy


class Net(nn.Module):
    def __init__(self, encoding, width):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(encoding.size, width), nn.Dropout(0.1), nn.Tanh())
        self.logits = nn.Linear(width, encoding.rules.num_actions)
        self.value = nn.Linear(width, 1)
        self.register_buffer("floor", torch.tensor(-torch.inf))

    def forward(self, observations):
        hidden = self.body(observations).maximum(self.floor)
        return self.logits(hidden), self.value(hidden).squeeze(1)


def last_two(views):
    return np.hstack([views.hand, views.recent_asks(2)["rank"]])


def shaped(step):
    return step.win_reward + 0.01 * step.hands.sum(axis=2)


class Counting(RecurrentPolicy):
    """Asks for the first or the last thing it may, by turns."""

    def initial_state(self, count):
        return np.zeros(count, np.int64)

    def act_with_state(self, views, state, rng):
        mask = views.action_mask
        last = mask.shape[1] - 1 - mask[:, ::-1].argmax(axis=1)
        return np.where(state % 2, mask.argmax(axis=1), last), state + 1


OBJECTS = {"network": Net, "observation": last_two, "reward": shaped}
NAMES = {setting: f"own_training:{own.__name__}" for setting, own in OBJECTS.items()}


class Lstm(nn.Module):
    def __init__(self, encoding, width):
        super().__init__()
        self.state_shape = (2, width)
        self.cell = nn.LSTMCell(encoding.size, width)
        self.heads = nn.Linear(width, encoding.rules.num_actions + 1)

    def forward(self, observations, state):
        hidden, cell = self.cell(observations, state.unbind(dim=1))
        outputs = self.heads(hidden)
        return outputs[:, 1:], outputs[:, 0], torch.stack([hidden, cell], dim=1)
