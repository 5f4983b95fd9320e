"""Advantages for a learner that sits in every seat."""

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
    truncated: ArrayLike | None = None,
    last_values: ArrayLike | None = None,
    gamma: float = 1.0,
    gae_lambda: float = 0.95,
) -> Array:
    """Compute the generalised advantage of each ask in a self-play rollout, to its mover.

    Each seat's asks are a trajectory of their own. An ask earns all that its seat is paid until
    that seat asks again, and `gamma` applies once for each of the seat's own asks.

    Args:
        movers: `[step, game]`, the seat that made each ask: `GameBatch.movers` before the step.
        rewards: `[step, game, seat]`, as `GameBatch.step` returns them.
        values: `[step, game]`, the critic's value for the mover, before its ask.
        ends: `[step, game]`, true where the ask ended the game. Nothing more is earned after it.
        truncated: `[step, game]`, true where `max_asks` cut the game off. What would have followed
            is unknown, so each seat's last ask there has an advantage of 0 and its earlier asks
            bootstrap from it. This overrides `ends`. A cut-off game that is marked only in `ends`
            counts as a draw, which pays a losing seat to stall.
        last_values: `[game, seat]`, what each seat expects after the last step. Without it, a
            seat's last ask in an unfinished game has an advantage of 0.
        gamma: The discount, from 0 to 1.
        gae_lambda: The weight of later asks in the estimate, from 0 to 1.

    Returns:
        `[step, game]`, float32. Add `values` to get the critic's targets.

    Raises:
        Refusal: The shapes do not agree, or a number is out of range or not finite.

    Examples:
        Seat 0 asks, and then seat 1 asks and wins.

        >>> from gofish_env import seat_advantages
        >>> rewards = [[[0, 0]], [[-1, 1]]]
        >>> seat_advantages([[0], [1]], rewards, values=[[0], [0]], ends=[[0], [1]]).tolist()
        [[-1.0], [1.0]]
    """
    paid = np.asarray(rewards, np.float64)
    if paid.ndim != 3:
        raise Refusal(f"rewards must have shape (steps, games, seats), not {paid.shape}.")
    steps, count, players = paid.shape
    paid = _finite("rewards", paid, paid.shape)
    seats = integer_array("movers", movers, (steps, count), players)
    expected = _finite("values", values, (steps, count))
    ended = _finite("ends", ends, (steps, count)) != 0
    cut_off = np.zeros_like(ended)
    if truncated is not None:
        cut_off = _finite("truncated", truncated, (steps, count)) != 0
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
        ahead[cut_off[step]] = np.nan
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
