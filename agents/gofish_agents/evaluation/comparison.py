"""The difference between two policies, measured on the same deals."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from gofish_agents.evaluation.arena import Result, choose_rules, score_match
from gofish_agents.evaluation.rounds import Round, play_pairings, play_rounds
from gofish_agents.evaluation.schedule import Pairing
from gofish_agents.evaluation.statistics import AdjustedMean, RunningMean
from gofish_agents.loading import PolicyLike, load
from gofish_agents.values.value_functions import ValueFunction, values_to_adjust
from gofish_env import Policy, Rules
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal, whole_number
from gofish_env.utils.seeding import check_seed

# Each deal's share is kept, to pair it.
MAX_GAMES = 10**8
_PRECISIONS = (0.0001, 0.1)


@dataclass(frozen=True)
class AdjustedDifference:
    """A difference with the luck taken out, and its 95% interval."""

    difference: float
    low: float
    high: float

    def __str__(self) -> str:
        return _in_points(self)


def _in_points(gap: Comparison | AdjustedDifference) -> str:
    return f"{100 * gap.difference:+.1f} points [{100 * gap.low:+.1f}, {100 * gap.high:+.1f}]"


@dataclass(frozen=True)
class Comparison:
    """`first`'s win share minus `second`'s; `low` and `high` bound the 95% interval of that."""

    first: Result
    second: Result
    games: int  # of each policy, on the deals that both played
    difference: float
    low: float
    high: float

    # As in `Result`.
    adjusted = cast("AdjustedDifference | None", None)

    def __str__(self) -> str:
        adjusted = "" if self.adjusted is None else f"; adjusted for luck, {self.adjusted}"
        opponent = self.first.against if self.first.against == self.second.against else "each other"
        return (
            f"{self.first.policy} minus {self.second.policy}, against {opponent} "
            f"({self.first.rules}): {_in_points(self)} over {self.games:,} games each{adjusted}"
        )


@dataclass(frozen=True)
class AdjustedComparison(Comparison):
    adjusted: AdjustedDifference | None = None


class Match(NamedTuple):
    """A result, and the win share on each deal behind it."""

    result: Result
    deal_shares: Array
    books_down: float  # by all seats, in the mean game
    adjusted_shares: Array | None = None

    def minus(self, other: Match) -> Comparison:
        deals = min(len(self.deal_shares), len(other.deal_shares))
        gaps = RunningMean(lowest=-1.0)
        gaps.add(self.deal_shares[:deals] - other.deal_shares[:deals])
        games = deals * self.result.rules.players
        raw = self.result, other.result, games, gaps.mean, *gaps.interval()
        if self.adjusted_shares is None or other.adjusted_shares is None:
            return Comparison(*raw)
        gaps = AdjustedMean(lowest=-1.0)
        gaps.add(self.adjusted_shares[:deals] - other.adjusted_shares[:deals])
        return AdjustedComparison(*raw, AdjustedDifference(gaps.mean, *gaps.interval()))


def keep_match(pairing: Pairing, rounds: Iterable[Round], rules: Rules, seed: int) -> Match:
    shares, adjusted, books = [], [], []

    def keep(played: Round) -> Round:
        shares.append(played.deal_shares())
        if played.luck is not None:
            adjusted.append(played.deal_shares(adjusted=True))
        books.append(int(played.batch.books.sum()))
        return played

    result = score_match(pairing, map(keep, rounds), rules, seed)
    return Match(
        result,
        np.concatenate(shares),
        sum(books) / result.games,
        np.concatenate(adjusted) if adjusted else None,
    )


def play_match(policy: Policy, against: Policy, rules: Rules, games: int, seed: int) -> Match:
    rounds = play_rounds(policy, against, rules, games, seed)
    return keep_match(Pairing(policy, against, games), rounds, rules, seed)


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
    """Score both policies against a table of `against`, on the same deals from the same seats.

    `adjust` and `workers` are as in `evaluate`.
    """
    one, other, opponent = load(first), load(second), load(against)
    rules, seed = choose_rules(rules, one, other, opponent), check_seed(seed)
    games = whole_number("games", games, 1, MAX_GAMES)
    pairings = [Pairing(policy, opponent, games) for policy in (one, other)]
    values = values_to_adjust(adjust, rules)
    with play_pairings(pairings, rules, seed, workers=workers, values=values) as rounds:
        matches = [keep_match(*each, rules, seed) for each in zip(pairings, rounds, strict=True)]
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
    """About how many games make the interval of `measured` reach `precision` to either side."""
    margin = (measured.high - measured.low) / 2
    return math.ceil(measured.games * (margin / check_precision(precision)) ** 2)
