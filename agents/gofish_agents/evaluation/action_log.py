"""The asks of a round as they are made, and how a round that was cut short is taken up again."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gofish_agents.evaluation.schedule import RoundPlan
from gofish_agents.loading import is_built_in
from gofish_agents.records.games import NO_ASK, Games, last_actions
from gofish_agents.records.record import Line
from gofish_agents.text_policy import noting_stand_ins
from gofish_env import GameBatch, Policy
from gofish_env.seat_states import SeatStates
from gofish_env.turns import choose_asks
from gofish_env.utils.arrays import Array


class ResumePoint(NamedTuple):
    """A round between two steps. The policies share one generator, whose state is `rng`."""

    steps: int
    finished: Array
    rng: dict[str, Any] | None
    #: [game, seat, 2]: a text policy's asks, and how many a random ask stood in for.
    text_asks: Array


class ActionLog:
    """`known[game, ask]` was played before the match stopped, and `lines` were in its file.

    Another thread may read `point` and `games`.
    """

    def __init__(
        self,
        plan: RoundPlan,
        known: Array | None = None,
        point: ResumePoint | None = None,
        lines: dict[int, Line] | None = None,
    ) -> None:
        self.plan, self.lines = plan, lines or {}
        self.known = np.zeros((plan.size, 0), np.int8) if known is None else known
        self.point = point or ResumePoint(0, np.zeros(plan.size, bool), None, plan.no_text_asks())
        #: Of the players whose known asks were made with other weights, code or settings.
        self.changed_places: list[int] = []
        self._text_asks = self.point.text_asks.copy()
        self._steps: list[Array] = []

    def add_step(self, batch: GameBatch, rng: np.random.Generator) -> None:
        self._steps.append(np.where(batch.asks > len(self._steps), last_actions(batch), NO_ASK))
        if len(self._steps) > self.point.steps:
            finished, state = self.point.finished | batch.over, dict(rng.bit_generator.state)
            self.point = ResumePoint(len(self._steps), finished, state, self._text_asks.copy())

    def end(self) -> None:
        """A round whose games all end at the deal has no step."""
        finished = np.ones(self.plan.size, np.bool_)
        self.point = self.point._replace(finished=finished, text_asks=self._text_asks)

    def games(self, steps: int) -> Games:
        """The first `steps` steps, and all that was known."""
        played = self._steps[:steps]
        actions = np.full((self.plan.size, max(len(played), self.known.shape[1])), NO_ASK, np.int8)
        actions[:, : self.known.shape[1]] = self.known
        actions[:, : len(played)] = np.reshape(played, (-1, self.plan.size)).T
        return Games(self.plan.rules, self.plan.decks(), actions)

    def catch_up(
        self,
        batch: GameBatch,
        lineups: Array,
        policies: Sequence[Policy],
        states: dict[int, SeatStates],
        rng: np.random.Generator,
        after_step: Callable[[], None],
    ) -> Array:
        """Play the steps that have known asks. Returns the games, in the order of `play_turns`.

        Up to the resume point no policy is called, unless one remembers and must see its games
        again. Past it, built-in policies choose again, which keeps the generator in step, and a
        user's policy makes only the asks that are not known.

        With a text policy it plays on to the end, since it can count the stand-ins of each game.
        """
        point, games = self.point, np.arange(len(batch))
        unknown = itertools.repeat(np.full(len(batch), NO_ASK)) if self.plan.has_text else ()
        for step, known in enumerate(itertools.chain(self.known.T, unknown)):
            if len(games := games[~batch.over[games]]) == 0:
                break
            places = lineups[games, batch.movers[games]]
            order = np.argsort(places, kind="stable")
            games, places = games[order], places[order]
            actions = known[games].astype(np.int64)
            if (step >= point.steps or states) and not point.finished.all():
                for place, policy in enumerate(policies):
                    is_new = actions == NO_ASK
                    again = place in states or is_built_in(policy)
                    if len(rows := np.flatnonzero((places == place) & (is_new | again))):
                        state, some = states.get(place), games[rows]
                        with noting_stand_ins() as stood_in:
                            chosen = choose_asks(policy, state, batch, some, rng)
                        self._count(batch, some, is_new[rows], stood_in)
                        actions[rows] = np.where(is_new[rows], chosen, actions[rows])
            batch.step(actions, games)
            if step + 1 == point.steps and point.rng is not None:
                rng.bit_generator.state = point.rng
            after_step()
        return games

    def _count(self, batch: GameBatch, games: Array, is_new: Array, stood_in: list[bool]) -> None:
        # A user's policy may hand only some of its views on. The totals are right even then.
        for row, is_random in zip(itertools.cycle(range(len(games))), stood_in):
            self._text_asks[games[row], batch.movers[games[row]]] += is_new[row] * np.array(
                [1, is_random]
            )
