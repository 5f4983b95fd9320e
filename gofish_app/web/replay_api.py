"""What the replay page may ask, of a file's games or of one that has just ended."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fastapi import APIRouter, Response

from gofish_agents.analysis.decisions import MOST_ASKS_RATED, chances_through
from gofish_agents.records import Record
from gofish_agents.records.names import composed
from gofish_app.table.menu import Menu
from gofish_app.table.names import display_names
from gofish_app.table.record_index import RecordIndex
from gofish_app.table.review import Review, seat_of
from gofish_app.table.rule_words import title
from gofish_app.web.responses import answer, describe_deck, describe_policies
from gofish_env.utils.checks import Refusal

_PLAYERS_OFFERED = 200


@dataclass(frozen=True)
class Opening:
    """Where the page of a file starts, unless its address says otherwise."""

    file: str
    game: int = 1
    ask: int = 0
    seat: int | None = None
    player: str | None = None


@dataclass(frozen=True)
class PlayedGame:
    """A record and, if it was played here, what its seats were called at the table."""

    record: Record
    names: Sequence[str] | None = None
    you: int | None = None
    labels: Sequence[str | None] = ()

    def review(self, seat: int | None) -> Review:
        return Review(self.record, seat, self.names, self.you)


def index_routes(index: RecordIndex, opening: Opening, menu: Menu) -> APIRouter:
    routes = APIRouter(prefix="/api")

    @routes.get("/index")
    def on_show() -> Response:
        return answer(index=vars(opening) | {"count": len(index)}, **describe_policies(menu))

    @routes.get("/index/games")
    def games(player: str | None = None, outcome: str | None = None, at: int = 1) -> Response:
        page = index.look(player, outcome, at)
        names = page.players[:_PLAYERS_OFFERED]
        labels = zip(names, display_names(names, "player"), strict=True)
        return answer(
            **vars(page) | {"players": [{"name": n, "label": text} for n, text in labels]}
        )

    return routes


def replay_routes(find: Callable[[str], PlayedGame], menu: Menu) -> APIRouter:
    routes = APIRouter(prefix="/api")

    @routes.get("/records/{key}")
    def download(key: str) -> Response:
        line = find(key).record.to_json()
        headers = {"Content-Disposition": 'attachment; filename="gofish-game.jsonl"'}
        return Response(f"{line}\n", headers=headers, media_type="application/jsonl")

    @routes.get("/records/{key}/story")
    def story(key: str, seat: int | None = None, player: str | None = None) -> Response:
        game = find(key)
        review = game.review(seat if player is None else seat_of(game.record, player, seat))
        return answer(
            seat=review.seat,
            players=list(map(composed, game.record.players)),
            rules=title(game.record.rules),
            refusals=menu.refusals(game.record.rules),
            subject=review.subject,
            most_rated=MOST_ASKS_RATED,
            rated=review.rated_steps(),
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
        review = find(key).review(seat)
        found = review.position(step, None if policy is None else menu.adviser(policy))
        played = None if found.played is None else found.played._asdict()
        comment = review.comment(found, "" if policy is None else menu.labels[policy])
        return answer(**vars(found) | {"played": played}, comment=comment)

    @routes.get("/records/{key}/chances")
    def chances(key: str) -> Response:
        record = find(key).review(None).record
        return answer(chances=chances_through(record).round(4).tolist())

    @routes.get("/records/{key}/costs/{step}")
    def cost(key: str, step: int, seat: int | None = None) -> Response:
        """One at a time, so that a page which has moved on leaves no work behind."""
        rating = find(key).review(seat).rating(step)
        return answer(cost=rating.cost if rating else 0)

    @routes.get("/records/{key}/differences")
    def differences(key: str, policy: str, seat: int | None = None) -> Response:
        review, chosen = find(key).review(seat), menu.adviser(policy)
        try:
            return answer(steps=review.differences(chosen), note=None)
        except Refusal as error:
            return answer(steps=[], note=str(error))

    return routes
