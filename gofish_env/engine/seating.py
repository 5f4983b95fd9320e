"""Sorts the games of a batch by which policy is to move."""

import numpy as np

from gofish_env.engine.jit import kernel
from gofish_env.utils.arrays import Array

LEARNER = -1


@kernel
def sort_by_policy(
    movers: Array, games: Array, lineups: Array, waits_on: Array, starts: Array, ordered: Array
) -> None:
    """A counting sort, which leaves policy p's games at `ordered[starts[p] : starts[p + 1]]`.

    The games that wait on no policy go last, as if on one more: that leaves nothing to branch on.
    """
    no_policy = len(starts) - 1
    for row in range(len(games)):
        mover = movers[games[row]]
        policy = lineups[games[row], max(mover, 0)]
        waits_on[row] = no_policy if (mover < 0) | (policy == LEARNER) else policy
        starts[waits_on[row]] += 1
    for policy in range(1, len(starts)):
        starts[policy] += starts[policy - 1]
    for row in range(len(games) - 1, -1, -1):
        starts[waits_on[row]] -= 1
        ordered[starts[waits_on[row]]] = games[row]


def group_by_policy(
    movers: Array, games: Array, lineups: Array, policies: int
) -> tuple[Array, list[int]]:
    """The games that wait on a policy, grouped by policy, and the edges of the groups."""
    waits_on, ordered = np.empty_like(games), np.empty_like(games)
    starts = np.zeros(policies + 1, np.int64)
    sort_by_policy(movers, games, lineups, waits_on, starts, ordered)
    edges: list[int] = starts.tolist()
    return ordered[: edges[-1]], edges


@kernel
def add_own(totals: Array, games: Array, seats: Array, rows: Array) -> None:
    """Add to each game's total the entry of its own seat. `rows` has one for each of `games`."""
    for row in range(len(games)):
        totals[games[row]] += rows[row, seats[games[row]]]


@kernel
def add_rows(totals: Array, games: Array, rows: Array) -> None:
    for row in range(len(games)):
        for seat in range(rows.shape[1]):
            totals[games[row], seat] += rows[row, seat]
