"""Plays the games of matches, a round at a time, on one thread or several."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from gofish_agents.crew import CORES, Crew, check_stopped
from gofish_agents.evaluation.progress import MatchProgress
from gofish_agents.records import Record
from gofish_env import GameBatch, Policy, Rules
from gofish_env.arrays import Array
from gofish_env.checks import whole_number
from gofish_env.compiled import batch_from_decks, first_decks
from gofish_env.seeding import derive_rng, derive_seed
from gofish_env.turns import play_turns

MAX_WORKERS = 256
# Fixed, since the policies' random numbers follow it: changing it changes every seeded result.
_GAMES_PER_ROUND = 2048


class Pairing(NamedTuple):
    """`policy` in one seat and `against` in the others, for at least `games` games."""

    policy: Policy
    against: Policy
    games: int

    def deals(self, players: int) -> int:
        return -(-self.games // players)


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


@contextmanager
def play_pairings(
    pairings: Sequence[Pairing],
    rules: Rules,
    seed: int,
    *,
    keep_log: bool = False,
    workers: int | None = 1,
    progress: bool = False,
) -> Iterator[list[Iterator[Round]]]:
    """The rounds of each pairing, which must be read in order.

    The deals depend on the seed alone, and a round on nothing but its deals, so neither the other
    pairings nor the number of `workers` change a game. None is a worker for each core.
    """
    at_once = _may_play_at_once(pairings, workers)
    size, players = _GAMES_PER_ROUND // rules.players, rules.players
    starts = [range(0, pairing.deals(players), size) for pairing in pairings]
    jobs = (
        (pairing, range(first, min(first + size, firsts.stop)))
        for pairing, firsts in zip(pairings, starts, strict=True)
        for first in firsts
    )
    bar = MatchProgress(players * sum(firsts.stop for firsts in starts), shown=progress)

    def play(job: tuple[Pairing, range]) -> Round:
        return _play_round(*job, rules, seed, keep_log, bar)

    with bar, Crew(workers or CORES) as crew:
        rounds = crew.in_order(play, jobs, at_once)
        yield [itertools.islice(rounds, len(firsts)) for firsts in starts]


def _may_play_at_once(pairings: Sequence[Pairing], workers: int | None) -> bool:
    policies = [policy for pairing in pairings for policy in (pairing.policy, pairing.against)]
    unsafe = [policy for policy in policies if not policy.thread_safe]
    if workers is not None and whole_number("workers", workers, 1, MAX_WORKERS) > 1 and unsafe:
        warnings.warn(
            f'policy "{unsafe[0].name}" plays one batch at a time, however many workers there are. '
            "If it keeps nothing between calls, set thread_safe = True on it.",
            stacklevel=6,
        )
    return not unsafe


def _play_round(
    pairing: Pairing, deals: range, rules: Rules, seed: int, keep_log: bool, bar: MatchProgress
) -> Round:
    policies, players = [pairing.policy, pairing.against], rules.players
    # Derived, so that no environment with the same seed has trained on these deals.
    decks = first_decks(rules, derive_seed(seed, "arena deals"), deals)
    seats = np.tile(np.arange(players), len(decks))
    keep_log = keep_log or any(policy.needs_log for policy in policies)
    batch = batch_from_decks(rules, decks.repeat(players, axis=0), keep_log)
    lineups = (np.arange(players) != seats[:, np.newaxis]).astype(np.int64)
    rng = derive_rng(seed, "arena policies", deals.start)
    with bar.playing(batch):
        play_turns(batch, np.arange(len(seats)), lineups, policies, rng, after_lap=check_stopped)
    return Round(batch, seats)


def play_rounds(
    policy: Policy, against: Policy, rules: Rules, games: int, seed: int, keep_log: bool = False
) -> Iterator[Round]:
    """The rounds of one pairing, on one thread."""
    with play_pairings([Pairing(policy, against, games)], rules, seed, keep_log=keep_log) as each:
        yield from each[0]
