"""Reading records by the thousand, for programs that go through all the games of a file."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gofish_agents.records.games import Games, pad_actions
from gofish_agents.records.record import Line, Record, lines_of
from gofish_agents.records.storage import numbered_lines, read_line
from gofish_env import GameBatch, Rules
from gofish_env.rules import check_decks
from gofish_env.utils.arrays import Array

_GAMES_PER_BLOCK = 2048
# Actions are padded to a block's longest game, so games of very different lengths are kept apart.
_SHORT_GAME = 1024


class Block(NamedTuple):
    """Legal games under the same rules."""

    games: Games
    #: [game]: its place in the file, counted from 1.
    numbers: Array
    lines: list[Line]
    #: After each game's last ask.
    ends: GameBatch


def read_blocks(
    path: str | Path, lines: Iterable[tuple[int, bytes]] | None = None, first: int = 1
) -> Iterator[Block]:
    """The games of a file, or of those `lines` of it, which start at game number `first`.

    It takes and refuses what `iter_records` does, in the same words.
    """
    unread = iter(numbered_lines(path) if lines is None else lines)
    while chunk := list(itertools.islice(unread, _GAMES_PER_BLOCK)):
        try:
            blocks = list(_blocks([Line.parse(line) for _, line in chunk], first))
        except ValueError:
            for number, line in chunk:  # one at a time, to say which is at fault and why
                read_line(path, number, line)
            raise
        yield from blocks
        first += len(chunk)


def blocks_of(records: Iterable[Record]) -> Iterator[Block]:
    unread, first = lines_of(records), 1
    while chunk := list(itertools.islice(unread, _GAMES_PER_BLOCK)):
        yield from _blocks(chunk, first)
        first += len(chunk)


def _blocks(lines: list[Line], first: int) -> Iterator[Block]:
    groups: dict[tuple[Rules, int], list[int]] = {}
    for place, line in enumerate(lines):
        groups.setdefault((line.rules, len(line.actions) // _SHORT_GAME), []).append(place)
    for (rules, _), places in groups.items():
        some = [lines[place] for place in places]
        actions = [bytes(line.actions) for line in some]
        seats = {len(line.players) for line in some}
        if seats != {rules.players} or not all(map(bytes.isascii, actions)):
            raise ValueError
        decks = check_decks(rules, [line.deck for line in some], len(some)).astype(np.int8)
        games = Games(rules, decks, pad_actions(actions))
        yield Block(games, first + np.array(places), some, games.replay())
