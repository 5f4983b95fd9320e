"""Scores one policy against a table of another."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from gofish_agents.evaluation.rounds import Pairing, Round, describe, play_pairings
from gofish_agents.evaluation.statistics import RunningMean
from gofish_agents.loading import PolicyLike, load
from gofish_agents.records import Record, record_writer
from gofish_env import Policy, Rules
from gofish_env.checks import Refusal, whole_number
from gofish_env.policy import require_rules
from gofish_env.rules import check_rules
from gofish_env.seeding import check_seed

MAX_GAMES = 10**10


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


def own_rules(*policies: Policy) -> Rules | None:
    """The rules of the first policy that was made for particular ones."""
    return next((each.rules for each in policies if isinstance(each.rules, Rules)), None)


def choose_rules(rules: Rules | None, *policies: Policy) -> Rules:
    """`rules`, or else those that a policy was made for, or else the default."""
    chosen = check_rules(own_rules(*policies) if rules is None else rules)
    for policy in policies:
        require_rules(policy, chosen)
    return chosen


def score_match(
    pairing: Pairing,
    rounds: Iterable[Round],
    rules: Rules,
    seed: int,
    write: Callable[[Record], None] | None = None,
) -> Result:
    """Sum up a pairing's rounds in constant memory. `write` gets each game."""
    policy, against, _ = pairing
    shares, books, truncated = RunningMean(), 0, 0
    for played in rounds:
        shares.add(played.deal_shares())
        books += int(played.own(played.batch.books).sum())
        truncated += int(played.batch.truncated.sum())
        if write is not None:
            for game in played.records(policy, against):
                write(game)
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
    workers: int | None = 1,
    progress: bool = False,
) -> Result:
    """Score `policy` in one seat, with `against` in all the others.

    Each deal is played once from every seat, so `games` is rounded up to a multiple of the number
    of players, and the interval takes a deal as one sample. `record` is a file for the games.
    `workers` threads play, or for None one a core, and the result is the same for any number.
    `progress` shows a bar in a terminal.
    """
    return evaluate_each(
        policy, [against], rules, games, seed, record=record, workers=workers, progress=progress
    )[0]


def evaluate_each(
    policy: PolicyLike,
    opponents: Sequence[PolicyLike],
    rules: Rules | None,
    games: int,
    seed: int,
    *,
    record: str | Path | None = None,
    workers: int | None = 1,
    progress: bool = False,
) -> list[Result]:
    """`evaluate` against each opponent in turn, on the same deals and into one file of records."""
    if not opponents:
        raise Refusal("name at least one policy to play against.")
    player, loaded = load(policy), [load(opponent) for opponent in opponents]
    rules, seed = choose_rules(rules, player, *loaded), check_seed(seed)
    games = whole_number("games", games, 1, MAX_GAMES)
    pairings, logged = [Pairing(player, each, games) for each in loaded], record is not None
    with (
        nullcontext() if record is None else record_writer(record) as write,
        play_pairings(
            pairings, rules, seed, keep_log=logged, workers=workers, progress=progress
        ) as matches,
    ):
        return [
            score_match(pairing, rounds, rules, seed, write)
            for pairing, rounds in zip(pairings, matches, strict=True)
        ]
