"""Advantages for a learner that sits in every seat."""

from __future__ import annotations

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal, integer_array


def seat_advantages(
    movers: ArrayLike,
    rewards: ArrayLike,
    values: ArrayLike,
    ends: ArrayLike,
    *,
    last_values: ArrayLike | None = None,
    gamma: float = 1.0,
    gae_lambda: float = 0.95,
) -> Array:
    """[step, game]: the generalised advantage of each ask of a `GameBatch` rollout, to its mover.

    Each seat's asks are a trajectory of their own, on which an ask earns all that the seat is paid
    until it asks again. `movers`, `values` (the mover's, before its ask) and `ends` (the ask ended
    the game) are [step, game], and `rewards` is [step, game, seat]. Adding `values` to the result
    gives the critic's targets.

    `last_values[game, seat]` is what each seat expects after the last step. Without it, a seat's
    last ask in a game that goes on has an advantage of 0.
    """
    paid = np.asarray(rewards, np.float64)
    if paid.ndim != 3:
        raise Refusal(f"rewards must have shape (steps, games, seats), not {paid.shape}.")
    steps, count, players = paid.shape
    paid = _finite("rewards", paid, paid.shape)
    seats = integer_array("movers", movers, (steps, count), players)
    expected = _finite("values", values, (steps, count))
    ended = _finite("ends", ends, (steps, count)) != 0
    for name, factor in {"gamma": gamma, "gae_lambda": gae_lambda}.items():
        if not isinstance(factor, Real) or not 0 <= factor <= 1:
            raise Refusal(f"{name} must be a number from 0 to 1, not {factor!r}.")

    # What a seat's next earlier ask is worth, if nothing more is paid between. NaN is unknown.
    ahead = np.full((count, players), np.nan)
    if last_values is not None:
        ahead[:] = gamma * _finite("last_values", last_values, (count, players))
    advantages, games = np.empty((steps, count), np.float32), np.arange(count)
    for step in reversed(range(steps)):
        ahead[ended[step]] = 0.0
        ahead += paid[step]
        gain = np.nan_to_num(ahead[games, seats[step]] - expected[step])
        advantages[step] = gain
        ahead[games, seats[step]] = gamma * (expected[step] + gae_lambda * gain)
    return advantages


def _finite(name: str, given: ArrayLike, shape: tuple[int, ...]) -> Array:
    numbers = np.asarray(given, np.float64)
    if numbers.shape != shape:
        raise Refusal(f"{name} must have shape {shape} to fit the rewards, not {numbers.shape}.")
    if not np.isfinite(numbers).all():
        raise Refusal(f"{name} must be finite, and holds {numbers[~np.isfinite(numbers)][0]}.")
    return numbers
