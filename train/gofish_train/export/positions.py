"""Positions from played games, to compare encodings and networks on."""

from __future__ import annotations

import functools

import numpy as np

from gofish_env import Encoding, GameBatch, Refusal, Rules, Views, sample_actions

_GAMES, _ASKS, _ASKS_BETWEEN = 8, 128, 4


@functools.lru_cache(maxsize=4)
def played_positions(rules: Rules) -> Views:
    """The movers' views in games of random asks, from the deal to the end. Always the same."""
    batch, rng = GameBatch(rules, _GAMES, seed=0, keep_log=True), np.random.default_rng(0)
    positions = []
    for ask in range(_ASKS):
        views = batch.views()
        if ask % _ASKS_BETWEEN == 0:
            positions.append(views)
        batch.step(sample_actions(views.action_mask, rng))
    return Views.stack(positions)


def require_encoding(given: Encoding, own: Encoding, owner: str) -> None:
    """Refuse unless `given` observes as `own` does. The other rules may differ, for a transfer."""
    if (given.rules.players, given.rules.ranks) != (own.rules.players, own.rules.ranks):
        raise Refusal(f"{owner} has the rules ({own.rules}), not ({given.rules}).")
    if given != own:  # a function may still have a twin, as in a worker
        views = played_positions(given.rules)
        if not np.array_equal(given.encode(views), own.encode(views)):
            raise Refusal(f"{owner} observes by {own!r}, not by {given!r}.")
