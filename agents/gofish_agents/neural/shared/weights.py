"""The shape of the shared network's weights, which no rule changes, and how older ones grow to it.

Weights are arrays by name, as `SharedNetwork` in `gofish_train` names and shapes them.
"""

import re
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from gofish_agents.neural.shared.features import GAME_COLUMNS, PAIR_FEATURES
from gofish_env.utils.arrays import Array

Weights: TypeAlias = Mapping[str, Array]

MAX_WIDTH, MAX_DEPTH = 2048, 16
#: What attention to past asks adds to a pair's features.
ATTENDED = 32
#: The layers whose inputs end with the features of the game.
READS_GAME = re.compile(r"exchanges\.\d+\.table|summarise|weigh")
#: Among the weights: 1 if it matters when a booked rank was asked for, as in version 1, or 0.
SEES_BOOKED_ASKS = "sees_booked_asks"

# In version 1, a network had weights only for the features of its own table and observation.
# These are their places today, by their count.
_HAND, _MEMORY, _SEAT, _OTHERS = range(4), range(5, 20), (22, 23, 24), (25, 26)
_CHANCE, _ATTENDED = (21,), range(len(PAIR_FEATURES), len(PAIR_FEATURES) + ATTENDED)
_VERSION_1_COLUMNS = {
    len(columns): np.array(columns)
    for seat, others in (((), ()), (_SEAT, _OTHERS))
    for more in ((), (*_MEMORY, *others), (*_MEMORY, *others, *_CHANCE), _ATTENDED)
    for columns in [(*_HAND, *seat, *more)]
}
# It had this many features of the game at most, with ten players.
_VERSION_1_GAME_COLUMNS = 24


def size_of(weights: Weights) -> tuple[int, int]:
    """The width and the depth."""
    return len(weights["embed.bias"]), 1 + sum(name.endswith(".own.weight") for name in weights)


def actor_shapes(width: int, depth: int) -> dict[str, tuple[int, ...]]:
    """Of all the weights that choose an ask."""
    shapes: dict[str, tuple[int, ...]] = {SEES_BOOKED_ASKS: ()}
    layers = {
        "embed": (width, len(PAIR_FEATURES)),
        "summarise": (2 * width, width + GAME_COLUMNS),
        "weigh": (width, 2 * width + GAME_COLUMNS),
    }
    for level in range(depth - 1):
        layers[f"exchanges.{level}.table"] = width, width + GAME_COLUMNS
        for layer in ("own", "same_rank", "same_opponent"):
            shapes[f"exchanges.{level}.{layer}.weight"] = width, width
    for layer, shape in layers.items():
        shapes |= {f"{layer}.weight": shape, f"{layer}.bias": shape[:1]}
    return shapes


def _is_version_1(weights: Weights) -> bool:
    return weights["summarise.weight"].shape[1] <= size_of(weights)[0] + _VERSION_1_GAME_COLUMNS


def places_today(weights: Weights, name: str) -> list[Array]:
    """For each axis of a stored weight, where its entries lie today."""
    places = [np.arange(side) for side in weights[name].shape]
    if name == "embed.weight" and _is_version_1(weights):
        places[1] = _VERSION_1_COLUMNS[len(places[1])]
    elif name == "embed.weight" and "features.history.lateness_bias" in weights:
        places[1][-ATTENDED:] = _ATTENDED
    return places


def migrate(weights: Weights) -> dict[str, Array]:
    """Today's weights for the same function: an input or a layer that they lacked is zero."""
    (width, depth), grown = size_of(weights), dict(weights)
    for name, shape in actor_shapes(width, depth).items():
        if name == SEES_BOOKED_ASKS:
            grown.setdefault(name, np.full((), _is_version_1(weights), np.float32))
        elif ".same_" in name and _is_version_1(weights):
            grown.setdefault(name, np.zeros(shape, np.float32))
        elif len(shape) == 2 and name in weights:
            rows, columns = places_today(weights, name)
            grown[name] = np.zeros((len(rows), max(shape[1], columns[-1] + 1)), np.float32)
            grown[name][:, columns] = weights[name]
    return grown
