"""What happens in a game, as values and in words."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gofish_env.engine import state
from gofish_env.rules import RANK_NAMES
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

    An "ask" has a `target` (None with nobody to ask) and the number of cards `passed`. A "book" is
    laid down. The others move one card from the deck to `seat`: "show" is a lucky draw, and
    "deal", "draw" and "refill" are hidden, so their `rank` is None to all other seats.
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


def name_cards(hand: Iterable[int]) -> str:
    """Counts by rank as "A, 4, 4, K"."""
    cards = [RANK_NAMES[rank] for rank, count in enumerate(hand) for _ in range(count)]
    return ", ".join(cards) or "no cards"


@dataclass(frozen=True)
class Outcome:
    """What one ask did, in public terms. `events` has it all in order, the ask first."""

    seat: int
    target: int | None
    rank: int
    passed: int
    events: tuple[Event, ...]

    @classmethod
    def from_log(cls, log: Array) -> Outcome:
        events = read_events(log, hide_cards=True)
        ask = events[0]
        return cls(ask.seat, ask.target, int(log[0]["rank"]), ask.passed, events)

    @property
    def hit(self) -> bool:
        return self.passed > 0

    @property
    def drew(self) -> bool:
        """Whether the miss was followed by a draw, hidden or shown."""
        return any(event.kind in ("draw", "show") for event in self.events)

    @property
    def lucky(self) -> bool:
        """Whether the draw was the asked rank."""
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
    return Outcome.from_log(log[asks[-1] :]) if len(asks) else None
