"""Sorts the games of a batch by which policy is to move."""

from __future__ import annotations

import numpy as np

from gofish_env.arrays import Array
from gofish_env.engine.jit import kernel
from gofish_env.engine.state import PLAYING

LEARNER = -1


@kernel
def sort_by_policy(
    states: Array, games: Array, lineups: Array, movers: Array, starts: Array, ordered: Array
) -> None:
    """A counting sort, which leaves policy p's games at `ordered[starts[p] : starts[p + 1]]`."""
    for row in range(len(games)):
        public = states[games[row]].public
        movers[row] = lineups[games[row], public.mover] if public.status == PLAYING else LEARNER
        if movers[row] != LEARNER:
            starts[movers[row]] += 1
    for policy in range(1, len(starts)):
        starts[policy] += starts[policy - 1]
    for row in range(len(games) - 1, -1, -1):
        if movers[row] != LEARNER:
            starts[movers[row]] -= 1
            ordered[starts[movers[row]]] = games[row]


def group_by_policy(
    states: Array, games: Array, lineups: Array, policies: int
) -> tuple[Array, list[int]]:
    """The games that wait on a policy, grouped by policy, and the edges of the groups."""
    movers, ordered = np.empty_like(games), np.empty_like(games)
    starts = np.zeros(policies + 1, np.int64)
    sort_by_policy(states, games, lineups, movers, starts, ordered)
    return ordered[: starts[-1]], starts.tolist()


@kernel
def add_rows(totals: Array, games: Array, rows: Array) -> None:
    for row in range(len(games)):
        for seat in range(rows.shape[1]):
            totals[games[row], seat] += rows[row, seat]
