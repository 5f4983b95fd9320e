"""What the replay page may ask, of a file's games or of one that has just ended."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass

from fastapi import APIRouter, Response

from gofish_agents.records import Record
from gofish_app.table.menu import Menu
from gofish_app.table.review import Review
from gofish_app.web.answers import answer, describe_deck, describe_policies


@dataclass(frozen=True)
class Shelf:
    """The games of a file that are on show, and where the page starts."""

    file: str
    first: int
    #: How many players each game has.
    sizes: list[int]
    game: int
    seat: int | None


def replay_routes(
    find: Callable[[str], Record], menu: Menu, shelf: Shelf | None, lock: threading.Lock
) -> APIRouter:
    routes = APIRouter(prefix="/api")

    @routes.get("/shelf")
    def on_show() -> Response:
        return answer(shelf=shelf, **describe_policies(menu))

    @routes.get("/records/{key}")
    def download(key: str) -> Response:
        with lock:
            line = find(key).to_json()
        headers = {"Content-Disposition": 'attachment; filename="gofish-game.jsonl"'}
        return Response(f"{line}\n", headers=headers, media_type="application/jsonl")

    @routes.get("/records/{key}/story")
    def story(key: str, seat: int | None = None) -> Response:
        with lock:
            review = Review(find(key), seat)
            return answer(
                rules=str(review.record.rules),
                ranks=describe_deck(review.record.rules),
                names=review.names,
                asks=review.asks,
                beats=review.beats(),
                winners=review.winners,
                verdict=review.verdict,
            )

    @routes.get("/records/{key}/steps/{step}")
    def position(key: str, step: int, policy: str, seat: int | None = None) -> Response:
        with lock:
            found = Review(find(key), seat).position(step, menu.adviser(policy))
        played = None if found.played is None else found.played._asdict()
        return answer(**vars(found) | {"played": played})

    @routes.get("/records/{key}/differences")
    def differences(key: str, policy: str, seat: int | None = None) -> Response:
        with lock:
            review, chosen = Review(find(key), seat), menu.adviser(policy)
            try:
                return answer(steps=review.differences(chosen), note=None)
            except ValueError as error:
                return answer(steps=[], note=str(error))

    return routes
