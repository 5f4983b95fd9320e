"""Stepping through a record. A step is the number of asks that have been played."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gofish_agents.analysis.decisions import MOST_ASKS_RATED, Turn
from gofish_agents.records import Record
from gofish_agents.records.names import composed
from gofish_app.table.coach import (
    Advice,
    Memory,
    advise,
    consult,
    follow,
    table_memory,
)
from gofish_app.table.names import display_names
from gofish_app.table.narration import Beat, narrate, verdict
from gofish_app.table.policy_calls import State
from gofish_env import Game, Policy, View
from gofish_env.text.ask_reader import Ask, ask_of
from gofish_env.utils.checks import Refusal, whole_number

MAX_ASKS = 10_000


@dataclass(frozen=True)
class Position:
    """What comes next. After the last ask there is only `memory`.

    `advice` is None at the asks of other seats than the watcher's, as it would show their cards.
    """

    memory: list[Memory]
    mover: int | None = None
    played: Ask | None = None
    advice: Advice | None = None


@dataclass(frozen=True)
class Cost:
    """The percentage points of win chance that an ask gave up beside `better`, a coach's ask."""

    points: int
    better: Ask


class Review:
    """A record, as `seat` saw it or with all cards open.

    `names` take the place of the record's, and the seat `you` is addressed as such. Only the
    asks of the `subject` are judged: that is `seat`, or else `you`, or for None every seat.
    """

    def __init__(
        self,
        record: Record,
        seat: int | None = None,
        names: Sequence[str] | None = None,
        you: int | None = None,
    ) -> None:
        self.record, self.asks, self.you = record, len(record.actions), you
        if self.asks > MAX_ASKS:
            raise Refusal(f"this game has {self.asks:,} asks, and a replay shows {MAX_ASKS:,}.")
        last_seat = record.rules.players - 1
        self.seat = None if seat is None else whole_number("seat", seat, 0, last_seat)
        self.subject = you if seat is None else self.seat
        self.names = display_names(names or record.players)
        self._end = record.replay()

    @property
    def winners(self) -> list[int]:
        return self._end.winners

    @property
    def verdict(self) -> str:
        if not self._end.over:
            return "The record stops here, before the end of the game."
        return verdict(self._end, self.names, self.you)

    def beats(self) -> list[Beat]:
        return narrate(self._end, self.names, self.seat, you=self.you)

    def position(self, step: int, policy: Policy | None = None) -> Position:
        view = self._view_at(whole_number("step", step, 0, self.asks))
        if step == self.asks:
            return Position(table_memory(view))
        earlier = self._movers_views(view.seat, step)
        advice = advise(view, policy, earlier) if self.seat in (None, view.seat) else None
        played = ask_of(view, self.record.actions[step])
        return Position(table_memory(view), view.seat, played, advice)

    def differences(self, policy: Policy) -> list[int]:
        """The steps at which the subject's ask is not among the policy's favourites."""
        states: list[State] = [None] * self.record.rules.players
        steps = []
        for view in self._movers_views(self.subject, self.asks):
            _, favourites = consult(policy, view, states[view.seat])
            if self.record.actions[view.asks] not in favourites:
                steps.append(view.asks)
            states[view.seat] = follow(policy, [view], states[view.seat])
        return steps

    def cost(self, step: int, policy: Policy) -> Cost | None:
        """Only a difference has a cost, and only beside the policy's own choice, so that the cost
        never contradicts the advice. One that is within its noise is None too."""
        view = self._view_at(whole_number("step", step, 0, self.asks - 1))
        if step >= MOST_ASKS_RATED or self.subject not in (None, view.seat):
            return None
        _, favourites = consult(policy, view, follow(policy, self._movers_views(view.seat, step)))
        if (action := self.record.actions[step]) in favourites:
            return None
        best, cost, _ = Turn(view, action).rate(among=favourites)
        return Cost(round(100 * cost), ask_of(view, best)) if cost else None

    def _view_at(self, step: int) -> View:
        game = Game.replay(self.record.rules, self.record.deck, self.record.actions[:step])
        return game.view(game.mover)

    def _movers_views(self, seat: int | None, stop: int) -> Iterator[View]:
        """What `seat`, or each seat, saw at its asks before step `stop`."""
        game = Game(self.record.rules, deck=self.record.deck)
        for action in self.record.actions[:stop]:
            if seat in (None, game.mover):
                yield game.view(game.mover)
            game.step(action)


def seat_of(record: Record, player: str, preferred: int | None = None) -> int | None:
    """Where `player` sits in this game, if anywhere. Of several seats, `preferred` or the first."""
    seats = [seat for seat, name in enumerate(record.players) if composed(name) == composed(player)]
    return preferred if preferred in seats else next(iter(seats), None)
