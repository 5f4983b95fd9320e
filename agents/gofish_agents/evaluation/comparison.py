"""The difference between two policies, measured on the same deals."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gofish_agents.evaluation.arena import choose_rules, score_match
from gofish_agents.evaluation.results import Result, notes_by_pairing, results_grid
from gofish_agents.evaluation.round_play import Round
from gofish_agents.evaluation.rounds import play_pairings
from gofish_agents.evaluation.schedule import Pairing
from gofish_agents.evaluation.statistics import AdjustedMean, RunningMean
from gofish_agents.loading import PolicyLike, load
from gofish_agents.values.value_functions import ValueFunction
from gofish_env import Rules
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal, whole_number
from gofish_env.utils.seeding import check_seed

# Each deal's share is kept, to pair it.
MAX_GAMES = 10**8
_PRECISIONS = (0.0001, 0.1)


@dataclass(frozen=True)
class AdjustedDifference:
    """A difference of win shares with the luck taken out.

    Attributes:
        difference: The first policy's adjusted win share minus the second's.
        low: The lower end of its 95% interval.
        high: The upper end.
    """

    difference: float
    low: float
    high: float

    def __str__(self) -> str:
        return _in_points(self)


def _in_points(gap: Comparison | AdjustedDifference) -> str:
    return f"{100 * gap.difference:+.1f} points [{100 * gap.low:+.1f}, {100 * gap.high:+.1f}]"


@dataclass(frozen=True, repr=False)
class Comparison:
    """The difference between two policies' win shares, paired deal by deal.

    Attributes:
        first: The `Result` of the first policy.
        second: That of the second.
        games: The games of each policy, on the deals that both played.
        difference: The first win share minus the second, where 0.01 is one point.
        low: The lower end of its 95% interval. Above 0, the first policy is the better.
        high: The upper end. Below 0, the second is.
        adjusted: The difference with the luck taken out, if that was asked for.
    """

    first: Result
    second: Result
    games: int
    difference: float
    low: float
    high: float
    adjusted: AdjustedDifference | None = None

    @property
    def notes(self) -> list[str]:
        """What qualifies either result, as in `Result.notes`."""
        return notes_by_pairing([self.first, self.second])

    def __str__(self) -> str:
        return "; ".join([self._summary(), *self.notes])

    def _summary(self) -> str:
        adjusted = "" if self.adjusted is None else f"; adjusted for luck, {self.adjusted}"
        opponent = self.first.against if self.first.against == self.second.against else "each other"
        return (
            f"{self.first.policy} minus {self.second.policy}, against {opponent} "
            f"({self.first.rules}): {_in_points(self)} over {self.games:,} games each{adjusted}"
        )

    def __repr__(self) -> str:
        return f"<Comparison of {self}>"

    def _repr_html_(self) -> str:
        return results_grid([self.first, self.second])._replace(title=self._summary()).html()


class Match(NamedTuple):
    """A result, and the win share on each deal behind it."""

    result: Result
    #: As `Round.deal_shares` gives them.
    deal_shares: Array
    books_down: float  # by all seats, in the mean game

    def minus(self, other: Match) -> Comparison:
        deals = min(self.deal_shares.shape[1], other.deal_shares.shape[1])
        raw, less = means = RunningMean(lowest=-1.0), AdjustedMean(lowest=-1.0)
        for mean, own, others in zip(means, self.deal_shares, other.deal_shares, strict=False):
            mean.add(own[:deals] - others[:deals])
        adjusted = AdjustedDifference(less.mean, *less.interval()) if less.count else None
        games = deals * self.result.rules.players
        return Comparison(self.result, other.result, games, raw.mean, *raw.interval(), adjusted)


def keep_match(rounds: Iterable[Round]) -> Match:
    shares, books = [], []

    def keep(played: Round) -> Round:
        shares.append(played.deal_shares())
        books.append(int(played.batch.books.sum()))
        return played

    result = score_match(map(keep, rounds))
    return Match(result, np.hstack(shares), sum(books) / result.games)


def compare(
    first: PolicyLike,
    second: PolicyLike,
    against: PolicyLike = "hard",
    rules: Rules | None = None,
    games: int = 20_000,
    seed: int = 0,
    *,
    adjust: bool | ValueFunction = False,
    workers: int | None = 1,
) -> Comparison:
    """Measure which of two policies does better against the same table, on the same deals.

    Args:
        first: A `Policy`, or anything that `load` takes.
        second: The policy to compare it with.
        against: The policy in all the other seats.
        rules: The `Rules`. By default they are those that a policy was made for, or else `classic`.
        games: How many games each of the two plays, up to 100 million.
        seed: Decides the deals and the policies' random choices.
        adjust: Whether also to take the luck out, or a value function, as in `evaluate`.
        workers: Threads that play, or `None` for one a core. No result depends on it.

    Returns:
        A `Comparison`: the first win share minus the second, with its 95% interval.

    Raises:
        Refusal: If a policy cannot be loaded, or cannot play the rules.

    Examples:
        >>> from gofish_agents import compare
        >>> compare("hard", "random", against="medium", games=1000).low > 0
        True
    """
    one, other, opponent = load(first), load(second), load(against)
    rules, seed = choose_rules(rules, one, other, opponent), check_seed(seed)
    games = whole_number("games", games, 1, MAX_GAMES)
    pairings = [Pairing(policy, opponent, games) for policy in (one, other)]
    with play_pairings(pairings, rules, seed, workers=workers, adjust=adjust) as rounds:
        matches = list(map(keep_match, rounds))
    return matches[0].minus(matches[1])


def check_precision(precision: float) -> float:
    finest, coarsest = _PRECISIONS
    if not isinstance(precision, int | float) or not finest <= precision <= coarsest:
        raise Refusal(
            f"precision must be a win share from {finest} to {coarsest}, "
            f"such as 0.01 for one point, not {precision!r}."
        )
    return precision


def games_needed(measured: Result | Comparison, precision: float) -> int:
    """Estimate how many games would give an interval of a wanted width.

    Args:
        measured: A `Result` or a `Comparison`, best of a few thousand games.
        precision: The wanted margin to either side, from 0.0001 to 0.1. One point is 0.01.

    Returns:
        About how many games in all give that 95% margin.

    Raises:
        Refusal: If `precision` is out of range.

    Examples:
        >>> from gofish_agents import evaluate, games_needed
        >>> games_needed(evaluate("hard", "medium", games=1000), 0.01) > 5000
        True
    """
    margin = (measured.high - measured.low) / 2
    return math.ceil(measured.games * (margin / check_precision(precision)) ** 2)
