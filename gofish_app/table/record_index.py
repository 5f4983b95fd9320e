"""A file of records to look through: any game by its number, and a list with their results."""

import itertools
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gofish_agents.records import Record
from gofish_agents.records.names import Labels, composed
from gofish_agents.records.storage import Block, numbered_lines, read_blocks, read_line
from gofish_app.table.names import display_names
from gofish_env.events import counted
from gofish_env.rules import MAX_PLAYERS
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal, one_of, whole_number

MAX_GAMES = 10**6
OUTCOMES = ("won", "tied", "lost", "unfinished")
GAMES_PER_PAGE = 50
_PLAYERS_OFFERED = 200
_GAMES_AT_ONCE = 2048
_SECONDS_PER_LOOK = 0.4
# Codes of an empty seat, and of a name that the file does not hold.
_NOBODY, _STRANGER = -1, -2


@dataclass(frozen=True)
class Entry:
    """A game in the list. One whose line is damaged has no `names`.

    `seat` is where the player that was looked for sits: of several seats, one that won.
    """

    number: int
    names: list[str]
    books: list[int]
    winners: list[int]
    seat: int | None


class RecordIndex:
    """Games count from 1. A line is checked only when its game is opened or listed."""

    def __init__(self, path: str | Path) -> None:
        lines = list(itertools.islice(numbered_lines(path), MAX_GAMES + 1))
        if len(lines) > MAX_GAMES:
            raise Refusal(f"a replay takes up to {MAX_GAMES:,} games: split {path}.")
        self._path, self._lines = path, lines
        self._labels = Labels()
        self._players: dict[str, int] = {}
        self._seated = np.full((len(lines), MAX_PLAYERS), _NOBODY, np.int32)
        self._books = np.zeros(self._seated.shape, np.int8)
        self._won = np.zeros(self._seated.shape, np.bool_)
        self._listed, self._lock = 0, threading.Lock()

    def __len__(self) -> int:
        return len(self._lines)

    def __getitem__(self, number: int) -> Record:
        if whole_number("the game's number", number, 1) > len(self):
            held = counted(len(self), "game")
            raise Refusal(f"{self._path} holds {held}, so it has no game {number:,}.")
        return read_line(self._path, *self._lines[number - 1])

    def look(self, player: str | None, outcome: str | None, at: int) -> dict[str, Any]:
        """The games of `player` with that outcome: the page on which game `at` has its place.

        It has some of the `matches` among the `listed` games that have been read so far. `skipped`
        matches come before its `entries`. `earlier` and `later` are the numbers of games on the
        neighbouring pages. `previous` and `next` are the undamaged matches on either side of `at`.

        A long file takes several looks to list, so that none keeps the page waiting.
        """
        with self._lock:
            stop = time.monotonic() + _SECONDS_PER_LOOK
            while self._listed < len(self) and time.monotonic() < stop:
                end = min(self._listed + _GAMES_AT_ONCE, len(self))
                self._list(self._listed, end)
                self._listed = end
            return self._page(player, outcome, whole_number("the game's number", at, 1, MAX_GAMES))

    def _page(self, player: str | None, outcome: str | None, at: int) -> dict[str, Any]:
        code = None if player is None else self._players.get(composed(player), _STRANGER)
        numbers, names = 1 + np.flatnonzero(self._matching(code, outcome)), list(self._players)
        place = max(min(int(np.searchsorted(numbers, at)), len(numbers) - 1), 0)
        start = place - place % GAMES_PER_PAGE
        stop, whole = start + GAMES_PER_PAGE, numbers[self._seated[numbers - 1, 0] != _NOBODY]
        before, after = whole[whole < at], whole[whole > at]
        labels = zip(names, display_names(names[:_PLAYERS_OFFERED], "player"), strict=False)
        return {
            "entries": [self._entry(number, names, code) for number in numbers[start:stop]],
            "matches": len(numbers),
            "listed": self._listed,
            "skipped": start,
            "earlier": int(numbers[start - 1]) if start else None,
            "later": int(numbers[stop]) if stop < len(numbers) else None,
            "previous": self._entry(before[-1], names, code) if len(before) else None,
            "next": self._entry(after[0], names, code) if len(after) else None,
            "players": [{"name": name, "label": label} for name, label in labels],
        }

    def _matching(self, code: int | None, outcome: str | None) -> Array:
        seated, won = self._seated[: self._listed], self._won[: self._listed]
        if code is None and outcome is None:
            return np.ones(len(seated), np.bool_)
        sits = seated != _NOBODY if code is None else seated == code
        if outcome is None:
            return sits.any(axis=1)
        winners, shares_in = won.sum(axis=1), (won & sits).any(axis=1)
        by_outcome = (
            shares_in & (winners == 1),
            shares_in & (winners > 1),
            ~shares_in & (winners > 0),
            winners == 0,
        )
        return sits.any(axis=1) & by_outcome[OUTCOMES.index(one_of("outcome", outcome, OUTCOMES))]

    def _entry(self, number: int, names: list[str], wanted: int | None) -> Entry:
        codes = self._seated[number - 1].tolist()
        seated = [names[code] for code in codes if code != _NOBODY]
        books = self._books[number - 1, : len(seated)].tolist()
        winners = np.flatnonzero(self._won[number - 1]).tolist()
        seat = next(
            (seat for seat in [*winners, *range(len(seated))] if codes[seat] == wanted), None
        )
        return Entry(int(number), display_names(seated), books, winners, seat)

    def _list(self, start: int, stop: int) -> None:
        """A damaged game is left out, and says what is wrong when it is opened."""
        try:
            for block in read_blocks(self._path, self._lines[start:stop], start + 1):
                self._enter(block)
        except Refusal:
            for row in range(start, stop) if stop - start > 1 else ():
                self._list(row, row + 1)

    def _enter(self, block: Block) -> None:
        known, places = self._players, (block.numbers - 1, slice(block.games.rules.players))
        self._seated[places] = [
            [known.setdefault(self._labels[each], len(known)) for each in line.identities]
            for line in block.lines
        ]
        self._books[places] = block.ends.books
        self._won[places] = (block.ends.win_shares() > 0) & block.ends.over[:, np.newaxis]
