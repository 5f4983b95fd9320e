"""A learner that may sit in several seats of each game: the core of self-play."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gofish_env.engine import loops
from gofish_env.envs.single_seat_batch import SingleSeatBatch
from gofish_env.turns import LEARNER, play_turns
from gofish_env.utils.arrays import Array


class SelfPlayBatch(SingleSeatBatch):
    """The learner has its own seat, and each seat for which the opponent at `own_place` is drawn.

    `seats` is the one of them that is to move, or in a game that was cut off the next mover.
    """

    def __init__(self, size: int, opponents: Any, own_place: int, **settings: Any) -> None:
        super().__init__(size, opponents, **settings)
        self._own_place = own_place

    def _draw_opponents(self, games: int) -> Array:
        drawn = super()._draw_opponents(games)
        return np.where(drawn == self._own_place, LEARNER, drawn)

    def _play_opponents(self, games: Array) -> None:
        self._earned = play_turns(
            *(self.batch, games, self.lineups, self.policies, self._policy_rng),
            states=self._opponent_states,
            movers=self._movers,
        )
        self.over = (self._movers < 0) & ~self.unplayed
        np.copyto(self.seats, self._movers, where=self._movers >= 0)

    def step(self, actions: ArrayLike, stacklevel: int = 0) -> tuple[Array, Array, Array]:
        """The rewards are [game, seat]. No game may be over, and no ask illegal."""
        self.require_started()
        batch, games = self.batch, np.flatnonzero(~self.unplayed)
        asks = batch._check_in_space(actions, len(batch)).take(games)
        batch._require_legal(games, asks)
        self.unplayed[:] = False
        with self._users_code():
            paid, self._movers[games] = batch._step(games, asks)
            self._play_opponents(games)
        self._earned[games] += paid
        if (truncated := self._movers == loops.CUT_SHORT).any():
            self.seats[truncated] = batch.movers[truncated]
        return self._earned, self.over & ~truncated, truncated

    def win_shares(self, games: Array) -> Array:
        """The mean over the learner's seats."""
        own = self.lineups[games] == LEARNER
        return (self.batch.win_shares(games) * own).sum(axis=1) / own.sum(axis=1)
