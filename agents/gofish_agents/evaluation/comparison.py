"""The difference between two policies, measured on the same deals."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gofish_agents.evaluation.arena import Result, Round, choose_rules, score_match
from gofish_agents.evaluation.statistics import RunningMean
from gofish_agents.loading import PolicyLike, load
from gofish_env import Policy, Rules
from gofish_env.arrays import Array
from gofish_env.checks import Refusal, whole_number
from gofish_env.seeding import check_seed

# Each deal's share is kept, to pair it.
MAX_GAMES = 10**8
_PRECISIONS = (0.0001, 0.1)


@dataclass(frozen=True)
class Comparison:
    """`first`'s win share minus `second`'s; `low` and `high` bound the 95% interval of that."""

    first: Result
    second: Result
    games: int  # of each policy, on the deals that both played
    difference: float
    low: float
    high: float

    def __str__(self) -> str:
        opponent = self.first.against if self.first.against == self.second.against else "each other"
        return (
            f"{self.first.policy} minus {self.second.policy}, against {opponent} "
            f"({self.first.rules}): {100 * self.difference:+.1f} points "
            f"[{100 * self.low:+.1f}, {100 * self.high:+.1f}] over {self.games:,} games each"
        )


class Match(NamedTuple):
    """A result, and the win share on each deal behind it."""

    result: Result
    deal_shares: Array
    books_down: float  # by all seats, in the mean game

    def minus(self, other: Match) -> Comparison:
        deals = min(len(self.deal_shares), len(other.deal_shares))
        gaps = RunningMean(lowest=-1.0)
        gaps.add(self.deal_shares[:deals] - other.deal_shares[:deals])
        games = deals * self.result.rules.players
        return Comparison(self.result, other.result, games, gaps.mean, *gaps.interval())


def play_match(policy: Policy, against: Policy, rules: Rules, games: int, seed: int) -> Match:
    shares, books = [], []

    def keep(played: Round) -> None:
        shares.append(played.deal_shares())
        books.append(int(played.batch.books.sum()))

    result = score_match(policy, against, rules, games, seed, on_round=keep)
    return Match(result, np.concatenate(shares), sum(books) / result.games)


def compare(
    first: PolicyLike,
    second: PolicyLike,
    against: PolicyLike = "hard",
    rules: Rules | None = None,
    games: int = 20_000,
    seed: int = 0,
) -> Comparison:
    """Score both policies against a table of `against`, on the same deals from the same seats."""
    one, other, opponent = load(first), load(second), load(against)
    rules, seed = choose_rules(rules, one, other, opponent), check_seed(seed)
    games = whole_number("games", games, 1, MAX_GAMES)
    matches = [play_match(policy, opponent, rules, games, seed) for policy in (one, other)]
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
