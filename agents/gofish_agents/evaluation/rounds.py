"""Plays the games of matches, a round at a time, on one thread or several."""

import functools
import itertools
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np

from gofish_agents.evaluation.progress_bar import MatchProgress
from gofish_agents.evaluation.recorder import Recorder
from gofish_agents.evaluation.round_play import ActionLog, Round
from gofish_agents.evaluation.schedule import GAMES_PER_TEXT_ROUND, Pairing, RoundPlan, Schedule
from gofish_agents.values.luck import BLACK_BOX, luck_of_deals, luck_of_play
from gofish_agents.values.value_functions import ValueFunction, values_to_adjust
from gofish_agents.worker_pool import WorkerPool, check_stopped, cores
from gofish_env import Rules
from gofish_env.utils.checks import whole_number
from gofish_env.utils.files import require_writable

MAX_WORKERS = 256


@contextmanager
def play_pairings(
    pairings: Sequence[Pairing],
    rules: Rules,
    seed: int,
    recorder: Recorder | None = None,
    *,
    workers: int | None = 1,
    progress: bool = False,
    adjust: bool | ValueFunction = False,
) -> Iterator[list[Iterator[Round]]]:
    """The rounds of each pairing, which must be read in order and to the end.

    The deals depend on the seed alone, and a round on nothing but its deals, so neither the other
    pairings nor the number of `workers` change a game. None is a worker for each core.
    `adjust` is as in `evaluate`.
    """
    values, at_once = values_to_adjust(adjust), _may_play_at_once(pairings, workers)
    if recorder is not None:  # before a slow policy plays the fixed positions
        require_writable(recorder.path)
    schedule = Schedule(pairings, rules, seed)
    with ExitStack() as stack:
        if recorder is not None:
            stack.enter_context(recorder.recording(schedule))
        bar = MatchProgress(schedule.games)
        if progress:
            stack.enter_context(bar.display())
        threads = max(workers or cores(), _rounds_to_keep_busy(schedule))
        pool = stack.enter_context(WorkerPool(threads))
        play = functools.partial(_play_round, values, recorder, bar)
        numbers = range(len(pairings))
        plans = itertools.chain.from_iterable(map(schedule.rounds_of, numbers))
        rounds = pool.in_order(play, plans, at_once)
        if recorder is not None:
            rounds = map(recorder.settle, rounds)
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
    played = Round(log)

    def after_step() -> None:
        if recorder is not None or values is not None:
            log.add_step(played.batch, played.rng)
        if recorder is not None:
            recorder.save_if_due()
        check_stopped()

    with bar.playing(played.batch):
        played.play(after_step)
        if values is not None:
            games = log.games(log.point.steps)
            # The odds of a player that has changed are not those of its earlier asks.
            known = np.where(np.isin(played.places, log.changed_places), BLACK_BOX, played.lineups)
            played.luck = luck_of_play(games, values, played.members, known)
            if log.plan.fresh_deals:  # otherwise it cancels over the deal's games
                played.luck += luck_of_deals(games, values)
    return played
