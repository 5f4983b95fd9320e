"""Reading a file of records by the thousand, for programs that go through all its games."""

from __future__ import annotations

import functools
import itertools
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gofish_agents.formats import rules_from_json
from gofish_agents.records.games import Games, pad_actions
from gofish_agents.records.record import FORMAT_VERSION, Record
from gofish_agents.records.storage import numbered_lines, read_line
from gofish_env import Rules
from gofish_env.rules import check_decks
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal, suggestion

_GAMES_PER_BLOCK = 2048
_NAMES_LISTED = 20
# Actions are padded to a block's longest game, so a long game gets a block with few others.
_ASKS_PER_BLOCK = 2**23


class Block(NamedTuple):
    """Legal games under the same rules."""

    games: Games
    #: [game]: its place in the file, counted from 1.
    numbers: Array
    players: list[tuple[str, ...]]
    #: After each game's last ask: whether it is over, and [game, seat] of the other two.
    over: Array
    books: Array
    win_shares: Array


class _Row(NamedTuple):
    rules: Rules
    deck: bytes
    actions: bytes
    players: tuple[str, ...]


def composed(name: str) -> str:
    """Keyboards and file systems spell an accented letter in two ways."""
    return unicodedata.normalize("NFC", name)


def find_player(name: str, names: Collection[str], where: str = "The records have") -> str:
    """The one of the composed `names` that is meant. "master" will do for "master (sample)"."""
    name = composed(str(name))
    alike = [each for each in names if each.rpartition(" (")[0] == name]
    if name not in names and len(alike) == 1:
        return alike[0]
    if name not in names:
        # A file may hold any name, also one that a terminal would obey.
        shown = [each if each.isprintable() else ascii(each) for each in sorted(alike or names)]
        hint = suggestion(name, shown)
        raise Refusal(
            f'no player is named "{name}".{hint} {where}: {", ".join(shown[:_NAMES_LISTED])}.'
        )
    return name


def read_blocks(
    path: str | Path, lines: Iterable[tuple[int, bytes]] | None = None, first: int = 1
) -> Iterator[Block]:
    """The games of a file, or of those `lines` of it, which start at game number `first`.

    It takes and refuses what `iter_records` does, in the same words.
    """
    unread = iter(numbered_lines(path) if lines is None else lines)
    while chunk := list(itertools.islice(unread, _GAMES_PER_BLOCK)):
        try:
            blocks = list(_blocks([_read_plainly(line) for _, line in chunk], first))
        except (ValueError, TypeError):
            # A fault, or a rare spelling: the careful reader knows which.
            blocks = list(_blocks([_as_row(read_line(path, *each)) for each in chunk], first))
        yield from blocks
        first += len(chunk)


def blocks_of(records: Iterable[Record]) -> Iterator[Block]:
    if not isinstance(records, Iterable):
        raise Refusal(f"records are a path or a list of Record, not {type(records).__name__}.")
    unread, first = iter(records), 1
    while chunk := list(itertools.islice(unread, _GAMES_PER_BLOCK)):
        yield from _blocks(list(map(_as_row, chunk)), first)
        first += len(chunk)


def _as_row(record: Record) -> _Row:
    if not isinstance(record, Record):
        raise Refusal(f"a list of records holds Record objects, not {type(record).__name__}.")
    return _Row(record.rules, bytes(record.deck), bytes(record.actions), record.players)


def _read_plainly(line: bytes) -> _Row:
    from gofish_agents.schemas import VersionedRecord

    stored = VersionedRecord.model_validate_json(line)
    rules = _rules(tuple(stored.rules), *stored.rules.values())
    row = _Row(rules, bytes(stored.deck), bytes(stored.actions), _shared(tuple(stored.players)))
    fits = (len(row.deck), len(row.players)) == (rules.deck_size, rules.players)
    if stored.format_version != FORMAT_VERSION or not fits or not row.actions.isascii():
        raise ValueError
    return row


@functools.lru_cache(maxsize=1024)
def _shared(players: tuple[str, ...]) -> tuple[str, ...]:
    """One object for all the games of a lineup."""
    return players


@functools.lru_cache(maxsize=64, typed=True)
def _rules(names: tuple[str, ...], *values: Any) -> Rules:
    return rules_from_json(dict(zip(names, values, strict=True)))


def _blocks(rows: list[_Row], first: int) -> Iterator[Block]:
    by_rules: dict[Rules, list[int]] = {}
    for place, row in enumerate(rows):
        by_rules.setdefault(row.rules, []).append(place)
    for rules, places in by_rules.items():
        size = _ASKS_PER_BLOCK // max(1, *(len(rows[place].actions) for place in places))
        for start in range(0, len(places), size):
            some = places[start : start + size]
            _, decks, actions, players = zip(*(rows[place] for place in some), strict=True)
            cards = np.frombuffer(b"".join(decks), np.uint8).reshape(len(some), -1)
            checked = check_decks(rules, cards, len(some)).astype(np.int8)
            games = Games(rules, checked, pad_actions(actions))
            ends = games.replay()
            outcome = ends.over, ends.books.astype(np.int8), ends.win_shares()
            yield Block(games, first + np.array(some), list(players), *outcome)
