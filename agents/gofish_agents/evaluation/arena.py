"""Scores one policy against a table of another."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gofish_agents.evaluation.statistics import RunningMean
from gofish_agents.loading import PolicyLike, load
from gofish_agents.records import Record, record_writer
from gofish_env import GameBatch, Policy, Rules
from gofish_env.arrays import Array
from gofish_env.checks import Refusal, whole_number
from gofish_env.compiled import batch_from_decks, first_decks
from gofish_env.policy import require_rules
from gofish_env.rules import check_rules
from gofish_env.seeding import check_seed, derive_rng, derive_seed
from gofish_env.turns import play_turns

MAX_GAMES = 10**10
# Fixed, since the policies' random numbers follow it: changing it changes every seeded result.
_GAMES_PER_ROUND = 2048


@dataclass(frozen=True)
class Result:
    """`win_share` counts a k-way tie as 1/k; `low` and `high` bound its 95% interval."""

    policy: str
    against: str
    rules: Rules
    seed: int
    games: int
    win_share: float
    low: float
    high: float
    mean_books: float
    truncated: int

    @property
    def par(self) -> float:
        return 1 / self.rules.players

    def __str__(self) -> str:
        return (
            f"{self.policy} against {self.against} ({self.rules}): {self.win_share:.1%} "
            f"[{self.low:.1%}, {self.high:.1%}] of {self.games:,} games; par is {self.par:.1%}"
        )


class Round(NamedTuple):
    """Finished games: each deal once for each seat, with the scored policy in `seats`."""

    batch: GameBatch
    seats: Array

    def own(self, by_seat: Array) -> Array:
        return by_seat[np.arange(len(self.seats)), self.seats]

    def deal_shares(self) -> Array:
        """The policy's win share on each deal, averaged over its seats."""
        return self.own(self.batch.win_shares()).reshape(-1, self.batch.rules.players).mean(axis=1)

    def records(self, policy: Policy, against: Policy) -> Iterator[Record]:
        """Each game as a record. The round must have been played with `keep_log`."""
        for slot, own_seat in enumerate(self.seats):
            names = [describe(against)] * self.batch.rules.players
            names[own_seat] = describe(policy)
            yield Record.from_game(self.batch.game(slot), names)


def describe(policy: Policy) -> str:
    """A policy's name, and for a network how it plays."""
    # The type is checked, here and below, since a user's subclass may use the name otherwise.
    return f"{policy.name} ({policy.play})" if isinstance(policy.play, str) else policy.name


def own_rules(*policies: Policy) -> Rules | None:
    """The rules of the first policy that was made for particular ones."""
    return next((each.rules for each in policies if isinstance(each.rules, Rules)), None)


def choose_rules(rules: Rules | None, *policies: Policy) -> Rules:
    """`rules`, or else those that a policy was made for, or else the default."""
    chosen = check_rules(own_rules(*policies) if rules is None else rules)
    for policy in policies:
        require_rules(policy, chosen)
    return chosen


def play_rounds(
    policy: Policy, against: Policy, rules: Rules, games: int, seed: int, keep_log: bool = False
) -> Iterator[Round]:
    """Play at least `games` games. The deals depend on the seed alone, not on who plays them."""
    players = rules.players
    deals = -(-whole_number("games", games, 1, MAX_GAMES) // players)
    # Derived, so that no environment with the same seed has trained on these deals.
    deal_seed = derive_seed(seed, "arena deals")
    keep_log = keep_log or policy.needs_log or against.needs_log
    deals_per_round = _GAMES_PER_ROUND // players
    for first in range(0, deals, deals_per_round):
        decks = first_decks(rules, deal_seed, range(first, min(first + deals_per_round, deals)))
        seats = np.tile(np.arange(players), len(decks))
        batch = batch_from_decks(rules, decks.repeat(players, axis=0), keep_log)
        lineups = (np.arange(players) != seats[:, np.newaxis]).astype(np.int64)
        rng = derive_rng(seed, "arena policies", first)
        play_turns(batch, np.arange(len(seats)), lineups, [policy, against], rng)
        yield Round(batch, seats)


def score_match(
    policy: Policy,
    against: Policy,
    rules: Rules,
    games: int,
    seed: int,
    *,
    write: Callable[[Record], None] | None = None,
    on_round: Callable[[Round], None] | None = None,
) -> Result:
    """Play a match in constant memory. `write` gets each game, and `on_round` each round."""
    shares, books, truncated = RunningMean(), 0, 0
    for played in play_rounds(policy, against, rules, games, seed, keep_log=write is not None):
        shares.add(played.deal_shares())
        books += int(played.own(played.batch.books).sum())
        truncated += int(played.batch.truncated.sum())
        if write is not None:
            for game in played.records(policy, against):
                write(game)
        if on_round is not None:
            on_round(played)
    games = shares.count * rules.players
    return Result(
        describe(policy),
        describe(against),
        rules,
        seed,
        games,
        shares.mean,
        *shares.interval(),
        books / games,
        truncated,
    )


def evaluate(
    policy: PolicyLike,
    against: PolicyLike = "hard",
    rules: Rules | None = None,
    games: int = 20_000,
    seed: int = 0,
    *,
    record: str | Path | None = None,
) -> Result:
    """Score `policy` in one seat, with `against` in all the others.

    Each deal is played once from every seat, so `games` is rounded up to a multiple of the number
    of players, and the interval takes a deal as one sample. `record` is a file for the games.
    """
    return evaluate_each(policy, [against], rules, games, seed, record=record)[0]


def evaluate_each(
    policy: PolicyLike,
    opponents: Sequence[PolicyLike],
    rules: Rules | None,
    games: int,
    seed: int,
    *,
    record: str | Path | None = None,
) -> list[Result]:
    """`evaluate` against each opponent in turn, on the same deals and into one file of records."""
    if not opponents:
        raise Refusal("name at least one policy to play against.")
    player, loaded = load(policy), [load(opponent) for opponent in opponents]
    rules, seed = choose_rules(rules, player, *loaded), check_seed(seed)
    games = whole_number("games", games, 1, MAX_GAMES)
    with nullcontext() if record is None else record_writer(record) as write:
        return [score_match(player, each, rules, games, seed, write=write) for each in loaded]
