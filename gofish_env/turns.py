"""How the policies at the tables of a batch take their turns."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from gofish_env.arrays import Array
from gofish_env.batch import GameBatch
from gofish_env.checks import IllegalAction
from gofish_env.compiled import CompiledPolicy, Turns
from gofish_env.engine import seating
from gofish_env.policy import Policy, RecurrentPolicy
from gofish_env.seat_states import SeatStates

LEARNER = seating.LEARNER


def play_turns(
    batch: GameBatch,
    games: Array,
    lineups: Array,
    policies: Sequence[Policy],
    rng: np.random.Generator,
    states: dict[int, SeatStates] | None = None,
) -> Array:
    """Play `games`, round after round, until each is over or waits on a LEARNER.

    `lineups[game, seat]` is an index into `policies`, or LEARNER. The batch must not autoreset.
    A caller that will come back to these games keeps `states`, which is empty at first, for its
    recurrent policies. Returns rewards[game, seat], summed, for the whole batch.
    """
    store, reward = batch._store, batch._reward
    earned = np.zeros((len(batch), batch.rules.players), np.float32)
    states = {} if states is None else states
    add_states(states, policies, batch)
    while True:
        games, starts = seating.group_by_policy(store.states, games, lineups, len(policies))
        if len(games) == 0:
            return earned
        hands_before = None if reward.function is None else store.hands(games)
        for number, (start, stop) in enumerate(itertools.pairwise(starts)):
            if start < stop:
                waiting = games[start:stop]
                _take_turns(policies[number], states.get(number), batch, waiting, earned, rng)
        if hands_before is not None:
            seating.add_rows(earned, games, reward.pay(store, games, hands_before))


def add_states(states: dict[int, SeatStates], policies: Sequence[Policy], batch: GameBatch) -> None:
    """Give each recurrent policy that lacks them its states, under its index."""
    for number, policy in enumerate(policies):
        if isinstance(policy, RecurrentPolicy) and number not in states:
            states[number] = SeatStates(policy, len(batch), batch.rules.players)


def _take_turns(
    policy: Policy,
    states: SeatStates | None,
    batch: GameBatch,
    games: Array,
    earned: Array,
    rng: np.random.Generator,
) -> None:
    """Play the policy's ask in each of `games`, and add what a built-in reward pays to `earned`."""
    store = batch._store
    if isinstance(policy, CompiledPolicy) and policy.plays_in_place:
        store.make_room_for_step()
        policy.play_in_place(Turns(store, games, batch._reward.code, earned, batch._threads), rng)
        return
    actions = choose_asks(policy, states, batch, games, rng)
    seating.add_rows(earned, games, batch._ask(games, actions, autoreset=False)[0])


def choose_asks(
    policy: Policy,
    states: SeatStates | None,
    batch: GameBatch,
    games: Array,
    rng: np.random.Generator,
) -> Array:
    """The policy's ask in each of `games`, from the mover's view, checked."""
    asks = policy.asks_read if policy.needs_log else 0
    views = batch._views(games, batch._seats(None, len(games)), asks)
    chosen = policy.act_batch(views, rng) if states is None else states.act(games, views, rng)
    try:
        actions = batch._check_in_space(chosen, len(games))
        batch._require_legal(games, actions)
    except IllegalAction as error:
        raise IllegalAction(f'policy "{policy.name}" broke the rules: {error}') from None
    return actions
