"""Stepping through a record. A step is the number of asks that have been played."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gofish_agents.records import Record, iter_records
from gofish_app.table.coach import (
    Advice,
    Ask,
    Memory,
    advise,
    ask_of,
    consult,
    follow,
    table_memory,
)
from gofish_app.table.names import display_names
from gofish_app.table.narration import Beat, count_of, narrate, verdict
from gofish_app.table.policy_calls import State
from gofish_env import Game, Policy, View
from gofish_env.checks import Refusal, whole_number

MAX_ASKS = 10_000
GAMES_PER_BLOCK = 1000


@dataclass(frozen=True)
class Position:
    """What comes next. After the last ask there is only `memory`.

    `advice` is None at the asks of other seats than the watcher's, as it would show their cards.
    """

    memory: list[Memory]
    mover: int | None = None
    played: Ask | None = None
    advice: Advice | None = None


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

    def _movers_views(self, seat: int | None, stop: int) -> Iterator[View]:
        """What `seat`, or each seat, saw at its asks before step `stop`."""
        game = Game(self.record.rules, deck=self.record.deck)
        for action in self.record.actions[:stop]:
            if seat in (None, game.mover):
                yield game.view(game.mover)
            game.step(action)


def read_block(path: str | Path, game: int) -> tuple[dict[int, Record], bool]:
    """The block of a file's games that holds `game`, numbered from 1, and whether more follow."""
    game = whole_number("the game's number", game, 1)
    first = game - (game - 1) % GAMES_PER_BLOCK
    records = itertools.islice(iter_records(path, start=first - 1), GAMES_PER_BLOCK + 1)
    block = dict(enumerate(records, first))
    if game not in block:
        # Games that were skipped were not counted.
        held = count_of(max(block, default=0), "game") if block or first == 1 else "too few games"
        raise Refusal(f"{path} holds {held}, so it has no game {game:,}.")
    has_more = block.pop(first + GAMES_PER_BLOCK, None) is not None
    return block, has_more
