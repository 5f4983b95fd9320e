"""`expert`: the trained networks that ship with the package, one for each table that they cover."""

from __future__ import annotations

import functools
from importlib.resources import files

import numpy as np

from gofish_agents.networks.policy_file import NetworkPolicy
from gofish_env import Policy, Rules, Views
from gofish_env.arrays import Array
from gofish_env.checks import Refusal
from gofish_env.rules import PRESETS, same_game

PLAYERS = (2, 3, 4)


def _file_stem(rules: Rules) -> str:
    """Where two presets agree, as classic and five_card do for 2 and 4 players, the first."""
    for preset in PRESETS:
        if rules.players in PLAYERS and same_game(
            rules, Rules.preset(preset, players=rules.players)
        ):
            return f"{preset}_{rules.players}p"
    raise Refusal(
        f"expert covers 2, 3 and 4 players under the presets {', '.join(PRESETS)}, "
        f"with no house rule, not ({rules}): "
        'use "hard" or "search", or train a policy with gofish train.'
    )


@functools.lru_cache(maxsize=32)
def _network(rules: Rules, play: str) -> NetworkPolicy:
    model = files("gofish_agents.networks") / "experts" / f"{_file_stem(rules)}.onnx"
    return NetworkPolicy(model.read_bytes(), "expert", play)


class Expert(Policy):
    """Plays each table with the network that was trained for it."""

    play: str
    thread_safe = True

    def __init__(self, play: str = "greedy") -> None:
        self.name = "expert"
        self.play = play

    def check_rules(self, rules: Rules) -> None:
        _network(rules, self.play)

    def probabilities(self, views: Views) -> Array:
        return _network(views.rules, self.play).probabilities(views)

    def act_batch(self, views: Views, rng: np.random.Generator) -> Array:
        return _network(views.rules, self.play).act_batch(views, rng)
