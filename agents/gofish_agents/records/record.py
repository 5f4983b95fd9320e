"""Games as records that replay exactly, each one line of JSON."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gofish_agents.formats import check_format_version, rules_from_json, rules_to_json
from gofish_env import Game, Rules
from gofish_env.rules import check_rules
from gofish_env.utils.checks import Refusal

FORMAT_VERSION = 1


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
        return record_line(self.rules, self.players, self.deck, self.actions)

    @classmethod
    def from_json(cls, line: str | bytes) -> Record:
        """The record on a line. Keys that it does not know are left to whoever added them."""
        from gofish_agents.schemas import StoredRecord, Versioned, validate

        try:
            parsed = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise Refusal(_why_not_json(line, error)) from None
        version = validate(Versioned, parsed).format_version
        check_format_version("the record", version, FORMAT_VERSION)
        stored = validate(StoredRecord, parsed)
        return cls(rules_from_json(stored.rules), stored.deck, stored.actions, stored.players)


def record_line(
    rules: Rules, players: Sequence[str], deck: Sequence[int], actions: Sequence[int]
) -> str:
    """`Record.to_json` of a game that is known to be legal."""
    fields = {
        "format_version": FORMAT_VERSION,
        "rules": rules_to_json(rules),
        "players": players,
        "deck": deck,
        "actions": actions,
    }
    return json.dumps(fields, separators=(",", ":"))


def _why_not_json(line: str | bytes, error: Exception) -> str:
    if isinstance(line, bytes) and json.detect_encoding(line).startswith("utf-16"):
        return "the text is in UTF-16, and records are in UTF-8: save the file as UTF-8."
    if isinstance(error, UnicodeDecodeError):
        return "this is not UTF-8 text: a record is one JSON object on one line, in UTF-8."
    if isinstance(error, json.JSONDecodeError):
        text = error.doc.strip()
        # Not a lone "{", which is the first line of indented JSON.
        if text.startswith('{"') and (text.count("{") > text.count("}")):
            return "the record is cut off before its end: complete this line or delete it."
        return f"a record is one JSON object on one line ({error.msg}, at column {error.colno})."
    return "a record is one JSON object on one line (unreadable text)."
