"""The asks of a round as they are made, and how a round that was cut short is taken up again."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gofish_agents.evaluation.schedule import RoundPlan
from gofish_agents.loading import is_built_in
from gofish_agents.records.games import NO_ASK, Games, last_actions
from gofish_agents.text_policy import Tally
from gofish_env import GameBatch
from gofish_env.seat_states import SeatStates
from gofish_env.turns import choose_asks
from gofish_env.utils.arrays import Array


class ResumePoint(NamedTuple):
    """A round between two steps. The policies share one generator, whose state is `rng`."""

    steps: int
    finished: Array
    rng: dict[str, Any] | None
    tally: Tally


class ActionLog:
    """`known[game, ask]` was played before the match stopped. Another thread may read `games`."""

    def __init__(
        self, plan: RoundPlan, known: Array | None = None, mark: ResumePoint | None = None
    ) -> None:
        self.plan = plan
        self.known = np.zeros((plan.size, 0), np.int8) if known is None else known
        self.mark = mark or ResumePoint(0, np.zeros(plan.size, np.bool_), None, {})
        self._steps: list[Array] = []

    def add_step(self, batch: GameBatch, rng: np.random.Generator, tally: Tally) -> None:
        self._steps.append(np.where(batch.asks > len(self._steps), last_actions(batch), NO_ASK))
        if len(self._steps) > self.mark.steps:
            state = dict(rng.bit_generator.state)
            self.mark = ResumePoint(
                len(self._steps), self.mark.finished | batch.over, state, dict(tally)
            )

    def end(self) -> None:
        """A round whose games all end at the deal has no step."""
        self.mark = self.mark._replace(finished=np.ones(self.plan.size, np.bool_))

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
        states: dict[int, SeatStates],
        rng: np.random.Generator,
        after_step: Callable[[], None],
    ) -> Array:
        """Play the steps that have known asks. Returns the games, in the order of `play_turns`.

        Up to the mark no policy is called, unless one remembers and must see its games again.
        Past it, built-in policies choose again, which keeps the generator in step, and a user's
        policy makes only the asks that are not known.
        """
        mark, lineups, games = self.mark, self.plan.lineups(), np.arange(len(batch))
        for step, known in enumerate(self.known.T):
            games = games[~batch.over[games]]
            places = lineups[games, batch.movers[games]]
            order = np.argsort(places, kind="stable")
            games, places = games[order], places[order]
            actions = known[games].astype(np.int64)
            if (step >= mark.steps or states) and not mark.finished.all():
                for place, policy in enumerate(self.plan.pairing.policies):
                    is_new = actions == NO_ASK
                    again = place in states or is_built_in(policy)
                    if len(rows := np.flatnonzero((places == place) & (is_new | again))):
                        chosen = choose_asks(policy, states.get(place), batch, games[rows], rng)
                        actions[rows] = np.where(is_new[rows], chosen, actions[rows])
            batch.step(actions, games)
            if step + 1 == mark.steps and mark.rng is not None:
                rng.bit_generator.state = mark.rng
            after_step()
        return games
