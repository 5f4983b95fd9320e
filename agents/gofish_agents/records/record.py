"""Games as records that replay exactly, and files of them in JSON Lines."""

from __future__ import annotations

import itertools
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gofish_agents.formats import check_format_version, rules_from_json, rules_to_json
from gofish_env import Game, Rules
from gofish_env.checks import Refusal, whole_number
from gofish_env.files import atomic_writer, check_path
from gofish_env.rules import check_rules

FORMAT_VERSION = 1
# Room for a game of the highest max_asks.
MAX_LINE_BYTES = 2**23


@dataclass(frozen=True, init=False)
class Record:
    """One game, finished or not: `deck` is ranks, top card first, and `players` names by seat.

    Making one replays it, so every record is a legal game.
    """

    rules: Rules
    deck: tuple[int, ...]
    actions: tuple[int, ...]
    players: tuple[str, ...]

    def __init__(
        self, rules: Rules, deck: Sequence[int], actions: Iterable[int], players: Iterable[str]
    ) -> None:
        self._fill(Game.replay(check_rules(rules), deck, actions), players)

    @classmethod
    def from_game(cls, game: Game, players: Iterable[str]) -> Record:
        if not isinstance(game, Game):
            raise Refusal(f"a record is made from a Game, not from {type(game).__name__}.")
        record = object.__new__(cls)
        record._fill(game, players)
        return record

    def _fill(self, game: Game, players: Iterable[str]) -> None:
        listed = isinstance(players, Iterable) and not isinstance(players, str)
        names = tuple(players) if listed else ()
        if len(names) != game.rules.players or not all(isinstance(name, str) for name in names):
            raise Refusal(
                f"players must be {game.rules.players} names, one a seat, not {players!r}."
            )
        vars(self).update(
            rules=game.rules, deck=tuple(game.deck), actions=tuple(game.actions), players=names
        )

    def replay(self) -> Game:
        """The game after the last recorded ask."""
        return Game.replay(self.rules, self.deck, self.actions)

    def to_json(self) -> str:
        """One line, without its line break."""
        fields = {
            "format_version": FORMAT_VERSION,
            "rules": rules_to_json(self.rules),
            "players": self.players,
            "deck": self.deck,
            "actions": self.actions,
        }
        return json.dumps(fields, separators=(",", ":"))

    @classmethod
    def from_json(cls, line: str | bytes) -> Record:
        """The record on a line. Keys that it does not know are left to whoever added them."""
        try:
            fields = json.loads(line)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", "unreadable text")
            raise Refusal(f"a record is one JSON object on one line ({reason}).") from None
        if not isinstance(fields, dict) or "format_version" not in fields:
            raise Refusal('a record is a JSON object with a "format_version".')
        check_format_version("the record", fields["format_version"], FORMAT_VERSION)
        for key in ("deck", "actions", "players"):
            if not isinstance(fields.get(key), list):
                raise Refusal(f'a record needs "{key}" as a list.')
        rules = rules_from_json(fields.get("rules"))
        return cls(rules, fields["deck"], fields["actions"], fields["players"])


def iter_records(path: str | Path, start: int = 0) -> Iterator[Record]:
    """The records of a file, one at a time. A bad line raises ValueError with its number.

    The first `start` records are passed over unread.
    """
    skipped = whole_number("start", start, 0, sys.maxsize)
    for number, line in itertools.islice(_numbered_lines(path), skipped, None):
        try:
            record = Record.from_json(line)
        except Refusal as error:
            raise Refusal(f"{path}, line {number}: {error}") from None
        yield record


def _numbered_lines(path: str | Path) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank."""
    with check_path(path).open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b""), 1):
            if len(line) == MAX_LINE_BYTES:
                limit = f"{MAX_LINE_BYTES >> 20} MiB"
                raise Refusal(f"{path}, line {number}: a record must be shorter than {limit}.")
            if line.strip():
                yield number, line


def read_records(path: str | Path) -> list[Record]:
    """Every record of a file. A bad line raises ValueError with its number."""
    return list(iter_records(path))


@contextmanager
def record_writer(path: str | Path) -> Iterator[Callable[[Record], None]]:
    """A function that adds a record. The file takes the place of `path` if the block ends well."""
    with atomic_writer(path) as file:

        def write(record: Record) -> None:
            if not isinstance(record, Record):
                raise Refusal(f"only a Record can be written, not {type(record).__name__}.")
            file.write(f"{record.to_json()}\n".encode())

        yield write


def write_records(path: str | Path, records: Iterable[Record]) -> None:
    """Write a file of records, in place of any file at `path`."""
    with record_writer(path) as write:
        for record in records:
            write(record)
