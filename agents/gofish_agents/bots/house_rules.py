"""What the bots must weigh only under a house rule: bluffs, an early end, and sitting out."""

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
def smallest_hit(public: Struct, hand: Array, target: int, rank: int) -> tuple[bool, bool, bool]:
    """Whether it would make a book, empty the mover's hand, and empty the target's."""
    passed = max(public.known[target, rank], 1)
    makes_book = hand[rank] + passed == public.suits
    mover_out = makes_book and hand[rank] == public.hand_sizes[public.mover]
    return makes_book, mover_out, passed == public.hand_sizes[target]


@kernel
def sitting_out_result(public: Struct, hand: Array, target: int, rank: int) -> float:
    """The share of the pond that the mover gains or loses, if the smallest hit empties a hand."""
    _, mover_out, target_out = smallest_hit(public, hand, target, rank)
    seats_in = 0
    for seat in range(public.players):
        seats_in += public.hand_sizes[seat] > 0
    if mover_out:
        return -1 / seats_in
    return 1 / (seats_in - 1) - 1 / seats_in if target_out else 0.0


@kernel
def first_out_result(public: Struct, hand: Array, target: int, rank: int) -> int:
    """If the smallest hit would empty a hand: 1 if the mover then wins, -1 if it loses. Else 0."""
    makes_book, mover_out, target_out = smallest_hit(public, hand, target, rank)
    if not mover_out and not target_out:
        return 0
    most = 0
    for other in range(public.players):
        if other != public.mover:
            most = max(most, public.books[other])
    lead = public.books[public.mover] + makes_book - most
    return int(lead > 0) - int(lead < 0)
