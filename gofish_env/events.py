"""What happens in a game, as values and in words."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gofish_env.engine import state
from gofish_env.rules import RANK_NAMES, Rules
from gofish_env.utils.arrays import Array

_KINDS = {
    state.ASK: "ask",
    state.BOOK: "book",
    state.SHOW: "show",
    state.DEAL: "deal",
    state.DRAW: "draw",
    state.REFILL: "refill",
}


class Event(NamedTuple):
    """One line of a game's log.

    Attributes:
        kind: `"ask"`; `"book"` for a book laid down; or, for one card that goes from the deck to
            `seat`, `"deal"`, `"draw"` (after a miss), `"show"` (a drawn card of the asked rank) or
            `"refill"` (for an empty hand).
        seat: The seat that asks, lays down the book or gets the card.
        rank: The rank's index. For a deal, a draw or a refill it is `None` to all other seats.
        target: The asked seat. It is `None` for other events, and with nobody to ask.
        passed: How many cards the asked seat handed over.
    """

    kind: str
    seat: int
    rank: int | None
    target: int | None = None
    passed: int = 0


def read_events(log: Array, hide_cards: bool = False) -> tuple[Event, ...]:
    return tuple(
        Event(
            _KINDS[kind],
            seat,
            None if rank == state.UNKNOWN or (hide_cards and kind >= state.DEAL) else rank,
            None if target == state.NOBODY else target,
            passed,
        )
        for kind, seat, rank, target, passed, _, _ in log.tolist()
    )


def seat_name(seat: int) -> str:
    return f"player_{seat}"


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def listed(words: Iterable[str], last_link: str = "and") -> str:
    *others, last = words
    return f"{', '.join(others)} {last_link} {last}" if others else last


def name_cards(hand: Iterable[int]) -> str:
    """Counts by rank as "A, 4, 4, K"."""
    cards = [RANK_NAMES[rank] for rank, count in enumerate(hand) for _ in range(count)]
    return ", ".join(cards) or "no cards"


@dataclass(frozen=True)
class Outcome:
    """What one ask did, as everyone at the table saw it. `str()` tells it in words.

    Attributes:
        seat: The seat that asked.
        target: The asked seat, or `None` if no other seat had cards.
        rank: The index of the asked rank.
        passed: How many cards were handed over.
        events: The ask and then all that followed from it, with hidden ranks as `None`.
    """

    seat: int
    target: int | None
    rank: int
    passed: int
    events: tuple[Event, ...]

    @classmethod
    def _from_log(cls, log: Array) -> Outcome:
        events = read_events(log, hide_cards=True)
        ask = events[0]
        return cls(ask.seat, ask.target, int(log[0]["rank"]), ask.passed, events)

    @property
    def hit(self) -> bool:
        """Whether the asked seat had the rank."""
        return self.passed > 0

    @property
    def drew(self) -> bool:
        """Whether the miss was followed by a draw, hidden or shown."""
        return any(event.kind in ("draw", "show") for event in self.events)

    @property
    def lucky(self) -> bool:
        """Whether the draw was shown as the asked rank, as `go_again="hit_or_lucky"` has it."""
        return any(event.kind == "show" for event in self.events)

    @property
    def books(self) -> tuple[tuple[int, int], ...]:
        """(seat, rank) for each book laid down."""
        return tuple(
            (e.seat, e.rank) for e in self.events if e.kind == "book" and e.rank is not None
        )

    @property
    def refills(self) -> dict[int, int]:
        """How many cards each seat drew for an empty hand."""
        seats: Sequence[int] = [event.seat for event in self.events if event.kind == "refill"]
        return {seat: seats.count(seat) for seat in seats}

    def __str__(self) -> str:
        mover, rank = seat_name(self.seat), RANK_NAMES[self.rank]
        if self.target is None:
            sentences = [f"{mover} has nobody to ask and fishes for {rank}."]
        else:
            answer = f"gets {self.passed}" if self.hit else "go fish"
            sentences = [f"{mover} asks {seat_name(self.target)} for {rank}: {answer}."]
        if self.drew:
            sentences.append(f"{mover} draws {f'the {rank}' if self.lucky else 'a card'}.")
        for (kind, seat), run in itertools.groupby(self.events, lambda e: (e.kind, e.seat)):
            ranks = [event.rank for event in run]
            if kind == "refill":
                sentences.append(f"{seat_name(seat)} ran out and draws {len(ranks)}.")
            elif kind == "book":
                names = " and ".join(RANK_NAMES[book] for book in ranks if book is not None)
                sentences.append(f"{seat_name(seat)} lays down {names}.")
        return " ".join(sentences)


def last_outcome(log: Array) -> Outcome | None:
    asks = (log["kind"] == state.ASK).nonzero()[0]
    return Outcome._from_log(log[asks[-1] :]) if len(asks) else None


def actions_of(asks: Array, rules: Rules) -> Array:
    """The action of each, as int8. With nobody to ask, that names the next seat."""
    offsets = (asks["target"] - asks["seat"] - 1) % rules.players * (asks["target"] != state.NOBODY)
    return offsets * rules.ranks + asks["rank"]
