"""The fixed-size records that the kernels work on."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gofish_env.rules import MAX_PLAYERS, MAX_RANKS, MAX_SUITS

Record: TypeAlias = Any
Array: TypeAlias = NDArray[Any]

# Rows of ranks are padded to one vector register, so that a loop over a row is one instruction.
ROW = 16
MAX_CARDS = MAX_RANKS * MAX_SUITS
MAX_AGE = 255
NOBODY = -1
UNKNOWN = -1

PLAYING, TERMINATED, TRUNCATED = range(3)

# Kinds of event. The rank of a DEAL, DRAW or REFILL is private to the seat that got the card.
ASK, BOOK, SHOW, DEAL, DRAW, REFILL = range(1, 7)
NO_DRAW, HIDDEN_DRAW, SHOWN_DRAW = range(3)

EVENT = np.dtype(
    [
        ("kind", "i1"),
        ("seat", "i1"),
        ("rank", "i1"),
        # The rest describes an ASK.
        ("target", "i1"),  # NOBODY when no other seat held a card
        ("passed", "i1"),
        ("draw", "i1"),
        ("book", "i1"),  # 1 if the cards passed or drawn completed a book
    ]
)
# Beside its asks, a game logs each card leaving the deck and each book.
MAX_OTHER_EVENTS = MAX_CARDS + MAX_RANKS

# All that is public.
TABLE = np.dtype(
    [
        ("max_asks", "i4"),
        ("asks", "i4"),
        ("events", "i4"),
        ("players", "i1"),
        ("ranks", "i1"),
        ("suits", "i1"),
        ("hand_size", "i1"),
        ("refill", "i1"),
        ("refill_at_once", "?"),
        ("asked_seat_moves", "?"),
        ("status", "i1"),
        ("mover", "i1"),
        ("forfeiter", "i1"),
        ("pond_size", "i1"),
        ("books_down", "i1"),
        ("hand_sizes", "i1", (MAX_PLAYERS,)),
        ("books", "i1", (MAX_PLAYERS,)),
        ("book_owners", "i1", (ROW,)),
        ("known", "i1", (MAX_PLAYERS, ROW)),
        ("could", "i1", (MAX_PLAYERS, ROW)),
        ("ask_age", "u1", (MAX_PLAYERS, ROW)),
    ],
    align=True,
)

GAME = np.dtype(
    [
        ("episode", "i8"),
        ("last_ask", EVENT),
        ("books_paid", "i1", (MAX_PLAYERS,)),
        ("table", TABLE),
        ("hands", "i1", (MAX_PLAYERS, ROW)),
        ("deck", "i1", (MAX_CARDS,)),
    ],
    align=True,
)

# No field could hold another hand or the pond.
VIEW = np.dtype([("seat", "i1"), ("hand", "i1", (ROW,)), ("table", TABLE)], align=True)
