"""Plays the games of matches, a round at a time, on one thread or several."""

from __future__ import annotations

import functools
import itertools
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import numpy as np

from gofish_agents.evaluation.action_log import ActionLog
from gofish_agents.evaluation.progress_bar import MatchProgress
from gofish_agents.evaluation.recorder import Recorder, RecordFile, recording
from gofish_agents.evaluation.round_play import RoundPlay
from gofish_agents.evaluation.schedule import GAMES_PER_TEXT_ROUND, Pairing, RoundPlan, Schedule
from gofish_agents.values.luck import BLACK_BOX, luck_of_deals, luck_of_play
from gofish_agents.values.value_functions import ValueFunction
from gofish_agents.worker_pool import WorkerPool, check_stopped, cores
from gofish_env import GameBatch, Rules
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import whole_number

MAX_WORKERS = 256


class Round(NamedTuple):
    """Finished games: each deal once for each seat. `luck` is [game, seat], if it was measured."""

    plan: RoundPlan
    batch: GameBatch
    lineups: Array
    luck: Array | None
    #: [game, seat, 2]: a text policy's asks, and how many a random ask stood in for.
    text_asks: Array
    #: How many of the games were taken from a file.
    resumed: int

    def own(self, by_seat: Array, place: int = 0) -> Array:
        """[game]: the entries of the policy at that place of the pairing."""
        return by_seat[self.lineups == place]

    def deal_shares(self, place: int = 0, adjusted: bool = False) -> Array:
        """The policy's win share on each deal, averaged over its seats."""
        shares = self.batch.win_shares() - (self.luck if adjusted and self.luck is not None else 0)
        return self.own(shares, place).reshape(-1, self.batch.rules.players).mean(axis=1)


@contextmanager
def play_pairings(
    pairings: Sequence[Pairing],
    rules: Rules,
    seed: int,
    *,
    workers: int | None = 1,
    progress: bool = False,
    values: ValueFunction | None = None,
    record: RecordFile | None = None,
) -> Iterator[list[Iterator[Round]]]:
    """The rounds of each pairing, which must be read in order and to the end.

    The deals depend on the seed alone, and a round on nothing but its deals, so neither the other
    pairings nor the number of `workers` change a game. None is a worker for each core.
    With `values` the luck is measured.
    """
    at_once, schedule = _may_play_at_once(pairings, workers), Schedule(pairings, rules, seed)
    with ExitStack() as stack:
        recorder = None if record is None else stack.enter_context(recording(record, schedule))
        bar = MatchProgress(schedule.games)
        if progress:
            stack.enter_context(bar.display())
        threads = max(workers or cores(), _rounds_to_keep_busy(schedule))
        pool = stack.enter_context(WorkerPool(threads))
        play = functools.partial(_play_round, values, recorder, bar)

        def settle(played: Round) -> Round:
            if recorder is not None:
                recorder.settle(played.plan)
            return played

        numbers = range(len(pairings))
        plans = itertools.chain.from_iterable(map(schedule.rounds_of, numbers))
        rounds = map(settle, pool.in_order(play, plans, at_once))
        yield [itertools.islice(rounds, len(schedule.first_deals(number))) for number in numbers]


def _rounds_to_keep_busy(schedule: Schedule) -> int:
    """A text policy is to move in one game of `players`, and its threads only wait."""
    calls = max(player.concurrency for table in schedule.players for player in table)
    return min(-(-calls * schedule.rules.players // GAMES_PER_TEXT_ROUND), MAX_WORKERS)


def _may_play_at_once(pairings: Sequence[Pairing], workers: int | None) -> bool:
    unsafe = [
        policy for pairing in pairings for policy in pairing.policies if not policy.thread_safe
    ]
    if workers is not None and whole_number("workers", workers, 1, MAX_WORKERS) > 1 and unsafe:
        warnings.warn(
            f'policy "{unsafe[0].name}" plays one batch at a time, however many workers there are. '
            "If it keeps nothing between calls, set thread_safe = True on it.",
            stacklevel=6,
        )
    return not unsafe


def _play_round(
    values: ValueFunction | None, recorder: Recorder | None, bar: MatchProgress, plan: RoundPlan
) -> Round:
    log = ActionLog(plan) if recorder is None else recorder.action_log(plan)
    plan, play = log.plan, RoundPlay(log)
    resumed = int(log.point.finished[list(log.lines)].sum())

    def after_step() -> None:
        if recorder is not None or values is not None:
            log.add_step(play.batch, play.rng)
        if recorder is not None:
            recorder.save_if_due()
        check_stopped()

    with bar.playing(play.batch):
        play.catch_up(after_step)
        play.finish(after_step)
        log.end()
        luck = None
        if values is not None:
            played = log.games(log.point.steps)
            # The odds of a player that has changed are not those of its earlier asks.
            trusted = np.where(np.isin(play.places, log.changed_places), BLACK_BOX, play.lineups)
            luck = luck_of_play(played, values, play.members, trusted)
            if plan.fresh_deals:  # otherwise it cancels over the deal's games
                luck += luck_of_deals(played, values)
    return Round(plan, play.batch, play.places, luck, log.point.text_asks, resumed)
