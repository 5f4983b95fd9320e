"""A learner that may sit in several seats of each game: the core of self-play."""

from __future__ import annotations

from typing import Any

import numpy as np

from gofish_env.engine import loops
from gofish_env.envs.single_seat_batch import SingleSeatBatch
from gofish_env.turns import LEARNER, play_turns
from gofish_env.utils.arrays import Array


class SelfPlayBatch(SingleSeatBatch):
    """The learner has its own seat, and each seat for which the opponent at `own_place` is drawn.

    `seats` is the one of them that is to move, and `step_seats` takes the place of `step`.
    """

    own_place = 0
    deals_again = True

    def __init__(self, *args: Any, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self._earned = np.zeros(self.lineups.shape, np.float32)

    def _draw_opponents(self, games: int) -> Array:
        drawn = super()._draw_opponents(games)
        return np.where(drawn == self.own_place, LEARNER, drawn)

    def _play_opponents(self, games: Array) -> None:
        self._earned = play_turns(
            *(self.batch, games, self.lineups, self.policies, self._policy_rng),
            states=self._opponent_states,
            movers=self._movers,
        )
        self.over = self._movers < 0
        np.copyto(self.seats, self._movers, where=~self.over)

    def step_seats(self, actions: Array) -> tuple[Array, Array]:
        """Play an ask in every game, and the opponents' replies. No game may be over.

        Returns rewards[game, seat], and which games `max_asks` ended.
        """
        self.require_started()
        asks = self.batch._check_in_space(actions, len(self.all))
        self.batch._require_legal(self.all, asks)
        with self._users_code():
            paid, self._movers[:] = self.batch._step(self.all, asks)
            self._play_opponents(self.all)
        return paid + self._earned, self._movers == loops.CUT_SHORT

    def win_shares(self, games: Array) -> Array:
        """The mean over the learner's seats."""
        own = self.lineups[games] == LEARNER
        shares: Array = (self.batch.win_shares(games) * own).sum(axis=1) / own.sum(axis=1)
        return shares
