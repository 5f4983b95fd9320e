"""The asks of a round as they are made, and those that it had made before it stopped."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gofish_agents.evaluation.schedule import RoundPlan
from gofish_agents.records.games import NO_ASK, Games, last_actions
from gofish_agents.records.record import Line
from gofish_env import GameBatch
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
        #: Of the players that are not known to have made their known asks.
        self.changed_places: list[int] = []
        #: As in a `ResumePoint`, but up to the latest ask.
        self.text_asks = self.point.text_asks.copy()
        self._steps: list[Array] = []

    def add_step(self, batch: GameBatch, rng: np.random.Generator) -> None:
        self._steps.append(np.where(batch.asks > len(self._steps), last_actions(batch), NO_ASK))
        if len(self._steps) > self.point.steps:
            finished, state = self.point.finished | batch.over, dict(rng.bit_generator.state)
            self.point = ResumePoint(len(self._steps), finished, state, self.text_asks.copy())

    def end(self) -> None:
        """A round whose games all end at the deal has no step."""
        finished = np.ones(self.plan.size, np.bool_)
        self.point = self.point._replace(finished=finished, text_asks=self.text_asks)

    def games(self, steps: int) -> Games:
        """The first `steps` steps, and all that was known."""
        played = self._steps[:steps]
        actions = np.full((self.plan.size, max(len(played), self.known.shape[1])), NO_ASK, np.int8)
        actions[:, : self.known.shape[1]] = self.known
        actions[:, : len(played)] = np.reshape(played, (-1, self.plan.size)).T
        return Games(self.plan.rules, self.plan.decks(), actions)
