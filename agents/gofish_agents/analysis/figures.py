"""Rates with intervals, where a deal and all its games are one sample."""

import math
from dataclasses import dataclass

import numpy as np

from gofish_agents.evaluation.statistics import RunningMean, student_margin
from gofish_env.utils.arrays import Array


@dataclass(frozen=True)
class Figure:
    """A mean over some games or asks.

    Attributes:
        value: The mean.
        low: The lower end of its 95% interval, or None where one deal is too few for it.
        high: The upper end.
        count: How many games or asks it is the mean of.
    """

    value: float
    low: float | None
    high: float | None
    count: int


def mean_of(
    deals: Array, totals: Array, counts: Array, is_share: bool, score: RunningMean | None = None
) -> Figure | None:
    """The sum of `totals` over that of `counts`. `deals` numbers the deal of each entry.

    With an empty `score`, the interval is the one that a match gets from it.
    """
    if not counts.any():
        return None
    totals, counts = np.bincount(deals, totals), np.bincount(deals, counts)
    totals, counts = totals[counts > 0], counts[counts > 0]
    value, count = float(totals.sum() / counts.sum()), round(counts.sum())
    # A sample for each deal: its own ratio, if all count the same.
    samples = value + (totals - value * counts) / counts.mean()
    if score is not None:
        score.add(samples)
        return Figure(value, *score.interval(), count)
    if len(samples) == 1:
        return Figure(value, None, None, count)
    deviation = float(np.std(samples, ddof=1))
    if is_share:
        return Figure(value, *_wilson(value, deviation, len(samples)), count)
    margin = student_margin(deviation, len(samples))
    return Figure(value, value - margin, value + margin, count)


def _wilson(share: float, deviation: float, deals: int) -> tuple[float, float]:
    """Wilson's interval, for as many independent trials as would vary this much.

    Unlike Student's, it claims no certainty for a thing that was never seen.
    """
    trials = deals * (share * (1 - share) / deviation**2 if deviation > 1e-9 else 1)
    pull = student_margin(1.0, deals) ** 2 * deals / trials
    margin = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = ((share + pull / 2 + side * margin) / (1 + pull) for side in (-1, 1))
    return min(max(low, 0.0), share), max(min(high, 1.0), share)
