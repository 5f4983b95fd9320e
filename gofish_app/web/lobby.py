"""The games in play."""

from __future__ import annotations

import secrets
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from fastapi import HTTPException

from gofish_app.table.human_game import HumanGame, check_table_size, round_seeds
from gofish_app.table.menu import Menu, RulesChoice
from gofish_env import Rules
from gofish_env.utils.checks import one_of

MAX_GAMES = 100


@dataclass
class OpenGame:
    key: str
    choice: RulesChoice
    opponents: list[str]
    human_game: HumanGame
    #: Counts every change, undo too, so that a click made on an older position can be told.
    revision: int = 0
    #: The seat whose policy is choosing. It may be read without the lock.
    thinking: int | None = None
    lock: threading.RLock = field(default_factory=threading.RLock)

    @contextmanager
    def changing(self, revision: int) -> Iterator[HumanGame]:
        with self.lock:
            if revision != self.revision:
                raise HTTPException(
                    409, "the game has moved on since that click, so it was ignored."
                )
            try:
                yield self.human_game
            finally:
                self.thinking = None
            self.revision += 1


class Lobby:
    """Keeps the `MAX_GAMES` games that were used last. No game waits for another."""

    def __init__(self, menu: Menu, first_rules: Rules, seed: int | None = None) -> None:
        self.menu, self.first_rules = menu, first_rules
        self.rule_sets = menu.rule_sets(first_rules)
        # Worked out now, so that no page waits behind a user's policy that is thinking.
        for rules in self.rule_sets.values():
            menu.refusals(rules)
        self._seeds = round_seeds(seed)
        self._games: OrderedDict[str, OpenGame] = OrderedDict()
        self._lock = threading.Lock()

    def deal(self, choice: RulesChoice, opponents: list[str]) -> OpenGame:
        check_table_size(choice.players)
        presets = (each.preset for each in self.rule_sets if each.players == choice.players)
        one_of("preset", choice.preset, dict.fromkeys(presets))
        rules = choice.applied_to(self.rule_sets[RulesChoice(choice.preset, choice.players)])
        policies = [self.menu[name] for name in opponents]
        with self._lock:
            seed = next(self._seeds)
        human_game = HumanGame(rules, policies, seed)
        game = OpenGame(secrets.token_urlsafe(16), choice, opponents, human_game)
        with self._lock:
            self._games[game.key] = game
            if len(self._games) > MAX_GAMES:
                self._games.popitem(last=False)
        return game

    def find(self, key: str) -> OpenGame:
        with self._lock:
            if key not in self._games:
                raise HTTPException(404, "that game is no longer on the server: deal a new one.")
            self._games.move_to_end(key)
            return self._games[key]

    def labels(self, game: OpenGame) -> list[str | None]:
        """The policy in each seat."""
        return [None, *(self.menu.labels[name] for name in game.opponents)]
