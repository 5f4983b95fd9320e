"""What the playing page may ask. Every answer is made from the person's own view."""

from __future__ import annotations

import threading
from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict

from gofish_app.table.coach import advise, legal_asks, table_memory
from gofish_app.table.menu import summarise
from gofish_app.table.sitting import NAMES, TABLE_SIZES
from gofish_app.web.answers import answer, describe_deck, describe_policies
from gofish_app.web.lobby import Lobby, OpenGame


class _Body(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class Deal(_Body):
    preset: str
    opponents: list[str]


class Click(_Body):
    revision: int


class Question(Click):
    target: int | None
    rank: int


def play_routes(lobby: Lobby, lock: threading.Lock) -> APIRouter:
    routes = APIRouter(prefix="/api")
    menu = lobby.menu

    def state(game: OpenGame) -> dict[str, Any]:
        sitting = game.sitting
        return {
            "key": game.key,
            "revision": game.revision,
            "deal": {"preset": game.preset, "opponents": game.opponents},
            "summary": summarise(sitting.rules),
            "ranks": describe_deck(sitting.rules),
            "names": sitting.names,
            "labels": [None, *map(menu.label, game.opponents)],
            "beats": sitting.beats(),
            "asks": [ask._asdict() for ask in legal_asks(sitting.view)],
            "can_undo": sitting.can_undo,
            "winners": sitting.winners,
            "verdict": sitting.verdict,
        }

    @routes.get("/menu")
    def on_offer() -> Response:
        with lock:
            tables = [
                {
                    "preset": preset,
                    "players": players,
                    "label": preset.replace("_", " ").capitalize(),
                    "summary": summarise(rules),
                    "refusals": menu.refusals(rules),
                    "first": rules == lobby.first_table,
                }
                for (preset, players), rules in lobby.tables.items()
            ]
        opponents = menu.opponents(TABLE_SIZES[-1])
        return answer(tables=tables, names=NAMES, opponents=opponents, **describe_policies(menu))

    @routes.post("/games")
    def deal(body: Deal) -> Response:
        with lock:
            return answer(**state(lobby.deal(body.preset, body.opponents)))

    @routes.get("/games/{key}")
    def look(key: str) -> Response:
        with lock:
            return answer(**state(lobby.find(key)))

    @routes.post("/games/{key}/ask")
    def ask(key: str, body: Question) -> Response:
        with lock:
            game = lobby.find(key)
            game.require_revision(body.revision)
            game.sitting.ask(body.target, body.rank)
            game.revision += 1
            return answer(**state(game))

    @routes.post("/games/{key}/undo")
    def undo(key: str, body: Click) -> Response:
        with lock:
            game = lobby.find(key)
            game.require_revision(body.revision)
            game.sitting.undo()
            game.revision += 1
            return answer(**state(game))

    @routes.get("/games/{key}/coach")
    def coach(key: str, policy: str | None = None) -> Response:
        with lock:
            game = lobby.find(key)
            view = game.sitting.view
            advice = advise(view, None if policy is None else menu.adviser(policy))
            return answer(revision=game.revision, memory=table_memory(view), advice=advice)

    return routes
