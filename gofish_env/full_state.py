"""Every hand and the public state as one vector, for a centralised critic."""

import functools

import numpy as np

from gofish_env.engine.store import Store
from gofish_env.observations import Encoding, Field, lay_out
from gofish_env.rules import Rules
from gofish_env.utils.arrays import Array
from gofish_env.views import Views


@functools.lru_cache(maxsize=32)
def _memory(rules: Rules) -> Encoding:
    return Encoding(rules, "memory")


def state_layout(rules: Rules) -> dict[str, Field]:
    public = {name: field.shape for name, field in _memory(rules).layout.items() if name != "hand"}
    return lay_out({"hands": (rules.players, rules.ranks), **public, "mover": (rules.players,)})


def full_states(store: Store) -> Array:
    """[game, value]"""
    rules, games = store.rules, np.arange(len(store.states), dtype=np.int64)
    of_seat_0 = Views(rules, *store.views(games, np.zeros_like(games), asks=0), whole_log=False)
    public = _memory(rules).encode(of_seat_0)[:, rules.ranks :]  # all but its hand
    hands = store.hands(games).reshape(len(games), -1) / rules.suits
    mover = store.states["public"]["mover"][:, np.newaxis] == np.arange(rules.players)
    return np.hstack([hands, public, mover], dtype=np.float32)
