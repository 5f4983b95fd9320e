"""A policy in the learner's seat, for whole episodes."""

from __future__ import annotations

from typing import Any

import numpy as np

from gofish_env.engine.state import ASK, EVENT, UNKNOWN
from gofish_env.envs.single_seat_batch import SingleSeatBatch
from gofish_env.policy import ObservationPolicy, Policy, RecurrentPolicy, asks_shown
from gofish_env.seat_states import act_with_state, initial_state
from gofish_env.turns import check_asks
from gofish_env.utils.arrays import Array
from gofish_env.views import Views


def play_episodes(
    policy: Policy, seat_batch: SingleSeatBatch, rng: np.random.Generator, observed_only: bool
) -> None:
    """Play each slot from its reset to its end. A state lasts through a series."""
    batch, actions = seat_batch.batch, np.zeros(len(seat_batch.all), np.int64)
    is_recurrent = isinstance(policy, RecurrentPolicy)
    state = initial_state(policy, len(actions)) if is_recurrent else np.zeros(len(actions))

    def choose(games: Array) -> Any:
        if observed_only:
            views = observed_views(seat_batch, games, asks_shown(policy) or 0)
        else:
            views = batch._views(games, seat_batch.seats[games], asks_shown(policy))
        if not isinstance(policy, RecurrentPolicy):
            return policy.act_batch(views, rng)
        chosen, state[games] = act_with_state(policy, views, state[games], rng)
        return chosen

    def feed(policy: ObservationPolicy, games: Array) -> Any:
        chosen = []
        for start in range(0, len(games), policy.rows_at_once):
            some = games[start : start + policy.rows_at_once]
            own, state[some] = policy.act_on_observations(
                *seat_batch.observe(some), state[some], rng
            )
            chosen.append(own)
        return np.concatenate(chosen)

    is_fed = isinstance(policy, ObservationPolicy) and policy.encoding == seat_batch.encoding
    while not seat_batch.over.all():
        to_move = seat_batch.to_move
        if len(
            games := np.flatnonzero(
                ~seat_batch.over if is_fed or policy.needs_every_ask else to_move
            )
        ):
            chosen = feed(policy, games) if is_fed else choose(games)
            if to_move[games].all():
                actions[games] = check_asks(policy, chosen, batch, games)
            else:
                actions[games] = batch._check_in_space(chosen, len(games))
                check_asks(policy, actions[to_move], batch, np.flatnonzero(to_move))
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
