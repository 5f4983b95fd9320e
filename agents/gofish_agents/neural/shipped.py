"""`expert` and `master`: the networks that ship with the package, one for each table covered."""

from __future__ import annotations

import functools
from importlib.resources import files

import numpy as np

from gofish_agents.neural.policy_file import NetworkPolicy
from gofish_env import Policy, Rules, Views
from gofish_env.rules import PRESETS, same_game
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal

PLAYERS = (2, 3, 4)
COVERED = f"2, 3 and 4 players under the presets {', '.join(PRESETS)}, with no house rule"


def shipped_model(folder: str, rules: Rules) -> bytes | None:
    """Where two presets agree, as classic and five_card do for 2 and 4 players, the first's."""
    for preset in PRESETS:
        if rules.players in PLAYERS and same_game(
            rules, Rules.preset(preset, players=rules.players)
        ):
            name = f"{preset}_{rules.players}p.onnx"
            return (files("gofish_agents.neural") / folder / name).read_bytes()
    return None


@functools.lru_cache(maxsize=32)
def _network(name: str, rules: Rules, play: str) -> NetworkPolicy:
    if (model := shipped_model(f"{name}s", rules)) is None:
        raise Refusal(
            f"{name} covers {COVERED}, not ({rules}): "
            'use "hard" or "search", or train a policy with gofish train.'
        )
    policy = NetworkPolicy(model, name, play)
    policy.weights = None  # its seeded games are frozen, and our kernel rounds otherwise
    return policy


class ShippedPolicy(Policy):
    """Plays each table with the network that was trained for it."""

    play: str
    #: The name of its networks, which stays if a user renames the policy.
    family: str

    def __init__(self, play: str) -> None:
        self.name, self.play = self.family, play

    def network(self, rules: Rules) -> NetworkPolicy:
        return _network(self.family, rules, self.play)

    def check_rules(self, rules: Rules) -> None:
        self.network(rules)

    def probabilities(self, views: Views) -> Array:
        return self.network(views.rules).probabilities(views)

    def act_batch(self, views: Views, rng: np.random.Generator) -> Array:
        return self.network(views.rules).act_batch(views, rng)


class Expert(ShippedPolicy):
    family, thread_safe = "expert", True

    def __init__(self, play: str = "greedy") -> None:
        super().__init__(play)


class Master(ShippedPolicy):
    family, thread_safe = "master", True

    def __init__(self, play: str = "sample") -> None:
        super().__init__(play)
