"""What a seat's log proves about the deck: limits on where each card that it never saw can lie.

A *place* is a position in the deck before the deal, and a set of places is a bit mask. Each
unseen card has a *window*, the places that it may take. Each rank has *needs*, sets of places of
which it must take at least one. A deck fits the log exactly when it keeps to both.
"""

import numpy as np

from gofish_agents.sampling.ask_evidence import EVIDENCE, note_guess
from gofish_env.engine.jit import kernel
from gofish_env.engine.play import HIT_OR_LUCKY
from gofish_env.engine.state import ASK, BOOK, DRAW, MAX_CARDS, NOBODY, SHOWN_DRAW, UNKNOWN, Struct
from gofish_env.rule_support import RULES_V1
from gofish_env.rules import MAX_PLAYERS, MAX_RANKS, MAX_SUITS
from gofish_env.utils.arrays import Array

#: Under any other rules, a log may prove more or less than is read from it here.
SUPPORTED_RULES = RULES_V1

CONSTRAINTS = np.dtype(
    [
        ("evidence", EVIDENCE),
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
        ("proved", "i1", (MAX_PLAYERS, MAX_RANKS)),  # 1 if an ask has proved that it holds some
        ("seen", "i1", (MAX_PLAYERS, MAX_RANKS)),  # cards that it was seen to get
        ("taken", "i8", (MAX_PLAYERS, MAX_RANKS)),  # its hidden cards that could be of the rank
        ("taken_before_ask", "i8", (MAX_PLAYERS, MAX_RANKS)),
    ],
    align=True,
)


@kernel
def add_need(constraints: Struct, rank: int, places: int) -> None:
    constraints.needs[rank, constraints.need_counts[rank]] = places
    constraints.need_counts[rank] += 1


@kernel
def add_card(constraints: Struct, rank: int, window: int, need: int, unplayed: bool) -> None:
    """Add an unseen card. With a `need`, it is the one that made an ask legal."""
    card = constraints.cards
    constraints.cards += 1
    constraints.left[rank] -= 1
    constraints.ranks[card], constraints.unplayed[card] = rank, unplayed
    constraints.windows[card], constraints.first_windows[card] = window, need if need else window
    if need:
        add_need(constraints, rank, need)


@kernel
def forget(constraints: Struct, seat: int, rank: int) -> None:
    constraints.proved[seat, rank] = constraints.seen[seat, rank] = 0
    constraints.taken[seat, rank] = constraints.taken_before_ask[seat, rank] = 0


@kernel
def note_gives_up(constraints: Struct, seat: int, rank: int, count: int) -> None:
    """`seat` had exactly `count` cards of `rank`, and now has none."""
    for nth in range(count - constraints.seen[seat, rank]):
        need = constraints.taken_before_ask[seat, rank] if nth == 0 else 0
        add_card(constraints, rank, constraints.taken[seat, rank], need, False)
    forget(constraints, seat, rank)


@kernel
def note_ask(constraints: Struct, public: Struct, ask: Struct) -> None:
    if public.must_hold and not constraints.proved[ask.seat, ask.rank]:
        constraints.proved[ask.seat, ask.rank] = 1
        constraints.taken_before_ask[ask.seat, ask.rank] = constraints.taken[ask.seat, ask.rank]
    if ask.target == NOBODY or not constraints.proved[ask.target, ask.rank]:
        note_guess(constraints, int(public.players), ask)
    if ask.target != NOBODY:
        note_gives_up(constraints, int(ask.target), int(ask.rank), int(ask.passed))
        constraints.seen[ask.seat, ask.rank] += ask.passed
    # Even a bluff shows the cards that it won.
    if ask.passed or ask.draw == SHOWN_DRAW:
        constraints.proved[ask.seat, ask.rank] = 1


@kernel
def note_card(constraints: Struct, place: int, seat: int, rank: int, ruled_out: int) -> None:
    constraints.deck[place], constraints.takers[place] = rank, seat
    if rank != UNKNOWN:
        constraints.seen[seat, rank] += 1
        constraints.left[rank] -= 1
        return
    for other in range(MAX_RANKS):
        if other != ruled_out:
            constraints.taken[seat, other] |= 1 << place


@kernel
def add_unplayed(constraints: Struct, public: Struct, rank: int, pond: int) -> None:
    """Add the cards of `rank` that are still hidden in a hand or in the pond."""
    window = pond
    for seat in range(public.players):
        window |= constraints.taken[seat, rank]
    for seat in range(public.players):
        # A seat that held them all would have laid the book down.
        if constraints.seen[seat, rank] + constraints.left[rank] == public.suits:
            add_need(constraints, rank, window & ~constraints.taken[seat, rank])
    for seat in range(public.players):
        if constraints.taken_before_ask[seat, rank]:
            add_card(constraints, rank, window, constraints.taken_before_ask[seat, rank], True)
    for _ in range(constraints.left[rank]):
        add_card(constraints, rank, window, 0, True)


@kernel
def read_constraints(public: Struct, log: Array, constraints: Struct) -> None:
    constraints.cards = constraints.evidence.guesses = 0
    for rank in range(MAX_RANKS):
        constraints.left[rank], constraints.need_counts[rank] = public.suits, 0
        constraints.evidence.passed_over[rank] = 0
        for seat in range(public.players):
            forget(constraints, seat, rank)
    drawn = 0
    for line in range(public.events):
        event = log[line]
        seat, rank = int(event.seat), int(event.rank)
        if event.kind == ASK:
            note_ask(constraints, public, event)
        elif event.kind == BOOK:
            note_gives_up(constraints, seat, rank, int(public.suits))
        else:
            ruled_out = UNKNOWN
            if event.kind == DRAW:
                ask = log[line - 1]
                if public.go_again == HIT_OR_LUCKY:  # the asked rank would have been shown
                    ruled_out = int(ask.rank)
                # A book shows the card that made it.
                rank = int(log[line + 1].rank) if ask.book else rank
            note_card(constraints, drawn, seat, rank, ruled_out)
            drawn += 1
    pond = 0
    for place in range(drawn, public.ranks * public.suits):
        constraints.deck[place], constraints.takers[place] = UNKNOWN, NOBODY
        pond |= 1 << place
    for rank in range(public.ranks):
        add_unplayed(constraints, public, rank, pond)
