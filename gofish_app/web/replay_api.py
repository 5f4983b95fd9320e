"""What the replay page may ask, of a file's games or of one that has just ended."""

import re
from collections.abc import Callable
from typing import Any

from fastapi import FastAPI, HTTPException, Response

from gofish_agents.analysis.decisions import MOST_ASKS_RATED, chances_through
from gofish_agents.records.names import composed
from gofish_app.table.menu import Menu
from gofish_app.table.record_index import RecordIndex
from gofish_app.table.review import Review, seat_of
from gofish_app.table.rule_words import describe_deck, title
from gofish_app.web import LOOPBACK
from gofish_app.web.server import answer, make_app
from gofish_env.utils.checks import Refusal


def replay_app(
    index: RecordIndex, menu: Menu, opening: dict[str, Any], host: str = LOOPBACK
) -> FastAPI:
    """`opening` has the `file`'s name, and where the page starts unless its address says otherwise:
    the `game`, the `ask`, and the `seat` or `player` whose view it takes."""

    def game_in_file(key: str, seat: int | None) -> Review:
        if not re.fullmatch("[0-9]{1,9}", key) or not 1 <= int(key) <= len(index):
            raise HTTPException(404, f"the games on show are 1 to {len(index)}.")
        return Review(index[int(key)], seat)

    app = make_app({"/": "replay.html"}, host)
    add_replay_routes(app, game_in_file, menu)

    @app.get("/api/index")
    def on_show() -> Response:
        return answer(index=opening | {"count": len(index)}, **menu.describe())

    @app.get("/api/index/games")
    def games(player: str | None = None, outcome: str | None = None, at: int = 1) -> Response:
        return answer(**index.look(player, outcome, at))

    return app


def add_replay_routes(app: FastAPI, find: Callable[[str, int | None], Review], menu: Menu) -> None:
    @app.get("/api/records/{key}")
    def download(key: str) -> Response:
        line = find(key, None).record.to_json()
        headers = {"Content-Disposition": 'attachment; filename="gofish-game.jsonl"'}
        return Response(f"{line}\n", headers=headers, media_type="application/jsonl")

    @app.get("/api/records/{key}/story")
    def story(key: str, seat: int | None = None, player: str | None = None) -> Response:
        record = find(key, None).record
        review = find(key, seat if player is None else seat_of(record, player, seat))
        return answer(
            seat=review.seat,
            players=list(map(composed, record.players)),
            rules=title(record.rules),
            refusals=menu.refusals(record.rules),
            subject=review.subject,
            most_rated=MOST_ASKS_RATED,
            rated=review.rated_steps(),
            ranks=describe_deck(record.rules),
            names=review.names,
            you=review.you,
            labels=review.labels,
            asks=review.asks,
            beats=review.beats(),
            winners=review.winners,
            verdict=review.verdict,
        )

    @app.get("/api/records/{key}/steps/{step}")
    def position(
        key: str, step: int, policy: str | None = None, seat: int | None = None
    ) -> Response:
        review = find(key, seat)
        found = review.position(step, None if policy is None else menu.adviser(policy))
        played = None if found.played is None else found.played._asdict()
        comment = review.comment(found, "" if policy is None else menu.labels[policy])
        return answer(**vars(found) | {"played": played}, comment=comment)

    @app.get("/api/records/{key}/chances")
    def chances(key: str) -> Response:
        return answer(chances=chances_through(find(key, None).record).round(4).tolist())

    @app.get("/api/records/{key}/costs/{step}")
    def cost(key: str, step: int, seat: int | None = None) -> Response:
        """One at a time, so that a page which has moved on leaves no work behind."""
        rating = find(key, seat).rating(step)
        return answer(cost=rating.cost if rating else 0)

    @app.get("/api/records/{key}/differences")
    def differences(key: str, policy: str, seat: int | None = None) -> Response:
        review, chosen = find(key, seat), menu.adviser(policy)
        try:
            return answer(steps=review.differences(chosen), note=None)
        except Refusal as error:
            return answer(steps=[], note=str(error))
