"""Games as records that replay exactly, each one line of JSON."""

from __future__ import annotations

import functools
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gofish_agents.formats import rules_from_json
from gofish_env import Game, Refusal, Rules
from gofish_env.rules import check_rules

FORMAT_VERSION = 1
#: The key under which a match says what qualifies a game. `schemas.ArenaNotes` has its fields.
ARENA = "arena"
_OWN_KEYS = {"format_version", "rules", "players", "deck", "actions"}


class Line(NamedTuple):
    """The fields of a record that has not been replayed, so may not be a legal game."""

    rules: Rules
    deck: Sequence[int]
    actions: Sequence[int]
    players: tuple[str, ...]
    extra: dict[str, Any]

    @classmethod
    def parse(cls, text: str | bytes) -> Line:
        from gofish_agents.schemas import StoredRecord, validate

        try:
            parsed = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise Refusal(f"a record is one JSON object on one line, in UTF-8 ({error}).") from None
        stored = validate(StoredRecord, parsed, "the record", FORMAT_VERSION)
        extra = {key: value for key, value in parsed.items() if key not in _OWN_KEYS}
        rules = _rules(json.dumps(stored.rules))
        return cls(rules, stored.deck, stored.actions, tuple(stored.players), extra)

    def to_json(self) -> str:
        fields = {"format_version": FORMAT_VERSION, "rules": vars(self.rules)}
        game = {"players": self.players, "deck": self.deck, "actions": self.actions}
        return json.dumps(fields | game | self.extra, separators=(",", ":"))

    @property
    def arena(self) -> dict[str, Any]:
        """What the match noted. It is empty for any other game."""
        return self.extra.get(ARENA) or {}

    @property
    def identities(self) -> tuple[tuple[str, str | None], ...]:
        """Each seat's name and fingerprint."""
        fingerprints = self.arena.get("fingerprints") or [None] * len(self.players)
        return tuple(zip(self.players, fingerprints, strict=True))

    @property
    def text_asks(self) -> list[tuple[int, int]]:
        """By seat, if a text policy played: its asks, and how many a random ask stood in for."""
        counts = (self.arena.get(key) or () for key in ("text_asks", "stand_ins"))
        return list(zip(*counts, strict=False))


@functools.lru_cache(maxsize=64)
def _rules(text: str) -> Rules:
    return rules_from_json(json.loads(text))


@dataclass(frozen=True, init=False)
class Record:
    """One game, finished or not. Making one replays it, so every record is a legal game.

    Args:
        rules: The `Rules` of the game.
        deck: The ranks of the whole deck before the deal, top card first.
        actions: Every action, in order.
        players: A name for each seat.
        extra: Any further keys for the record's line, with values that JSON can hold.

    Attributes:
        rules: The rules.
        deck: The deck, as a tuple.
        actions: The actions, as a tuple.
        players: The names, as a tuple.
        extra: The line's other keys: your own, and under `"arena"` what a match noted. They are
            written back with the record, and do not count when records are compared.

    Raises:
        Refusal: If the deck is not whole, an action is illegal, or a seat has no name.

    Examples:
        >>> from gofish_agents import Record
        >>> from gofish_env import Game
        >>> game = Game(seed=0)
        >>> outcome = game.step(game.legal_actions()[0])
        >>> record = Record.from_game(game, ["me", "you"])
        >>> Record.from_json(record.to_json()).replay().asks
        1
    """

    rules: Rules
    deck: tuple[int, ...]
    actions: tuple[int, ...]
    players: tuple[str, ...]
    extra: dict[str, Any] = field(compare=False, repr=False)

    def __init__(
        self,
        rules: Rules,
        deck: Sequence[int],
        actions: Iterable[int],
        players: Iterable[str],
        extra: dict[str, Any] | None = None,
    ) -> None:
        game = Game.replay(check_rules(rules), deck, actions)
        listed = isinstance(players, Iterable) and not isinstance(players, str)
        names = tuple(players) if listed else ()
        if len(names) != game.rules.players or not all(isinstance(name, str) for name in names):
            raise Refusal(
                f"players must be {game.rules.players} names, one a seat, not {players!r}."
            )
        if taken := _OWN_KEYS.intersection(extra or ()):
            raise Refusal(f'"{min(taken)}" is a key of the record itself, not an extra one.')
        line = Line(game.rules, tuple(game.deck), tuple(game.actions), names, dict(extra or {}))
        vars(self).update(line._asdict())

    @classmethod
    def from_game(cls, game: Game, players: Iterable[str]) -> Record:
        """Make the record of a game as it stands.

        Args:
            game: Any `Game`, finished or not.
            players: A name for each seat.

        Returns:
            The record.
        """
        if not isinstance(game, Game):
            raise Refusal(f"a record is made from a Game, not from {type(game).__name__}.")
        return cls(game.rules, game.deck, game.actions, players)

    @classmethod
    def from_json(cls, line: str | bytes) -> Record:
        """Read one line of a file of records.

        Args:
            line: One JSON object.

        Returns:
            The record.

        Raises:
            Refusal: If the line is not a legal game, or is of a newer format version.
        """
        return cls(*Line.parse(line))

    def replay(self) -> Game:
        """Return the `Game` after the last recorded ask."""
        return Game.replay(self.rules, self.deck, self.actions)

    def to_json(self) -> str:
        """Return the record as one line of JSON, without its line break."""
        return Line(**vars(self)).to_json()


def lines_of(records: Iterable[Record]) -> Iterator[Line]:
    for record in records if isinstance(records, Iterable) else [records]:
        if not isinstance(record, Record):
            found = type(record).__name__
            raise Refusal(f"a list such as read_records gives holds Record objects, not {found}.")
        yield Line(**vars(record))
