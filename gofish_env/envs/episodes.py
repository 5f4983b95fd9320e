"""A policy in the learner's seat, for whole episodes."""

from __future__ import annotations

import numpy as np

from gofish_env.engine.state import ASK, EVENT, UNKNOWN
from gofish_env.envs.single_seat_batch import SingleSeatBatch
from gofish_env.policy import Policy, RecurrentPolicy, asks_shown
from gofish_env.seat_states import act_with_state, initial_state
from gofish_env.turns import check_asks
from gofish_env.utils.arrays import Array
from gofish_env.views import Views


def play_episodes(
    policy: Policy, seat_batch: SingleSeatBatch, rng: np.random.Generator, observed_only: bool
) -> None:
    """Play each slot from its reset to its end. A state lasts through a series."""
    batch, actions = seat_batch.batch, np.zeros(len(seat_batch.all), np.int64)
    state = initial_state(policy, len(actions)) if isinstance(policy, RecurrentPolicy) else actions
    while not seat_batch.over.all():
        if not len(games := np.flatnonzero(~seat_batch.over & ~seat_batch.unplayed)):
            seat_batch.step(actions)
            continue
        if observed_only:
            views = observed_views(seat_batch, games, asks_shown(policy) or 0)
        else:
            views = batch._views(games, seat_batch.seats[games], asks_shown(policy))
        if isinstance(policy, RecurrentPolicy):
            chosen, state[games] = act_with_state(policy, views, state[games], rng)
        else:
            chosen = policy.act_batch(views, rng)
        actions[games] = check_asks(policy, chosen, batch, games)
        seat_batch.step(actions)


def observed_views(seat_batch: SingleSeatBatch, games: Array, asks_read: int) -> Views:
    """The learner's views, with all erased that its built-in observation does not tell.

    If that has any asks, there is room for `asks_read`, and the rest of it is blank.
    """
    encoding, seats = seat_batch.encoding, seat_batch.seats[games]
    shown = encoding.asks_read or 0
    states, asks = seat_batch.batch._store.views(games, seats, shown)
    if encoding.name == "since_last":
        own = (asks["kind"] == ASK) & (asks["seat"] == seats[:, np.newaxis])
        asks[own[:, ::-1].cumsum(axis=1)[:, ::-1] > own] = 0
    logs = np.zeros((len(games), max(shown, asks_read) if shown else 0), EVENT)
    logs[:, :shown] = asks
    # The places of the blanks would tell how many asks there have been.
    logs = np.take_along_axis(logs, np.argsort(logs["kind"] != ASK, 1, "stable"), axis=1)
    public = states["public"]
    public["asks"] = public["events"] = (logs["kind"] == ASK).sum(axis=1)
    if "known" not in encoding.layout:
        public["known"], public["could"], public["ask_age"] = UNKNOWN, 0, 0
    return Views(seat_batch.rules, states, logs, whole_log=False)
