"""The table memory. These kernels get the public record only, so they cannot leak a hand.

Line up a seat's unknown cards, newest first. `could[seat, rank] == n` says that only the first n
can be of that rank: the others were already there when the seat last showed that it had none.
"""

from __future__ import annotations

from gofish_env.engine.jit import kernel
from gofish_env.engine.state import MAX_AGE, NOBODY, ROW, Array, Record


@kernel
def note_hidden_card(table: Record, seat: int) -> None:
    for rank in range(table.ranks):
        table.could[seat, rank] += table.book_owners[rank] == NOBODY


@kernel
def note_holds(table: Record, seat: int, rank: int, count: int) -> None:
    """`seat` has shown that it holds at least `count` cards of `rank`."""
    for _ in range(count - table.known[seat, rank]):
        # The card is one of the newest `reach`, so each rank that reached as far loses a card.
        reach = table.could[seat, rank]
        for other in range(ROW):
            table.could[seat, other] -= table.could[seat, other] >= reach
        table.known[seat, rank] += 1


@kernel
def note_gives_up(table: Record, seat: int, rank: int, count: int) -> None:
    """`seat` had exactly `count` cards of `rank`, and now has none."""
    note_holds(table, seat, rank, count)
    table.known[seat, rank] = 0
    table.could[seat, rank] = 0


@kernel
def note_ask(table: Record, rank: int) -> None:
    # One flat loop: nested, LLVM spends seconds vectorising it across seats, in every caller.
    ages = table.ask_age.flat
    for place in range(table.players * ROW):
        age = ages[place]
        ages[place] = age + ((age > 0) & (age < MAX_AGE))
    table.ask_age[table.mover, rank] = 1
    note_holds(table, table.mover, rank, 1)


@kernel
def note_book(table: Record, owner: int, rank: int) -> None:
    note_gives_up(table, owner, rank, table.suits)
    for seat in range(table.players):
        table.could[seat, rank] = 0


@kernel
def chance_of_holding(table: Record, hand: Array, observer: int, seat: int, rank: int) -> float:
    """The observer's estimate that another seat holds `rank`.

    It scatters the unseen cards of the rank evenly over every place where they could lie.
    """
    if table.known[seat, rank] > 0:
        return 1.0
    places_here = table.could[seat, rank]
    if places_here == 0:
        return 0.0
    unseen = table.suits - hand[rank]
    places = table.pond_size + 0
    for other in range(table.players):
        if other != observer:
            unseen -= table.known[other, rank]
            places += table.could[other, rank]
    ways_elsewhere = ways = 1
    for placed in range(unseen):
        ways_elsewhere *= max(places - places_here - placed, 0)
        ways *= places - placed
    return float(1.0 - ways_elsewhere / ways)
