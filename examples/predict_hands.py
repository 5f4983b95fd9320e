"""A network learns the hidden hands as it learns to play: python examples/predict_hands.py [STEPS]

Its critic and its own loss see every hand. Its policy, and so the exported file, sees none.
"""

import sys

import gymnasium
import numpy as np
import torch
from torch import nn

from gofish_train import load_config, train


class Guesser(nn.Module):
    """For each other seat and rank, which is each ask, it guesses whether a card is there."""

    def __init__(self, encoding):
        super().__init__()
        asks, width = encoding.rules.num_actions, 128
        self.body = nn.Sequential(nn.Linear(encoding.size, width), nn.ReLU())
        self.guess, self.logits = nn.Linear(width, asks), nn.Linear(width, asks)
        self.trust = nn.Parameter(torch.ones(()))
        self.critic = nn.Sequential(nn.Linear(width + asks, width), nn.ReLU(), nn.Linear(width, 1))

    def forward(self, observations):
        hidden = self.body(observations)
        logits = self.logits(hidden) + self.trust * self.guess(hidden).detach()
        return logits, hidden[:, 0]  # value_with_hands takes the place of these values

    def value_with_hands(self, observations, hands):
        return self.critic(torch.cat([self.body(observations), hands[:, 1:].flatten(1)], dim=1))

    def auxiliary_loss(self, observations, hands):
        held = (hands[:, 1:] > 0).flatten(1).float()
        return 10 * nn.functional.binary_cross_entropy_with_logits(self.guesses(observations), held)

    def guesses(self, observations):
        return self.guess(self.body(observations))


steps = float(sys.argv[1]) if len(sys.argv) > 1 else 1e6
scoring = {"evaluation_games": 1000, "final_games": 2000}
config = load_config(
    players=3, observation="memory", network=Guesser, critic="hands", steps=steps, **scoring
)
run = train(config)
print(run.results["medium"])

# On other deals, `privileged` gives the truth to score the guesses by.
settings = {"players": 3, "privileged": True, "autoreset_mode": "SameStep"}
envs = gymnasium.make_vec("gofish_env:GoFish-v0", 1024, **settings)
(observations, info), rng, guessed, held = envs.reset(seed=2026), np.random.default_rng(0), [], []
for _ in range(50):
    guessed.append(run.network.guesses(torch.from_numpy(observations)).numpy(force=True) > 0)
    held.append(info["hands"][:, 1:].reshape(1024, -1) > 0)
    observations, *_, info = envs.step(run.policy.act_batch(envs.unwrapped.views(), rng))
right, always_no = np.mean(np.equal(guessed, held)), 1 - np.mean(held)
print(f"It guesses {right:.1%} right. Always guessing that no card is there gives {always_no:.1%}.")
