"""How the policies at the tables of a batch take their turns."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gofish_env.arrays import Array
from gofish_env.batch import GameBatch
from gofish_env.checks import IllegalAction
from gofish_env.compiled import CompiledPolicy, Turns
from gofish_env.engine import seating
from gofish_env.policy import Policy

LEARNER = seating.LEARNER


def play_turns(
    batch: GameBatch,
    games: Array,
    lineups: Array,
    policies: Sequence[Policy],
    rng: np.random.Generator,
) -> Array:
    """Play `games`, round after round, until each is over or waits on a LEARNER.

    `lineups[game, seat]` is an index into `policies`, or LEARNER. The batch must not autoreset.
    Returns rewards[game, seat], summed, for the whole batch.
    """
    earned = np.zeros((len(batch), batch.rules.players), np.float32)
    while True:
        games, starts = seating.group_by_policy(batch._store.states, games, lineups, len(policies))
        if len(games) == 0:
            return earned
        for policy, start, stop in zip(policies, starts, starts[1:], strict=False):
            if start < stop:
                _take_turns(policy, batch, games[start:stop], earned, rng)


def _take_turns(
    policy: Policy, batch: GameBatch, games: Array, earned: Array, rng: np.random.Generator
) -> None:
    """Play the policy's ask in each of `games`, and add what it pays to `earned`."""
    if isinstance(policy, CompiledPolicy) and policy.plays_in_place:
        batch._store.make_room_for_step()
        policy.play_in_place(Turns(batch._store, games, batch._reward, earned, batch._threads), rng)
        return
    asks = policy.asks_read if policy.needs_log else 0
    chosen = policy.act_batch(batch._views(games, batch._seats(None, len(games)), asks), rng)
    try:
        actions = batch._check_in_space(chosen, len(games))
        batch._require_legal(games, actions)
    except IllegalAction as error:
        raise IllegalAction(f'policy "{policy.name}" broke the rules: {error}') from None
    seating.add_rows(earned, games, batch._step(games, actions)[0])
