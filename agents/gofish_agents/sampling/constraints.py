"""What a seat's log says about the deck, as limits on where each card that it never saw can lie.

A *place* is a position in the deck before the deal, and a set of places is a bit mask. Each
unseen card has a *window*, the places that it may take. Each rank has *needs*, sets of places of
which it must take at least one. A deck fits the log exactly when it keeps to both.
"""

from __future__ import annotations

import numpy as np

from gofish_agents.sampling.ask_evidence import HINTS, note_guess
from gofish_env.engine.jit import kernel
from gofish_env.engine.state import (
    ASK,
    BOOK,
    DRAW,
    MAX_CARDS,
    NOBODY,
    UNKNOWN,
    Array,
    Record,
)
from gofish_env.rules import MAX_PLAYERS, MAX_RANKS, MAX_SUITS

CLUES = np.dtype(
    [
        ("hints", HINTS),
        ("cards", "i8"),
        ("deck", "i1", (MAX_CARDS,)),  # UNKNOWN where the card was not seen
        ("takers", "i1", (MAX_CARDS,)),  # by place: the seat that took it, or NOBODY
        # By unseen card.
        ("ranks", "i1", (MAX_CARDS,)),
        ("unplayed", "i1", (MAX_CARDS,)),  # never handed over or laid down
        ("windows", "i8", (MAX_CARDS,)),
        ("first_windows", "i8", (MAX_CARDS,)),  # narrowed, so that the asks are legal
        # By rank.
        ("left", "i1", (MAX_RANKS,)),  # cards not yet accounted for
        ("need_counts", "i1", (MAX_RANKS,)),
        ("needs", "i8", (MAX_RANKS, MAX_SUITS + MAX_PLAYERS)),
        # By seat and rank, since the seat last had none of the rank.
        ("asked", "i1", (MAX_PLAYERS, MAX_RANKS)),  # 1 if it has asked for the rank
        ("seen", "i1", (MAX_PLAYERS, MAX_RANKS)),  # cards that it was seen to get
        ("taken", "i8", (MAX_PLAYERS, MAX_RANKS)),  # its hidden cards that could be of the rank
        ("taken_before_ask", "i8", (MAX_PLAYERS, MAX_RANKS)),
    ],
    align=True,
)


@kernel
def add_need(clues: Record, rank: int, places: int) -> None:
    clues.needs[rank, clues.need_counts[rank]] = places
    clues.need_counts[rank] += 1


@kernel
def add_card(clues: Record, rank: int, window: int, need: int, unplayed: bool) -> None:
    """Add an unseen card. With a `need`, it is the one that made an ask legal."""
    card = clues.cards
    clues.cards += 1
    clues.left[rank] -= 1
    clues.ranks[card], clues.unplayed[card] = rank, unplayed
    clues.windows[card], clues.first_windows[card] = window, need if need else window
    if need:
        add_need(clues, rank, need)


@kernel
def forget(clues: Record, seat: int, rank: int) -> None:
    clues.asked[seat, rank] = clues.seen[seat, rank] = 0
    clues.taken[seat, rank] = clues.taken_before_ask[seat, rank] = 0


@kernel
def note_gives_up(clues: Record, seat: int, rank: int, count: int) -> None:
    """`seat` had exactly `count` cards of `rank`, and now has none."""
    for nth in range(count - clues.seen[seat, rank]):
        need = clues.taken_before_ask[seat, rank] if nth == 0 else 0
        add_card(clues, rank, clues.taken[seat, rank], need, False)
    forget(clues, seat, rank)


@kernel
def note_ask(clues: Record, players: int, ask: Record) -> None:
    if not clues.asked[ask.seat, ask.rank]:
        clues.asked[ask.seat, ask.rank] = 1
        clues.taken_before_ask[ask.seat, ask.rank] = clues.taken[ask.seat, ask.rank]
    if ask.target == NOBODY or not clues.asked[ask.target, ask.rank]:
        note_guess(clues, players, ask)
    if ask.target != NOBODY:
        note_gives_up(clues, int(ask.target), int(ask.rank), int(ask.passed))
        clues.seen[ask.seat, ask.rank] += ask.passed


@kernel
def note_card(clues: Record, place: int, seat: int, rank: int, ruled_out: int) -> None:
    clues.deck[place], clues.takers[place] = rank, seat
    if rank != UNKNOWN:
        clues.seen[seat, rank] += 1
        clues.left[rank] -= 1
        return
    for other in range(MAX_RANKS):
        if other != ruled_out:
            clues.taken[seat, other] |= 1 << place


@kernel
def add_unplayed(clues: Record, table: Record, rank: int, pond: int) -> None:
    """Add the cards of `rank` that are still hidden in a hand or in the pond."""
    window = pond
    for seat in range(table.players):
        window |= clues.taken[seat, rank]
    for seat in range(table.players):
        # A seat that held them all would have laid the book down.
        if clues.seen[seat, rank] + clues.left[rank] == table.suits:
            add_need(clues, rank, window & ~clues.taken[seat, rank])
    for seat in range(table.players):
        if clues.taken_before_ask[seat, rank]:
            add_card(clues, rank, window, clues.taken_before_ask[seat, rank], True)
    for _ in range(clues.left[rank]):
        add_card(clues, rank, window, 0, True)


@kernel
def read_clues(table: Record, log: Array, clues: Record) -> None:
    clues.cards = clues.hints.guesses = 0
    for rank in range(MAX_RANKS):
        clues.left[rank], clues.need_counts[rank] = table.suits, 0
        clues.hints.passed_over[rank] = 0
        for seat in range(table.players):
            forget(clues, seat, rank)
    drawn = 0
    for line in range(table.events):
        event = log[line]
        seat, rank = int(event.seat), int(event.rank)
        if event.kind == ASK:
            note_ask(clues, int(table.players), event)
        elif event.kind == BOOK:
            note_gives_up(clues, seat, rank, int(table.suits))
        else:
            ruled_out = UNKNOWN
            if event.kind == DRAW:
                ask = log[line - 1]
                # The asked rank would have been shown, and a book shows the card that made it.
                ruled_out = int(ask.rank)
                rank = int(log[line + 1].rank) if ask.book else rank
            note_card(clues, drawn, seat, rank, ruled_out)
            drawn += 1
    pond = 0
    for place in range(drawn, table.ranks * table.suits):
        clues.deck[place], clues.takers[place] = UNKNOWN, NOBODY
        pond |= 1 << place
    for rank in range(table.ranks):
        add_unplayed(clues, table, rank, pond)
