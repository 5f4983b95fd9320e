"""What the bots must weigh only under a house rule: asks that may be bluffs, and an early end."""

from __future__ import annotations

from gofish_env.engine.jit import kernel
from gofish_env.engine.state import Struct
from gofish_env.utils.arrays import Array


@kernel
def claims(public: Struct, seat: int, rank: int) -> bool:
    """Whether the latest ask for `rank` was the seat's, and is neither proof nor disproved."""
    age = public.ask_age[seat, rank]
    if public.must_hold or age == 0 or public.could[seat, rank] == 0:
        return False
    asked_since = 0
    for other in range(public.players):
        asked_since += 0 < public.ask_age[other, rank] < age
    return asked_since == 0


@kernel
def seems_to_hold(public: Struct, seat: int, rank: int) -> bool:
    """Whether a table that believes every ask thinks that the seat holds `rank`."""
    return bool(public.known[seat, rank] > 0 or claims(public, seat, rank))


@kernel
def first_out_result(public: Struct, hand: Array, target: int, rank: int) -> int:
    """If the smallest hit would empty a hand: 1 if the mover then wins, -1 if it loses. Else 0."""
    mover, passed = public.mover, max(public.known[target, rank], 1)
    makes_book = hand[rank] + passed == public.suits
    mover_out = makes_book and hand[rank] == public.hand_sizes[mover]
    if not mover_out and passed != public.hand_sizes[target]:
        return 0
    most = 0
    for other in range(public.players):
        if other != mover:
            most = max(most, public.books[other])
    lead = public.books[mover] + makes_book - most
    return int(lead > 0) - int(lead < 0)
