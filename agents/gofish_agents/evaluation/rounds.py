"""Plays the games of matches, a round at a time, on one thread or several."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from gofish_agents.evaluation.action_log import ActionLog
from gofish_agents.evaluation.progress_bar import MatchProgress
from gofish_agents.evaluation.recorder import Recorder
from gofish_agents.evaluation.schedule import Pairing, RoundPlan
from gofish_agents.text_policy import Tally, TextPolicy, tallying
from gofish_agents.values.luck import luck_of_play
from gofish_agents.values.value_functions import ValueFunction
from gofish_agents.worker_pool import CORES, WorkerPool, check_stopped
from gofish_env import GameBatch, Policy, Rules
from gofish_env.kernel_api import batch_from_decks
from gofish_env.seat_states import SeatStates
from gofish_env.turns import add_states, play_turns
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal, whole_number
from gofish_env.utils.seeding import derive_rng

MAX_WORKERS = 256
# Fixed, since the policies' random numbers follow them: a change changes every seeded result.
_GAMES_PER_ROUND = 2048
# A text policy gains nothing from a large batch, whose games would all finish at the very end.
_GAMES_PER_TEXT_ROUND = 32


class Round(NamedTuple):
    """Finished games: each deal once for each seat. `luck` is [game, seat], if it was measured."""

    plan: RoundPlan
    batch: GameBatch
    lineups: Array
    luck: Array | None
    tally: Tally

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
    keep_log: bool = False,
    workers: int | None = 1,
    progress: bool = False,
    values: ValueFunction | None = None,
    record: str | Path | None = None,
    resume: bool = False,
) -> Iterator[list[Iterator[Round]]]:
    """The rounds of each pairing, which must be read in order and to the end.

    The deals depend on the seed alone, and a round on nothing but its deals, so neither the other
    pairings nor the number of `workers` change a game. None is a worker for each core.
    With `values` the luck is measured.
    """
    if resume and record is None:
        raise Refusal("say which match to resume, with --record.")
    at_once = _may_play_at_once(pairings, workers)
    starts = [_first_deals(pairing, rules.players) for pairing in pairings]

    def plans() -> Iterator[RoundPlan]:
        for number, (pairing, firsts) in enumerate(zip(pairings, starts, strict=True)):
            for first in firsts:
                deals = range(first, min(first + firsts.step, firsts.stop))
                yield RoundPlan(number, pairing, deals, rules, seed)

    recorder = (
        None if record is None else Recorder(record, pairings, rules, seed).open(plans(), resume)
    )
    bar = MatchProgress(rules.players * sum(firsts.stop for firsts in starts), shown=progress)

    def play(plan: RoundPlan) -> Round:
        return _play_round(plan, keep_log, values, recorder, bar)

    def settle(played: Round) -> Round:
        if recorder is not None:
            recorder.settle(played.plan)
        return played

    threads = max(workers or CORES, _rounds_to_keep_busy(pairings, rules.players))
    with recorder or nullcontext(), bar, WorkerPool(threads) as pool:
        rounds = map(settle, pool.in_order(play, plans(), at_once))
        yield [itertools.islice(rounds, len(firsts)) for firsts in starts]


def _text_policies(*pairings: Pairing) -> list[TextPolicy]:
    policies = (policy for pairing in pairings for policy in pairing.policies)
    return [policy for policy in policies if isinstance(policy, TextPolicy)]


def _first_deals(pairing: Pairing, players: int) -> range:
    games = _GAMES_PER_TEXT_ROUND if _text_policies(pairing) else _GAMES_PER_ROUND
    return range(0, pairing.deals(players), games // players)


def _rounds_to_keep_busy(pairings: Sequence[Pairing], players: int) -> int:
    """A text policy is to move in one game of `players`, and its threads only wait."""
    calls = max((policy.concurrency for policy in _text_policies(*pairings)), default=0)
    return min(-(-calls * players // _GAMES_PER_TEXT_ROUND), MAX_WORKERS)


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
    plan: RoundPlan,
    keep_log: bool,
    values: ValueFunction | None,
    recorder: Recorder | None,
    bar: MatchProgress,
) -> Round:
    policies, lineups = plan.pairing.policies, plan.lineups()
    keep_log = keep_log or any(policy.needs_log for policy in policies)
    batch = batch_from_decks(plan.rules, plan.decks(), keep_log)
    rng = derive_rng(plan.seed, "arena policies", plan.deals.start)
    action_log = ActionLog(plan) if recorder is None else recorder.action_log(plan)
    tally, states = dict(action_log.mark.tally), dict[int, SeatStates]()
    add_states(states, policies, batch)

    def after_step() -> None:
        if recorder is not None or values is not None:
            action_log.add_step(batch, rng, tally)
        if recorder is not None:
            recorder.save_if_due()
        check_stopped()

    with bar.playing(batch), tallying(tally):
        games = action_log.catch_up(batch, states, rng, after_step)
        play_turns(batch, games, lineups, policies, rng, states=states, after_step=after_step)
        action_log.end()
        luck = None
        if values is not None:
            # The luck of the deal is left in, since it cancels over the deal's games.
            luck = luck_of_play(action_log.games(action_log.mark.steps), values, policies, lineups)
    return Round(plan, batch, lineups, luck, tally)


def play_rounds(
    policy: Policy, against: Policy, rules: Rules, games: int, seed: int, keep_log: bool = False
) -> Iterator[Round]:
    """The rounds of one pairing, on one thread."""
    with play_pairings([Pairing(policy, against, games)], rules, seed, keep_log=keep_log) as each:
        yield from each[0]
