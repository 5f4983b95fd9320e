"""How the policies at the tables of a batch take their turns."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gofish_env.batch import GameBatch
from gofish_env.engine import loops, seating
from gofish_env.kernel_api import CompiledPolicy, Turns
from gofish_env.policy import Policy, RecurrentPolicy, SeatStates, asks_shown
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import IllegalAction
from gofish_env.views import Views

LEARNER = seating.LEARNER


def play_turns(
    batch: GameBatch,
    games: Array,
    lineups: Array,
    policies: Sequence[Policy],
    rng: np.random.Generator,
    *,
    states: dict[int, SeatStates] | None = None,
    movers: Array | None = None,
    after_step: Callable[[], None] | None = None,
    once: bool = False,
) -> Array:
    """Play `games`, an ask in each and step after step, until each is over or waits on a LEARNER.

    `lineups[game, seat]` is an index into `policies`, or LEARNER. The batch must not autoreset.
    Returns rewards[game, seat], summed, for the whole batch. With `once` it stops after one step.

    A caller that will come back to these games keeps `states`, which is empty at first, for its
    recurrent policies. If it knows each slot's `next_mover` it gives `movers`, which are kept true.
    """
    store, reward = batch._store, batch._reward
    earned = np.zeros((len(batch), batch.rules.players), np.float32)
    states = {} if states is None else states
    add_states(states, policies, batch)
    if movers is None:
        movers = np.empty(len(batch), np.int8)
        loops.write_next_movers(store.states, games, movers)
    while True:
        games, starts = seating.group_by_policy(movers, games, lineups, len(policies))
        if len(games) == 0:
            return earned
        hands_before = None if reward.function is None else store.hands(games)
        for number, (start, stop) in enumerate(itertools.pairwise(starts)):
            if start == stop:
                continue
            policy, some = policies[number], games[start:stop]
            if isinstance(policy, CompiledPolicy) and policy.plays_in_place:
                store.make_room_for_step()
                turns = Turns(store, some, reward.code, earned, movers, batch._threads)
                policy.play_in_place(turns, rng)
            else:
                actions = choose_asks(policy, states.get(number), batch, some, rng)
                paid, movers[some] = batch._ask(some, actions, autoreset=False)
                seating.add_rows(earned, some, paid)
        if hands_before is not None:
            seating.add_rows(earned, games, reward.pay(store, games, hands_before))
        if after_step is not None:
            after_step()
        if once:
            return earned


def add_states(states: dict[int, SeatStates], policies: Sequence[Policy], batch: GameBatch) -> None:
    """Give each recurrent policy that lacks them its states, under its index."""
    for number, policy in enumerate(policies):
        if isinstance(policy, RecurrentPolicy) and number not in states:
            states[number] = SeatStates(policy, len(batch), batch.rules.players)


def choose_asks(
    policy: Policy,
    states: SeatStates | None,
    batch: GameBatch,
    games: Array,
    rng: np.random.Generator,
) -> Array:
    """The policy's legal actions for the movers of `games`. They are not played."""
    views = batch._views(games, batch._seats(None, len(games)), asks_shown(policy))
    return check_asks(policy, act_on(policy, states, games, views, rng), batch, games)


def act_on(
    policy: Policy, states: SeatStates | None, games: Array, views: Views, rng: np.random.Generator
) -> Any:
    """The policy's actions, unchecked, for the movers of `games`, whose `views` these are."""
    return policy.act_batch(views, rng) if states is None else states.act(games, views, rng)


def check_asks(policy: Policy, chosen: ArrayLike, batch: GameBatch, games: Array) -> Array:
    """What the policy has `chosen` in `games`, if it is all legal."""
    try:
        actions = batch._check_in_space(chosen, len(games))
        batch._require_legal(games, actions)
    except IllegalAction as error:
        raise IllegalAction(f'policy "{policy.name}" broke the rules: {error}') from None
    return actions
