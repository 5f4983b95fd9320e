"""What the RLlib, TorchRL and Tianshou examples share: the table, the network and the score."""

import argparse
from pathlib import Path

import torch
from torch import nn

import gofish_agents
from gofish_env import Encoding, Rules

RULES = Rules(players=3)
ENCODING = Encoding(RULES, "belief")
SETTINGS = {"rules": RULES, "observation": "belief", "reward": "books", "on_illegal": "raise"}


class AskScorer(nn.Module):
    """Scores every (opponent, rank) pair with the same small network.

    One ask then teaches it about all of them, so it learns from thousands of steps.
    """

    def __init__(self, width=32):
        super().__init__()
        self.hidden, self.score = nn.Linear(6, width), nn.Linear(width, 1)
        # Untrained, it has no preference and plays exactly as `random` does.
        nn.init.zeros_(self.score.weight)

    def forward(self, observations):
        seen = ENCODING.decode(observations)  # seats count from the observer, who is 0
        features = torch.broadcast_tensors(
            seen["chance"],
            seen["known"][..., 1:, :],
            seen["could"][..., 1:, :],
            seen["known"][..., :1, :],
            seen["hand"].unsqueeze(-2),
            seen["pond_size"].unsqueeze(-2),
        )
        scores = self.score(torch.relu(self.hidden(torch.stack(features, dim=-1))))
        return scores.reshape(*observations.shape[:-1], RULES.num_actions)


def make_critic(width=32):
    return nn.Sequential(nn.Linear(ENCODING.size, width), nn.Tanh(), nn.Linear(width, 1))


def parse_arguments(description, steps, out):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--steps", type=int, default=steps, help="asks to train on")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--games", type=int, default=20_000, help="games in the final score")
    parser.add_argument("--out", type=Path, default=out, help="the policy file to write")
    return parser.parse_args()


def save_and_score(network, arguments):
    """Write `network` as a policy file, which `gofish eval` takes too, and score that file."""
    example = (torch.zeros(2, ENCODING.size),)
    exported = torch.onnx.export(
        network.eval(), example, dynamic_shapes=[{0: "batch"}], verbose=False
    )
    gofish_agents.save_onnx(
        exported.model_proto, arguments.out, rules=RULES, observation=ENCODING.name
    )
    print(gofish_agents.evaluate(arguments.out, "random", games=arguments.games))
