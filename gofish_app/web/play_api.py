"""What the playing page may ask. Every answer is made from the person's own view."""

from fastapi import FastAPI, Response

from gofish_app.table.coach import advise, legal_asks, table_memory
from gofish_app.table.human_game import NAMES, TABLE_SIZES
from gofish_app.table.rule_words import describe_deck, preset_title, summarise
from gofish_app.web import LOOPBACK
from gofish_app.web.lobby import Body, Deal, Lobby, OpenGame
from gofish_app.web.replay_api import add_replay_routes
from gofish_app.web.server import answer, make_app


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
        opponents = menu.opponents(TABLE_SIZES[-1])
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
