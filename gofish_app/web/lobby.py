"""The games in play."""

from __future__ import annotations

import secrets
from collections import OrderedDict
from dataclasses import dataclass

from fastapi import HTTPException

from gofish_app.table.menu import Menu
from gofish_app.table.sitting import Sitting, check_table_size, round_seeds
from gofish_env import Rules
from gofish_env.checks import one_of

MAX_GAMES = 100


@dataclass
class OpenGame:
    key: str
    preset: str
    opponents: list[str]
    sitting: Sitting
    #: Counts every change, undo too, so that a click made on an older table can be told.
    revision: int = 0

    def require_revision(self, revision: int) -> None:
        if revision != self.revision:
            raise HTTPException(409, "the game has moved on since that click, so it was ignored.")


class Lobby:
    """Keeps the `MAX_GAMES` games that were used last."""

    def __init__(self, menu: Menu, first_table: Rules, seed: int | None = None) -> None:
        self.menu, self.first_table = menu, first_table
        self.tables = menu.tables(first_table)
        self._seeds = round_seeds(seed)
        self._games: OrderedDict[str, OpenGame] = OrderedDict()

    def deal(self, preset: str, opponents: list[str]) -> OpenGame:
        players = len(opponents) + 1
        check_table_size(players)
        one_of("preset", preset, (name for name, size in self.tables if size == players))
        policies = [self.menu[name] for name in opponents]
        sitting = Sitting(self.tables[preset, players], policies, next(self._seeds))
        game = OpenGame(secrets.token_urlsafe(16), preset, opponents, sitting)
        self._games[game.key] = game
        if len(self._games) > MAX_GAMES:
            self._games.popitem(last=False)
        return game

    def find(self, key: str) -> OpenGame:
        if key not in self._games:
            raise HTTPException(404, "that game is no longer on the server: deal a new one.")
        self._games.move_to_end(key)
        return self._games[key]
