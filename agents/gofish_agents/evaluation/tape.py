"""The asks of a round as they are made, and how a round that was cut short is taken up again."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gofish_agents.evaluation.schedule import RoundPlan
from gofish_agents.loading import is_built_in
from gofish_agents.records.games import NO_ASK, Games, last_actions
from gofish_agents.text import Tally
from gofish_env import GameBatch
from gofish_env.arrays import Array
from gofish_env.seat_states import SeatStates
from gofish_env.turns import choose_asks


class Mark(NamedTuple):
    """A round between two laps. The policies share one generator, whose state is `rng`."""

    laps: int
    finished: Array
    rng: dict[str, Any] | None
    tally: Tally


class Tape:
    """`known[game, ask]` is what an earlier sitting played. Another thread may read `games`."""

    def __init__(
        self, plan: RoundPlan, known: Array | None = None, mark: Mark | None = None
    ) -> None:
        self.plan = plan
        self.known = np.zeros((plan.size, 0), np.int8) if known is None else known
        self.mark = mark or Mark(0, np.zeros(plan.size, np.bool_), None, {})
        self._laps: list[Array] = []

    def add_lap(self, batch: GameBatch, rng: np.random.Generator, tally: Tally) -> None:
        self._laps.append(np.where(batch.asks > len(self._laps), last_actions(batch), NO_ASK))
        if len(self._laps) > self.mark.laps:
            state = dict(rng.bit_generator.state)
            self.mark = Mark(len(self._laps), self.mark.finished | batch.over, state, dict(tally))

    def end(self) -> None:
        """A round whose games all end at the deal has no lap."""
        self.mark = self.mark._replace(finished=np.ones(self.plan.size, np.bool_))

    def games(self, laps: int) -> Games:
        """The first `laps` laps, and all that was known."""
        played = self._laps[:laps]
        actions = np.full((self.plan.size, max(len(played), self.known.shape[1])), NO_ASK, np.int8)
        actions[:, : self.known.shape[1]] = self.known
        actions[:, : len(played)] = np.reshape(played, (-1, self.plan.size)).T
        return Games(self.plan.rules, self.plan.decks(), actions)

    def catch_up(
        self,
        batch: GameBatch,
        states: dict[int, SeatStates],
        rng: np.random.Generator,
        after_lap: Callable[[], None],
    ) -> Array:
        """Play the laps that have known asks. Returns the games, in the order of `play_turns`.

        Up to the mark no policy is called, unless one remembers and must see its games again.
        Past it, built-in policies choose again, which keeps the generator in step, and a user's
        policy makes only the asks that are not known.
        """
        mark, lineups, games = self.mark, self.plan.lineups(), np.arange(len(batch))
        for lap, known in enumerate(self.known.T):
            games = games[~batch.over[games]]
            places = lineups[games, batch.movers[games]]
            order = np.argsort(places, kind="stable")
            games, places = games[order], places[order]
            actions = known[games].astype(np.int64)
            if (lap >= mark.laps or states) and not mark.finished.all():
                for place, policy in enumerate(self.plan.pairing.policies):
                    is_new = actions == NO_ASK
                    again = place in states or is_built_in(policy)
                    if len(rows := np.flatnonzero((places == place) & (is_new | again))):
                        chosen = choose_asks(policy, states.get(place), batch, games[rows], rng)
                        actions[rows] = np.where(is_new[rows], chosen, actions[rows])
            batch.step(actions, games)
            if lap + 1 == mark.laps and mark.rng is not None:
                rng.bit_generator.state = mark.rng
            after_lap()
        return games
