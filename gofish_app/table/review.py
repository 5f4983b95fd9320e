"""Stepping through a record. A step is the number of asks that have been played."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gofish_agents.analysis.decisions import turns_of
from gofish_agents.records import Record
from gofish_agents.records.blocks import composed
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
    """The chance of winning that the ask after `step` gave up beside the `best`, as in `Rating`."""

    step: int
    seat: int
    cost: float
    fair_cost: float
    best: Ask


class Review:
    """A record, as `seat` saw it or with all cards open.

    `names` take the place of the record's, and the seat `you` is addressed as such.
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
        record, step = self.record, whole_number("step", step, 0, self.asks)
        game = Game.replay(record.rules, record.deck, record.actions[:step])
        view = game.view(game.mover)
        if step == self.asks:
            return Position(table_memory(view))
        earlier = self._movers_views(game.mover, step)
        advice = advise(view, policy, earlier) if self.seat in (None, game.mover) else None
        return Position(table_memory(view), game.mover, ask_of(view, record.actions[step]), advice)

    def differences(self, policy: Policy) -> list[int]:
        """The steps at which the next ask is not among the policy's favourites."""
        states: list[State] = [None] * self.record.rules.players
        steps = []
        for view in self._movers_views(self.seat, self.asks):
            _, favourites = consult(policy, view, states[view.seat])
            if self.record.actions[view.asks] not in favourites:
                steps.append(view.asks)
            states[view.seat] = follow(policy, [view], states[view.seat])
        return steps

    def costs(self, start: int = 0) -> Iterator[Cost]:
        """Of the asks from step `start` on. As with advice, another seat's would tell its cards."""
        seats = range(self.record.rules.players) if self.seat is None else [self.seat]
        for turn in turns_of(self.record, seats):
            if (view := turn.view).asks >= start:
                rating = turn.rate()
                best = ask_of(view, rating.best)
                yield Cost(view.asks, view.seat, rating.cost, rating.fair_cost, best)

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
