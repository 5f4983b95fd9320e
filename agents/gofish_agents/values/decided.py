"""What the books already decide about each seat's win share, however the seats play on."""

import numpy as np

from gofish_env import Rules
from gofish_env.engine.jit import kernel
from gofish_env.engine.play import NEVER, has_refills
from gofish_env.engine.rewards import win_share
from gofish_env.engine.state import GAME, PLAYING, Struct
from gofish_env.utils.arrays import Array


def share_bounds(rules: Rules, states: Array) -> tuple[Array, Array]:
    """[game, seat]: the least and the most that it can win. They are equal once that is decided."""
    least, most = np.ones((len(states), rules.players)), np.zeros((len(states), rules.players))
    _write_bounds(states, np.empty(1, GAME), least, most)
    return least, most


def keep_within(chances: Array, least: Array, most: Array) -> Array:
    """Clip rows that sum to 1. The seats that have room make up the difference."""
    clipped = chances.clip(least, most)
    missing = 1 - clipped.sum(axis=1, keepdims=True)
    room = np.where(missing > 0, most - clipped, clipped - least)
    total = room.sum(axis=1, keepdims=True)
    return (clipped + missing * room / np.where(total > 0, total, 1)).clip(least, most)


@kernel
def _write_bounds(states: Array, scratch: Array, least: Array, most: Array) -> None:
    """A seat's best and worst endings are among those in which one seat takes all that it can."""
    for row in range(len(states)):
        for taker in range(states[row].public.players):
            scratch[0] = states[row]
            ending = scratch[0].public
            if ending.status == PLAYING:
                _give_books(ending, taker)
            for seat in range(ending.players):
                share = win_share(ending, seat)
                least[row, seat] = min(least[row, seat], share)
                most[row, seat] = max(most[row, seat], share)


@kernel
def _give_books(public: Struct, taker: int) -> None:
    left, holders, rival = public.ranks - public.books_down, 0, 0
    for seat in range(public.players):
        if public.hand_sizes[seat] > 0:
            holders += 1
            rival = rival if seat == public.mover else seat
    if holders == 2 and public.pond_size == 0:
        # Both hold every open rank, so each ask makes a book, and no choice matters.
        asks = min(left, public.max_asks - public.asks)
        rivals_asks = asks // 2 if public.go_again == NEVER else 0
        public.books[public.mover] += asks - rivals_asks
        public.books[rival] += rivals_asks
    elif public.hand_sizes[taker] > 0 or (public.pond_size > 0 and has_refills(public)):
        public.books[taker] += left
