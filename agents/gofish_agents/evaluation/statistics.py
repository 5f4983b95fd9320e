"""Means and their intervals."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from gofish_env.utils.arrays import Array

CONFIDENCE = 0.95
_ADJUSTED_DOUBT = 0.2


def student_margin(deviation: float, count: int) -> float:
    """Half the width of Student's 95% interval for the mean of `count` samples."""
    from scipy.special import stdtrit  # slow to import, and play does without it

    return float(stdtrit(count - 1, (1 + CONFIDENCE) / 2)) * deviation / math.sqrt(count)


class Estimate(NamedTuple):
    """A figure with its 95% interval.

    Attributes:
        value: The figure.
        low: The lower end of the interval, or None if there are too few samples for one.
        high: The upper end, or None.
    """

    value: float
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        interval = "" if self.low is None else f" [{self.low:.2f}, {self.high:.2f}]"
        return f"{self.value:.2f}{interval}"


def mean_over_tasks(groups: list[Array]) -> Estimate:
    """Each group is the scores[run, task] of some tasks, and is independent of the others.

    Their Student margins add as squares (Banerjee's interval), which covers at least 95% whatever
    their variances. Welch's covers less with two runs of each.
    """
    sums = [each.sum(axis=1) / sum(each.shape[1] for each in groups) for each in groups]
    value = float(sum(each.mean() for each in sums))
    if min(map(len, sums)) < 2:
        return Estimate(value)
    margin = math.hypot(*(student_margin(each.std(ddof=1), len(each)) for each in sums))
    return Estimate(value, value - margin, value + margin)


@dataclass
class RunningMean:
    """The mean of independent samples that lie between `lowest` and `highest`."""

    lowest: float = 0.0
    highest: float = 1.0
    count: int = 0
    total: float = 0.0
    total_of_squares: float = 0.0

    def add(self, samples: Array) -> None:
        self.count += len(samples)
        self.total += float(samples.sum())
        self.total_of_squares += float((samples**2).sum())

    @property
    def mean(self) -> float:
        return self.total / self.count

    @property
    def deviation(self) -> float:
        """The samples' standard deviation, with one more sample at each extreme.

        Those two keep a short run of equal results from claiming certainty.
        """
        squares = self.total_of_squares - self.count * self.mean**2
        squares += (self.lowest - self.mean) ** 2 + (self.highest - self.mean) ** 2
        return math.sqrt(squares / (self.count + 1))

    def interval(self) -> tuple[float, float]:
        """Student's 95% interval for the mean."""
        if self.count < 2:
            return self.lowest, self.highest
        margin = student_margin(self.deviation, self.count)
        return max(self.mean - margin, self.lowest), min(self.mean + margin, self.highest)


class AdjustedMean(RunningMean):
    """For results less their luck, which have no bounds and lie close together."""

    @property
    def deviation(self) -> float:
        """The two samples that are added lie near the mean, or they would outweigh a short run."""
        squares = max(self.total_of_squares - self.count * self.mean**2, 0.0)
        return math.sqrt((squares + 2 * _ADJUSTED_DOUBT**2) / self.count)

    def interval(self) -> tuple[float, float]:
        if self.count < 2:
            return min(self.lowest, self.mean), max(self.highest, self.mean)
        margin = student_margin(self.deviation, self.count)
        return self.mean - margin, self.mean + margin
