"""The table memory. These kernels get the public state only, so they cannot leak a hand.

Line up a seat's unknown cards, newest first. `could[seat, rank] == n` says that only the first n
can be of that rank: the others were already there when the seat last showed that it had none.
"""

from gofish_env.engine.jit import kernel
from gofish_env.engine.simd import load, load_some, store
from gofish_env.engine.state import MAX_AGE, Struct
from gofish_env.utils.arrays import Array


@kernel
def note_hidden_card(public: Struct, seat: int) -> None:
    in_play = load_some(public.book_owners, 0, public.ranks) < 0
    store(public.could, seat, load(public.could, seat) + in_play)


@kernel
def note_holds(public: Struct, seat: int, rank: int, count: int) -> None:
    """`seat` has shown that it holds at least `count` cards of `rank`."""
    for _ in range(count - public.known[seat, rank]):
        # The card is one of the newest `reach`, so each rank that reached as far loses a card.
        could = load(public.could, seat)
        store(public.could, seat, could - (could >= public.could[seat, rank]))
        public.known[seat, rank] += 1


@kernel
def note_gives_up(public: Struct, seat: int, rank: int, count: int) -> None:
    """`seat` had exactly `count` cards of `rank`, and now has none."""
    note_holds(public, seat, rank, count)
    public.known[seat, rank] = 0
    public.could[seat, rank] = 0


@kernel
def note_ask(public: Struct, rank: int) -> None:
    for seat in range(public.players):
        ages = load(public.ask_age, seat)
        store(public.ask_age, seat, ages + ((ages > 0) & (ages < MAX_AGE)))
    public.ask_age[public.mover, rank] = 1
    # Where it may be a bluff, an ask proves no card.
    if public.must_hold:
        note_holds(public, public.mover, rank, 1)


@kernel
def note_book(public: Struct, owner: int, rank: int) -> None:
    note_gives_up(public, owner, rank, public.suits)
    for seat in range(public.players):
        public.could[seat, rank] = 0


@kernel
def chance_of_holding(public: Struct, hand: Array, observer: int, seat: int, rank: int) -> float:
    """The observer's estimate that another seat holds `rank`.

    It scatters the unseen cards of the rank evenly over every place where they could lie.
    """
    if public.known[seat, rank] > 0:
        return 1.0
    places_here = public.could[seat, rank]
    if places_here == 0:
        return 0.0
    unseen = public.suits - hand[rank]
    places = public.pond_size + 0
    for other in range(public.players):
        if other != observer:
            unseen -= public.known[other, rank]
            places += public.could[other, rank]
    ways_elsewhere = ways = 1
    for placed in range(unseen):
        ways_elsewhere *= max(places - places_here - placed, 0)
        ways *= places - placed
    return float(1.0 - ways_elsewhere / ways)
