"""What the replay page may ask, of a file's games or of one that has just ended."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fastapi import APIRouter, Response

from gofish_agents.records import Record
from gofish_app.table.menu import Menu
from gofish_app.table.review import Review
from gofish_app.web.answers import answer, describe_deck, describe_policies
from gofish_env.checks import Refusal


@dataclass(frozen=True)
class Shelf:
    """The games of a file that are on show, and where the page starts."""

    file: str
    first: int
    #: How many players each game has.
    sizes: list[int]
    game: int
    seat: int | None


@dataclass(frozen=True)
class PlayedGame:
    """A record and, if it was played here, what its seats were called at the table."""

    record: Record
    names: Sequence[str] | None = None
    you: int | None = None
    labels: Sequence[str | None] = ()

    def review(self, seat: int | None) -> Review:
        return Review(self.record, seat, self.names, self.you)


def replay_routes(find: Callable[[str], PlayedGame], menu: Menu, shelf: Shelf | None) -> APIRouter:
    routes = APIRouter(prefix="/api")

    @routes.get("/shelf")
    def on_show() -> Response:
        return answer(shelf=shelf, **describe_policies(menu))

    @routes.get("/records/{key}")
    def download(key: str) -> Response:
        line = find(key).record.to_json()
        headers = {"Content-Disposition": 'attachment; filename="gofish-game.jsonl"'}
        return Response(f"{line}\n", headers=headers, media_type="application/jsonl")

    @routes.get("/records/{key}/story")
    def story(key: str, seat: int | None = None) -> Response:
        game = find(key)
        review = game.review(seat)
        return answer(
            rules=str(game.record.rules),
            ranks=describe_deck(game.record.rules),
            names=review.names,
            you=game.you,
            labels=game.labels,
            asks=review.asks,
            beats=review.beats(),
            winners=review.winners,
            verdict=review.verdict,
        )

    @routes.get("/records/{key}/steps/{step}")
    def position(
        key: str, step: int, policy: str | None = None, seat: int | None = None
    ) -> Response:
        adviser = None if policy is None else menu.adviser(policy)
        found = find(key).review(seat).position(step, adviser)
        played = None if found.played is None else found.played._asdict()
        return answer(**vars(found) | {"played": played})

    @routes.get("/records/{key}/differences")
    def differences(key: str, policy: str, seat: int | None = None) -> Response:
        review, chosen = find(key).review(seat), menu.adviser(policy)
        try:
            return answer(steps=review.differences(chosen), note=None)
        except Refusal as error:
            return answer(steps=[], note=str(error))

    return routes
