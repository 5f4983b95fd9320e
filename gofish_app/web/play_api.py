"""What the playing page may ask. Every answer is made from the person's own view."""

from __future__ import annotations

from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict

from gofish_app.table.coach import advise, legal_asks, table_memory
from gofish_app.table.human_game import NAMES, TABLE_SIZES
from gofish_app.table.menu import RulesChoice
from gofish_app.table.rule_words import preset_title, summarise
from gofish_app.web.lobby import Lobby, OpenGame
from gofish_app.web.responses import answer, describe_deck, describe_policies


class _Body(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class Deal(_Body):
    preset: str
    opponents: list[str]
    must_hold: bool = True
    ends: str = "all_books"
    go_again: str = "hit_or_lucky"
    refills: bool = True


class Click(_Body):
    revision: int


class Question(Click):
    target: int | None
    rank: int


def play_routes(lobby: Lobby) -> APIRouter:
    routes = APIRouter(prefix="/api")
    menu = lobby.menu

    def state(game: OpenGame) -> Response:
        with game.lock:
            human_game, chosen = game.human_game, game.choice._asdict()
            del chosen["players"]
            return answer(
                key=game.key,
                revision=game.revision,
                deal=Deal(opponents=game.opponents, **chosen),
                summary=summarise(human_game.rules),
                refusals=menu.refusals(human_game.rules),
                ranks=describe_deck(human_game.rules),
                names=human_game.names,
                labels=lobby.labels(game),
                beats=human_game.beats(),
                asks=[ask._asdict() for ask in legal_asks(human_game.view)],
                can_undo=human_game.can_undo,
                winners=human_game.winners,
                verdict=human_game.verdict,
            )

    @routes.get("/menu")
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
        opponents = menu.opponents(TABLE_SIZES[-1])
        return answer(
            rule_sets=rule_sets, names=NAMES, opponents=opponents, **describe_policies(menu)
        )

    @routes.get("/index")
    def no_index() -> Response:
        """Tells the replay page that it shows a game of this table, and not a file."""
        return answer(index=None, **describe_policies(menu))

    @routes.post("/games")
    def deal(body: Deal) -> Response:
        choice = RulesChoice(
            players=len(body.opponents) + 1, **body.model_dump(exclude={"opponents"})
        )
        return state(lobby.deal(choice, body.opponents))

    @routes.get("/games/{key}")
    def look(key: str) -> Response:
        return state(lobby.find(key))

    @routes.post("/games/{key}/ask")
    def ask(key: str, body: Question) -> Response:
        game = lobby.find(key)
        with game.changing(body.revision) as human_game:
            human_game.ask(body.target, body.rank, lambda seat: setattr(game, "thinking", seat))
        return state(game)

    @routes.post("/games/{key}/undo")
    def undo(key: str, body: Click) -> Response:
        game = lobby.find(key)
        with game.changing(body.revision) as human_game:
            human_game.undo()
        return state(game)

    @routes.get("/games/{key}/thinking")
    def thinking(key: str) -> Response:
        game = lobby.find(key)
        seat = game.thinking
        return answer(name=None if seat is None else game.human_game.names[seat])

    @routes.get("/games/{key}/coach")
    def coach(key: str, policy: str | None = None) -> Response:
        game = lobby.find(key)
        with game.lock:
            revision, view = game.revision, game.human_game.view
            earlier = game.human_game.earlier_views()
        # A view never changes, so the game goes on while a slow coach thinks.
        advice = advise(view, None if policy is None else menu.adviser(policy), earlier)
        return answer(revision=revision, memory=table_memory(view), advice=advice)

    return routes
