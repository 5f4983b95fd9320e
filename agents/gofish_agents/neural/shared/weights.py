"""The shape of the shared network's weights, which no rule changes, and how older ones grow to it.

Weights are arrays by name, as `SharedNetwork` in `gofish_train` names and shapes them.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from gofish_env import Rules
from gofish_env.rules import MAX_PLAYERS, MAX_RANKS
from gofish_env.utils.arrays import Array

Weights: TypeAlias = Mapping[str, Array]

# Keeps one step of the optimizer from moving the logits far.
SCORE_SCALE = 0.25
MAX_WIDTH, MAX_DEPTH = 2048, 16


def rule_inputs(rules: Rules) -> list[float]:
    """All zero under `classic` for two. Rules that play alike from here on get the same inputs."""
    players, first_out = rules.players, rules.ends.startswith("first_out")
    refill = 1 if first_out else min(rules.refill, 9)
    return [
        *(players > 2, 1 - 2 / players, (players - 2) / 4),
        *((MAX_RANKS - rules.ranks) / 6, rules.suits == 3, rules.suits == 2),
        *(refill == 0, max(refill - 1, 0) / 4),
        rules.refill_at_once and refill > 0 and not first_out,
        rules.after_miss == "asked" and players > 2,
        not rules.must_hold,
        *(first_out, rules.ends.endswith("empty_pond")),
        *(rules.go_again != "hit_or_lucky", rules.go_again == "never"),
    ]


#: Of a pair of rank and opponent. With two players only the first 22 can be other than zero.
PAIR_FEATURES, PAIR_FEATURES_OF_TWO = 29, 22
#: What a critic that sees every hand is told of a pair.
HAND_FEATURES = 4
#: Of the game overall. The pond's timing for each possible opponent follows, and then the rules.
GAME_FEATURES = 15
OVERALL_FEATURES = GAME_FEATURES + MAX_PLAYERS - 1 + len(rule_inputs(Rules()))
#: The layers whose inputs end with those.
READS_OVERALL = re.compile(r"exchanges\.\d+\.table|summarise|weigh")
#: Among the weights: 1 if it matters when a booked rank was asked for, as in version 1, or 0.
SEES_BOOKED_ASKS = "sees_booked_asks"

# In version 1, a network had weights only for the features of its own table and observation.
# These are their places today, by their count.
_HAND, _MEMORY, _SEAT, _OTHERS = range(4), range(5, 20), (22, 23, 24), (25, 26)
_CHANCE, _RECALLED = (21,), range(PAIR_FEATURES, PAIR_FEATURES + 32)
_VERSION_1_COLUMNS = {
    len(columns): np.array(columns)
    for seat, others in (((), ()), (_SEAT, _OTHERS))
    for more in ((), (*_MEMORY, *others), (*_MEMORY, *others, *_CHANCE), _RECALLED)
    for columns in [(*_HAND, *seat, *more)]
}


def size_of(weights: Weights) -> tuple[int, int]:
    """The width and the depth."""
    return len(weights["embed.bias"]), 1 + sum(name.endswith(".own.weight") for name in weights)


def actor_shapes(width: int, depth: int) -> dict[str, tuple[int, ...]]:
    """Of all the weights that choose an ask."""
    shapes: dict[str, tuple[int, ...]] = {SEES_BOOKED_ASKS: ()}
    layers = {
        "embed": (width, PAIR_FEATURES),
        "summarise": (2 * width, width + OVERALL_FEATURES),
        "weigh": (width, 2 * width + OVERALL_FEATURES),
    }
    for level in range(depth - 1):
        layers[f"exchanges.{level}.table"] = width, width + OVERALL_FEATURES
        for layer in ("own", "same_rank", "same_opponent"):
            shapes[f"exchanges.{level}.{layer}.weight"] = width, width
    for layer, shape in layers.items():
        shapes |= {f"{layer}.weight": shape, f"{layer}.bias": shape[:1]}
    return shapes


def is_version_1(weights: Weights) -> bool:
    return weights["embed.weight"].shape[1] in _VERSION_1_COLUMNS


def version_1_places(name: str, shape: tuple[int, ...]) -> list[Array]:
    """For each axis of a weight of version 1, where its entries lie today."""
    places = [np.arange(side) for side in shape]
    return [places[0], _VERSION_1_COLUMNS[shape[1]]] if name.endswith("embed.weight") else places


def migrate(weights: Weights) -> dict[str, Array]:
    """Today's weights for the same function: what version 1 lacked is zero."""
    if not is_version_1(weights):
        return dict(weights)
    (width, depth), grown = size_of(weights), dict(weights)
    for name, old in weights.items():
        if name == "embed.weight":
            columns = max(PAIR_FEATURES, _VERSION_1_COLUMNS[old.shape[1]].max() + 1)
        elif READS_OVERALL.fullmatch(name.removesuffix(".weight")):
            columns = (2 * width if name == "weigh.weight" else width) + OVERALL_FEATURES
        else:
            continue
        grown[name] = np.zeros((len(old), columns), np.float32)
        grown[name][np.ix_(*version_1_places(name, old.shape))] = old
    for level in range(depth - 1):
        for layer in ("same_rank", "same_opponent"):
            name = f"exchanges.{level}.{layer}.weight"
            grown.setdefault(name, np.zeros((width, width), np.float32))
    return grown | {SEES_BOOKED_ASKS: np.ones((), np.float32)}
