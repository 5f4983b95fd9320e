"""The games in play, and what their page may ask. Every answer is from the person's own view."""

import secrets
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from fastapi import FastAPI, HTTPException, Response
from pydantic import BaseModel, ConfigDict

from gofish_app.table.coach import advise, legal_asks, table_memory
from gofish_app.table.human_game import NAMES, YOU, HumanGame, check_table_size, round_seeds
from gofish_app.table.menu import Menu, RulesChoice
from gofish_app.table.review import Review
from gofish_app.table.rule_words import describe_deck, preset_title, summarise
from gofish_app.web import LOOPBACK
from gofish_app.web.replay_api import add_replay_routes
from gofish_app.web.server import answer, make_app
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


class Click(Body):
    revision: int


class Question(Click):
    target: int | None
    rank: int


def play_app(lobby: Lobby, host: str = LOOPBACK) -> FastAPI:
    app, menu = make_app({"/": "play.html", "/replay": "replay.html"}, host), lobby.menu
    add_replay_routes(app, lobby.review, menu)

    def state(game: OpenGame) -> Response:
        with game.lock:
            human_game = game.human_game
            return answer(
                key=game.key,
                revision=game.revision,
                deal=game.deal,
                summary=summarise(human_game.rules),
                refusals=menu.refusals(human_game.rules),
                ranks=describe_deck(human_game.rules),
                names=human_game.names,
                labels=game.labels,
                beats=human_game.beats(),
                asks=[ask._asdict() for ask in legal_asks(human_game.view)],
                can_undo=human_game.can_undo,
                winners=human_game.winners,
                verdict=human_game.verdict,
            )

    @app.get("/api/menu")
    def on_offer() -> Response:
        rule_sets = [
            {
                **choice._asdict(),
                "label": preset_title(choice.preset),
                "summary": summarise(rules),
                "refusals": menu.refusals(rules),
                "first": rules == lobby.first_rules,
            }
            for choice, rules in lobby.rule_sets.items()
        ]
        opponents = menu.opponents(len(NAMES))
        return answer(rule_sets=rule_sets, names=NAMES, opponents=opponents, **menu.describe())

    @app.get("/api/index")
    def no_index() -> Response:
        """Tells the replay page that it shows a game of this table, and not a file."""
        return answer(index=None, **menu.describe())

    @app.post("/api/games")
    def deal(body: Deal) -> Response:
        return state(lobby.deal(body))

    @app.get("/api/games/{key}")
    def look(key: str) -> Response:
        return state(lobby.find(key))

    @app.post("/api/games/{key}/ask")
    def ask(key: str, body: Question) -> Response:
        game = lobby.find(key)
        with game.changing(body.revision) as human_game:
            human_game.ask(body.target, body.rank)
        return state(game)

    @app.post("/api/games/{key}/undo")
    def undo(key: str, body: Click) -> Response:
        game = lobby.find(key)
        with game.changing(body.revision) as human_game:
            human_game.undo()
        return state(game)

    @app.get("/api/games/{key}/thinking")
    def thinking(key: str) -> Response:
        return answer(name=lobby.find(key).human_game.thinking)

    @app.get("/api/games/{key}/coach")
    def coach(key: str, policy: str | None = None) -> Response:
        game = lobby.find(key)
        with game.lock:
            revision, view = game.revision, game.human_game.view
            earlier = game.human_game.earlier_views()
        # A view never changes, so the game goes on while a slow coach thinks.
        advice = advise(view, None if policy is None else menu.adviser(policy), earlier)
        return answer(revision=revision, memory=table_memory(view), advice=advice)

    return app
