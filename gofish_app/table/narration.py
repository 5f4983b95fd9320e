"""A game told moment by moment, in words and as the table stood, for people to watch."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gofish_env import Event, Game, Rules
from gofish_env.events import counted, listed
from gofish_env.rules import RANK_WORDS

_COUNT_WORDS = {2: "two", 3: "three", 4: "four", 5: "five"}


@dataclass(frozen=True)
class Scene:
    """The table as the watcher sees it. A hand is its ranks in order, or None if it is hidden."""

    hands: tuple[tuple[int, ...] | None, ...]
    hand_sizes: tuple[int, ...]
    books: tuple[tuple[int, ...], ...]
    pond: int


@dataclass(frozen=True)
class Beat:
    """One thing that happens, and the scene that it leaves.

    `kind` is "deal", "ask", "hit", "miss", "draw", "show", "refill" or "book". `ask` counts the
    asks so far. `count` cards move, and `cards` has their ranks if the watcher sees them.
    """

    kind: str
    ask: int
    text: str
    scene: Scene
    seat: int | None = None
    target: int | None = None
    rank: int | None = None
    count: int = 0
    cards: tuple[int, ...] = ()


def narrate(
    game: Game, names: Sequence[str], seat: int | None = None, *, you: int | None = None
) -> list[Beat]:
    """The game so far from the log of `seat`, or with all cards open. One seat may be "you"."""
    log = game.log if seat is None else game.view(seat).log
    return list(_Narrator(game.rules, names, seat, you).tell(log))


def verdict(game: Game, names: Sequence[str], you: int | None = None) -> str:
    """Who won a game that is over."""
    winners = _you_first(game.winners, names, you)
    books = counted(int(game.books.max()), "book")
    stopped = _why_early(game, names, you)
    if len(winners) > 1:
        return f"{stopped}{listed(winners)} tie with {books} each."
    return f"{stopped}{winners[0]} {'win' if game.winners == [you] else 'wins'} with {books}."


def _why_early(game: Game, names: Sequence[str], you: int | None) -> str:
    """Why the game is over, if not every book is down."""
    if game.truncated:
        return f"Play stopped after {counted(game.asks, 'ask')}. "
    out = [seat for seat, hand in enumerate(game.hands) if not hand.any()]
    if game.books.sum() == game.rules.ranks:
        return ""
    if "first_out" not in game.rules.ends or not out:
        return "Nobody has any cards left. " if game.pond_size else "The pond is empty. "
    verb = "are" if you in out or len(out) > 1 else "is"
    return f"{listed(_you_first(out, names, you))} {verb} out of cards. "


def _you_first(seats: Sequence[int], names: Sequence[str], you: int | None) -> list[str]:
    return ["You"] * (you in seats) + [names[seat] for seat in seats if seat != you]


def describe_ask(target: int | None, rank: int, names: Sequence[str]) -> str:
    return f"{'fish' if target is None else 'ask ' + names[target]} for {RANK_WORDS[rank]}s"


def _spell(count: int, noun: str) -> str:
    if count == 1:
        return f"{'an' if noun in ('ace', '8') else 'a'} {noun}"
    return f"{_COUNT_WORDS.get(count, count)} {noun}s"


class _Narrator:
    """Moves cards as the log says that they moved. It decides nothing."""

    def __init__(
        self, rules: Rules, names: Sequence[str], watcher: int | None, you: int | None
    ) -> None:
        self._rules, self._names, self._you = rules, names, you
        seats = range(rules.players)
        self._open: dict[int, list[int]] = {s: [] for s in seats if watcher in (None, s)}
        self._sizes = [0 for _ in seats]
        self._books: list[list[int]] = [[] for _ in seats]
        self._pond = rules.deck_size
        self._asks = 0

    def tell(self, log: Sequence[Event]) -> Iterator[Beat]:
        dealt = self._rules.players * self._rules.hand_size
        for event in log[:dealt]:
            self._take_from_pond(event)
        yield self._beat("deal", f"Everyone is dealt {_spell(self._rules.hand_size, 'card')}.")
        for (kind, seat), run in itertools.groupby(log[dealt:], lambda e: (e.kind, e.seat)):
            if kind in ("ask", "book"):
                for event in run:
                    assert event.rank is not None
                    tell = self._ask if kind == "ask" else self._book
                    yield from tell(event, event.rank)
            else:
                yield self._draw(kind, seat, list(run))

    def _ask(self, event: Event, rank: int) -> Iterator[Beat]:
        self._asks += 1
        seat, target, word = event.seat, event.target, RANK_WORDS[rank]
        is_seen_to_bluff = seat in self._open and rank not in self._open[seat]
        wanted = f"{word}s, holding none" if is_seen_to_bluff else f"{word}s"
        if target is None:
            text = f"With nobody to ask, {self._does(seat, 'fish', 'fishes', 'you')} for {wanted}."
            yield self._beat("ask", text, seat, None, rank)
            return
        whom = "you" if target == self._you else self._names[target]
        text = f"{self._does(seat, 'ask')} {whom} for {wanted}."
        yield self._beat("ask", text, seat, target, rank)
        if event.passed:
            self._give_up(target, rank, event.passed)
            self._receive(seat, rank, event.passed)
            text = f"{self._does(target, 'hand')} over {_spell(event.passed, word)}."
            text += self._sits_out(target)
            yield self._beat("hit", text, seat, target, rank, event.passed, (rank,) * event.passed)
        else:
            next_step = "Go fish!" if self._pond else "The pond is empty."
            text = f"{self._does(target, 'have', 'has')} none. {next_step}"
            yield self._beat("miss", text, seat, target, rank)

    def _book(self, event: Event, rank: int) -> Iterator[Beat]:
        seat, size = event.seat, self._rules.suits
        self._give_up(seat, rank, size)
        self._books[seat].append(rank)
        text = f"{self._does(seat, 'lay')} down the book of {RANK_WORDS[rank]}s."
        text += self._sits_out(seat)
        yield self._beat("book", text, seat, None, rank, size, (rank,) * size)

    def _sits_out(self, seat: int) -> str:
        """Said only where a player might have expected a refill."""
        rules = self._rules
        if rules.refill or "first_out" in rules.ends or self._sizes[seat] or not self._pond:
            return ""
        return f" Out of cards, {self._does(seat, 'sit', you='you')} out."

    def _draw(self, kind: str, seat: int, events: list[Event]) -> Beat:
        for event in events:
            self._take_from_pond(event)
        seen = [event.rank for event in events if event.rank is not None]
        cards = [_spell(1, RANK_WORDS[rank]) for rank in seen] or [_spell(len(events), "card")]
        if kind == "refill":
            text = f"Out of cards, {self._does(seat, 'draw', you='you')} {listed(cards)}."
        else:
            ending = ": a lucky catch!" if kind == "show" else "."
            text = f"{self._does(seat, 'draw')} {listed(cards)}{ending}"
        return self._beat(kind, text, seat, None, None, len(events), tuple(seen))

    def _does(self, seat: int, verb: str, third_person: str = "", you: str = "You") -> str:
        if seat == self._you:
            return f"{you} {verb}"
        return f"{self._names[seat]} {third_person or verb + 's'}"

    def _take_from_pond(self, event: Event) -> None:
        self._pond -= 1
        self._receive(event.seat, event.rank, 1)

    def _receive(self, seat: int, rank: int | None, count: int) -> None:
        self._sizes[seat] += count
        if seat in self._open and rank is not None:
            self._open[seat] += [rank] * count

    def _give_up(self, seat: int, rank: int, count: int) -> None:
        self._sizes[seat] -= count
        if seat in self._open:
            self._open[seat] = [card for card in self._open[seat] if card != rank]

    def _beat(self, kind: str, text: str, *details: Any) -> Beat:
        """The `details` are a beat's fields from `seat` on."""
        hands = tuple(
            tuple(sorted(self._open[each])) if each in self._open else None
            for each in range(self._rules.players)
        )
        scene = Scene(hands, tuple(self._sizes), tuple(map(tuple, self._books)), self._pond)
        return Beat(kind, self._asks, text, scene, *details)
