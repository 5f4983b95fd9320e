"""Files of records: JSON Lines, plain or in gzip. They are read one by one, or by the thousand."""

import gzip
import io
import itertools
import sys
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gofish_agents.records.games import Games, pad_actions
from gofish_agents.records.record import Line, Record, lines_of
from gofish_env import GameBatch, Rules
from gofish_env.rules import check_decks
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal, whole_number
from gofish_env.utils.files import atomic_writer, check_path

# Room for a game of the highest max_asks.
MAX_LINE_BYTES = 2**23
_GZIP_START = b"\x1f\x8b"
_LINES_AT_ONCE = 2048
# Actions are padded to a block's longest game, so games of very different lengths are kept apart.
_SHORT_GAME = 1024


def iter_records(path: str | Path, start: int = 0) -> Iterator[Record]:
    """Read the records of a file one at a time.

    Args:
        path: A file of records, plain or in gzip.
        start: How many records to pass over, without parsing or checking them.

    Yields:
        Each record, once it has been replayed.

    Raises:
        Refusal: At a line that is not a legal game, with its number and the cause.

    Examples:
        >>> from gofish_agents import evaluate, iter_records
        >>> result = evaluate("easy", "hard", games=4, record="few.jsonl")
        >>> next(iter_records("few.jsonl", start=1)).players
        ('hard', 'easy')
    """
    skipped = whole_number("start", start, 0, sys.maxsize)
    for number, line in itertools.islice(numbered_lines(path), skipped, None):
        yield read_line(path, number, line)


def read_line(path: str | Path, number: int, line: bytes) -> Record:
    try:
        return Record.from_json(line)
    except Refusal as error:
        raise Refusal(f"{path}, line {number}: {error}") from None


def numbered_lines(path: str | Path) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank. Their parser refuses any that is not UTF-8."""
    with check_path(path).open("rb") as stored:
        # Not by the name: stored files have plain text under a name in .gz too.
        unpacked = gzip.open(stored) if stored.peek().startswith(_GZIP_START) else stored  # noqa: SIM115
        file = io.TextIOWrapper(unpacked, "utf-8-sig", "surrogateescape")
        for number in itertools.count(1):
            try:
                line = file.readline(MAX_LINE_BYTES)
            except (EOFError, gzip.BadGzipFile, zlib.error) as error:
                raise Refusal(
                    f"{path}, line {number}: the gzip file is damaged ({error})."
                ) from None
            if not line:
                return
            if len(line) == MAX_LINE_BYTES:
                limit = f"{MAX_LINE_BYTES >> 20} MiB"
                raise Refusal(f"{path}, line {number}: a record must be shorter than {limit}.")
            if line.strip():
                yield number, line.encode(errors="surrogateescape")


def read_records(path: str | Path) -> list[Record]:
    """Read every record of a file.

    Args:
        path: A file of records, plain or in gzip.

    Returns:
        The records, in the file's order.

    Raises:
        Refusal: At a line that is not a legal game, with its number and the cause.

    Examples:
        >>> from gofish_agents import evaluate, read_records
        >>> result = evaluate("easy", "hard", games=4, record="four.jsonl")
        >>> len(read_records("four.jsonl"))
        4
    """
    return list(iter_records(path))


def packed(path: Path, lines: Iterable[Line]) -> bytes:
    """Lines as bytes of the file at `path`, which may follow any others."""
    text = "".join(f"{line.to_json()}\n" for line in lines).encode()
    # With no time in it, equal games give equal bytes.
    return gzip.compress(text, 6, mtime=0) if text and path.suffix.lower() == ".gz" else text


def require_records(path: Path) -> None:
    """Refuse to write where there is a file of another kind."""
    try:
        first = next(numbered_lines(path), None) if path.is_file() else None
    except Refusal:
        first = 0, b""
    if first is not None and not (first[1].lstrip().startswith(b"{") and b'"deck"' in first[1]):
        raise Refusal(f"{path} is not a file of game records, and stays as it is: choose another.")


def write_records(path: str | Path, records: Iterable[Record]) -> None:
    """Write a file of records, in place of any file of records at that path.

    Args:
        path: Where to write. A name that ends in `.gz` makes the file gzip.
        records: The games, each a `Record`.

    Raises:
        Refusal: If there is a file of another kind at `path`. Nothing changes then.

    Examples:
        >>> from gofish_agents import Record, write_records
        >>> from gofish_env import Game
        >>> write_records("mine.jsonl", [Record.from_game(Game(seed=0), ["me", "you"])])
    """
    path, lines = check_path(path), lines_of(records)
    require_records(path)
    with atomic_writer(path) as file:
        while chunk := packed(path, itertools.islice(lines, _LINES_AT_ONCE)):
            file.write(chunk)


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
    while chunk := list(itertools.islice(unread, _LINES_AT_ONCE)):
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
    while chunk := list(itertools.islice(unread, _LINES_AT_ONCE)):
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
