"""The shared network's actor on the observation `belief`. `SharedNetwork` is the reference."""

from __future__ import annotations

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.nn import relu

from gofish_agents.neural.shared.features import LATELY, POND_STEPS, SIZE_SCALE
from gofish_agents.neural.shared.weights import (
    SCORE_SCALE,
    SEES_BOOKED_ASKS,
    Weights,
    rule_inputs,
    size_of,
)
from gofish_env import Encoding
from gofish_env.rules import MAX_PLAYERS


def _steps(share: Array, count: int = 3) -> list[Array]:
    return [(4 * share - step).clip(0, 1) for step in range(count)]


def _features(encoding: Encoding, observation: Array, sees_booked_asks: Any) -> tuple[Array, Array]:
    """[opponent, rank, feature], and [feature] of the game overall."""
    rules, seen = encoding.rules, encoding.decode(observation)
    players, hand, known, could = rules.players, seen["hand"], seen["known"], seen["could"]
    booked, books = seen["books"].sum(axis=0), seen["books"].sum(axis=1) * 4 / rules.ranks
    recency = seen["recency"] * (1 - booked * (1 - sees_booked_asks))
    cards, sizes = rules.deck_size * seen["hand_sizes"], SIZE_SCALE * seen["hand_sizes"] - 1
    pond, leads = (rules.deck_size * seen["pond_size"][0]).round(), books[0] - books[1:]
    timing = ((pond % players == np.arange(1, players)) - 1 / players) * 16 / (4 + pond)

    pairs = [*_steps(hand), booked, (1 + rules.suits * hand - cards[0]).clip(0, 1)]
    pairs += [*_steps(hand * (known[0] == 0)), 4 * (hand - known[0]), could[0], recency[0]]
    pairs += [*_steps(known[1:]), *_steps(could[1:], 2), could[1:], recency[1:]]
    pairs += [(LATELY * each).clip(0, 1) for each in (recency[0], recency[1:])]
    pairs += [(1 + rules.suits * known[1:] - cards[1:, None]).clip(0, 1), seen["chance"]]
    among = [np.linspace(-1, 1, players - 1)[:, None], sizes[1:, None], leads[:, None]]
    among += [field[1:].sum(axis=0) - field[1:] for field in (4 * known, could)]
    among += [timing[:, None], relu(1.5 - cards[1:, None] / 2)]
    pairs += [each * (players > 2) for each in among]

    overall = [sizes[0], sizes[1:].mean(), books[0], leads.mean(), leads.min()]
    overall += [relu(-2 * sizes[0]), relu(-2 * sizes[1:].min()), 4 * seen["pond_size"] - 1]
    overall += [(pond >= np.array(POND_STEPS)) - 0.5, timing, np.zeros(MAX_PLAYERS - players)]
    overall += [np.array(rule_inputs(rules))]
    return jnp.stack(jnp.broadcast_arrays(*pairs), axis=-1), jnp.hstack(overall)


def logits(weights: Weights, encoding: Encoding, observation: Array) -> Array:
    """[opponent, rank]"""

    def layer(name: str, *inputs: Array) -> Array:
        # A GPU would otherwise round the products, and play another game.
        product = jnp.dot(
            jnp.concatenate(inputs, -1), weights[f"{name}.weight"].T, precision="highest"
        )
        return product + weights.get(f"{name}.bias", 0)

    pairs, overall = _features(encoding, observation, weights[SEES_BOOKED_ASKS])
    pairs = relu(layer("embed", pairs))
    for name in (f"exchanges.{level}" for level in range(size_of(weights)[1] - 1)):
        mixed = layer(f"{name}.own", pairs) + layer(f"{name}.same_rank", pairs.mean(axis=0))
        mixed += layer(f"{name}.same_opponent", pairs.mean(axis=1, keepdims=True))
        pairs += relu(mixed + layer(f"{name}.table", pairs.mean(axis=(0, 1)), overall))
    summary = relu(layer("summarise", 2 * pairs.mean(axis=(0, 1)), overall))
    return (pairs * SCORE_SCALE * layer("weigh", summary, overall)).sum(axis=-1)
