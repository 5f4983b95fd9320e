"""The fixed-size structs that the kernels work on."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from gofish_env.rules import MAX_PLAYERS, MAX_RANKS, MAX_SUITS, RULE_FIELDS, Rules
from gofish_env.utils.arrays import Array

#: One element of a structured array, whose fields a kernel reads as attributes.
Struct: TypeAlias = Any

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


def rule_code(name: str, value: Any) -> int:
    """A rule's value as kernels read it. A choice is its place among the choices."""
    field = RULE_FIELDS[name]
    # Only counts of cards have no upper limit, and past the deck they all play alike.
    return field.choices.index(value) if field.choices else min(value, field.high or MAX_CARDS)


def write_rules(rules: Rules, public: Struct) -> None:
    for name in RULE_FIELDS:
        public[name] = rule_code(name, getattr(rules, name))


def _struct(fields: list[tuple[Any, ...]]) -> np.dtype[Any]:
    """Padded to whole rows, so that rows that come first never straddle two cache lines."""
    plain = np.dtype(fields, align=True)
    formats = [plain[name] for name in plain.names or ()]
    size = -(-plain.itemsize // ROW) * ROW
    return np.dtype({"names": plain.names, "formats": formats, "itemsize": size}, align=True)  # type: ignore[call-overload, unused-ignore]


# All that every seat knows: the rules, the table and the table memory.
PUBLIC = _struct(
    [
        ("known", "i1", (MAX_PLAYERS, ROW)),
        ("could", "i1", (MAX_PLAYERS, ROW)),
        ("ask_age", "u1", (MAX_PLAYERS, ROW)),
        ("book_owners", "i1", (ROW,)),
        ("asks", "i4"),
        ("events", "i4"),
        *((name, "i4" if (f.high or 0) > 127 else "i1") for name, f in RULE_FIELDS.items()),
        ("status", "i1"),
        ("mover", "i1"),
        ("forfeiter", "i1"),
        ("pond_size", "i1"),
        ("books_down", "i1"),
        ("hand_sizes", "i1", (MAX_PLAYERS,)),
        ("books", "i1", (MAX_PLAYERS,)),
    ]
)

GAME = _struct(
    [
        ("public", PUBLIC),
        ("hands", "i1", (MAX_PLAYERS, ROW)),
        ("episode", "i8"),
        ("last_ask", EVENT),
        ("books_paid", "i1", (MAX_PLAYERS,)),
        ("deck", "i1", (MAX_CARDS,)),
    ]
)

# No field could hold another hand or the pond.
VIEW = _struct([("public", PUBLIC), ("hand", "i1", (ROW,)), ("seat", "i1")])


def join_structs(arrays: Sequence[Array]) -> Array:
    """`np.concatenate`, as bytes: it would copy structs one field at a time, and drop padding."""
    return np.concatenate([array.view(np.uint8) for array in arrays]).view(arrays[0].dtype)
