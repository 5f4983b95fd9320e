"""The games in play."""

import secrets
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from fastapi import HTTPException
from pydantic import BaseModel, ConfigDict

from gofish_app.table.human_game import YOU, HumanGame, check_table_size, round_seeds
from gofish_app.table.menu import Menu, RulesChoice
from gofish_app.table.review import Review
from gofish_env import Rules
from gofish_env.utils.checks import one_of

MAX_GAMES = 100


class Body(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class Deal(Body):
    preset: str
    opponents: list[str]
    must_hold: bool = True
    ends: str = "all_books"
    go_again: str = "hit_or_lucky"
    refills: bool = True


@dataclass
class OpenGame:
    key: str
    #: The request that dealt it, which the page sends again for the next round.
    deal: Deal
    #: The policy in each seat.
    labels: list[str | None]
    human_game: HumanGame
    #: Counts every change, undo too, so that a click made on an older position can be told.
    revision: int = 0
    lock: threading.RLock = field(default_factory=threading.RLock)

    @contextmanager
    def changing(self, revision: int) -> Iterator[HumanGame]:
        with self.lock:
            if revision != self.revision:
                raise HTTPException(
                    409, "the game has moved on since that click, so it was ignored."
                )
            yield self.human_game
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

    def deal(self, deal: Deal) -> OpenGame:
        players, chosen = len(deal.opponents) + 1, deal.model_dump(exclude={"opponents"})
        check_table_size(players)
        presets = (each.preset for each in self.rule_sets if each.players == players)
        plain = RulesChoice(one_of("preset", deal.preset, dict.fromkeys(presets)), players)
        rules = plain._replace(**chosen).applied_to(self.rule_sets[plain])
        policies = [self.menu[name] for name in deal.opponents]
        labels = [None, *(self.menu.labels[name] for name in deal.opponents)]
        with self._lock:
            seed = next(self._seeds)
        game = OpenGame(secrets.token_urlsafe(16), deal, labels, HumanGame(rules, policies, seed))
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

    def review(self, key: str, seat: int | None) -> Review:
        """Of a game that is over."""
        game = self.find(key)
        with game.lock:
            return Review(game.human_game.record(), seat, game.human_game.names, YOU, game.labels)
