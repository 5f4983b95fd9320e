"""A policy in the learner's seat, for whole episodes."""

from typing import Any, cast

import numpy as np

from gofish_env.engine.state import ASK, UNKNOWN
from gofish_env.envs.single_seat_batch import SingleSeatBatch
from gofish_env.observations import Encoding
from gofish_env.policy import (
    ObservationPolicy,
    Policy,
    RecurrentPolicy,
    asks_shown,
    checked_answer,
    initial_state,
)
from gofish_env.turns import check_asks
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import IllegalAction, integer_array
from gofish_env.views import Views


def play_episodes(
    policy: Policy, seat_batch: SingleSeatBatch, rng: np.random.Generator, observed_only: bool
) -> Array:
    """Play each slot from its reset to its end. A state lasts through a series.

    Returns how many asks the policy made, and how many of them the environment replaced.
    """
    batch, actions = seat_batch.batch, np.zeros(len(seat_batch.all), np.int64)
    state = initial_state(policy, len(actions)) if isinstance(policy, RecurrentPolicy) else None
    fed = _fed_directly(policy, seat_batch.encoding)

    def answer(games: Array, before: Array | None) -> Any:
        if fed:
            return fed.act_on_observations(*seat_batch.observe(games), before, rng)
        if observed_only:
            views = observed_views(seat_batch, games)
        else:
            views = batch._views(games, seat_batch.seats[games], asks_shown(policy))
        if before is None:
            return policy.act_batch(views, rng)
        return cast(RecurrentPolicy, policy).act_with_state(views, before, rng)

    at_once, counts = fed.rows_at_once if fed else len(actions), np.zeros(2, np.int64)
    what, choices = f'the actions of policy "{policy.name}"', batch.rules.num_actions
    while not seat_batch.over.all():
        movers = np.flatnonzero(seat_batch.to_move)
        games = np.flatnonzero(~seat_batch.over) if fed or policy.needs_every_ask else movers
        for start in range(0, len(games), at_once):
            some = games[start : start + at_once]
            if state is None:
                chosen = answer(some, None)
            else:
                before = state[some]
                chosen, state[some] = checked_answer(policy, answer(some, before), before)
            actions[some] = integer_array(what, chosen, some.shape, choices, IllegalAction)
        if not isinstance(policy, ObservationPolicy) or policy.masked:
            check_asks(policy, actions[movers], batch, movers)
        seat_batch.step(actions)
        counts += len(movers), len(seat_batch.replaced)
    return counts


def _fed_directly(policy: Policy, encoding: Encoding) -> ObservationPolicy | None:
    """One that masks and has no state plays alike from views, and need not be called to wait."""
    if isinstance(policy, ObservationPolicy) and policy.encoding_at(encoding.rules) == encoding:
        return policy if isinstance(policy, RecurrentPolicy) or not policy.masked else None
    return None


def observed_views(seat_batch: SingleSeatBatch, games: Array) -> Views:
    """The learner's views, less all that its built-in observation does not tell.

    To read what was erased raises `NotCarried`.
    """
    encoding, seats = seat_batch.encoding, seat_batch.seats[games]
    states, logs = seat_batch.batch._store.views(games, seats, encoding.asks_read or 0)
    if encoding.name == "since_last":
        own = (logs["kind"] == ASK) & (logs["seat"] == seats[:, np.newaxis])
        logs[own[:, ::-1].cumsum(axis=1)[:, ::-1] > own] = 0
    # The places of the blanks would tell how many asks there have been.
    logs = np.take_along_axis(logs, np.argsort(logs["kind"] != ASK, 1, "stable"), axis=1)
    public = states["public"]
    public["asks"], public["events"] = UNKNOWN, (logs["kind"] == ASK).sum(axis=1)
    if "known" not in encoding.layout:
        public["known"], public["could"], public["ask_age"] = UNKNOWN, 0, 0
    return Views(seat_batch.rules, states, logs, whole_log=False)
