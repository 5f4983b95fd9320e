"""The environment of `gofish train`: it seats a league, and can show the critic every hand."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from gofish_env.envs.self_play_batch import SelfPlayBatch
from gofish_env.rewards import win_rewards
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal
from gofish_train.config import TrainConfig
from gofish_train.league import SELF, League
from gofish_train.vec_env import GoFishVecEnv


class Diverged(Refusal):
    def __str__(self) -> str:
        return (
            "training diverged: the network's numbers have grown out of range, and were not "
            "saved. Start a new run with a lower learning_rate."
        )


class Outcome(NamedTuple):
    observations: Array
    #: [game, seat], or [game, 1] for a learner in one seat.
    rewards: Array
    done: Array
    #: The games that `max_asks` ended.
    cut_off: Array
    #: In self-play, the seat that would have moved next in each of those, and what it sees.
    last_seen: Array | None = None
    next_movers: Array | None = None


class TrainingEnv(GoFishVecEnv):
    """Of the config's table number `table`, with its share of the games.

    An observation ends with the other seats' hands if the shared network's critic sees them, or
    with every seat's, unscaled, for a user's network that `takes_hands`.
    """

    def __init__(
        self, config: TrainConfig, league: League, table: int = 0, takes_hands: bool = False
    ) -> None:
        super().__init__(
            len(range(table, config.parallel_games, len(config.table_rules))),
            league.bots,
            rules=config.table_rules[table],
            observation=config.observation,
            history_length=config.history_length,
            reward=config.reward,
            on_illegal="raise",
            keep_log=False,
            series=config.series,
        )
        self._league = league
        self._show_hands = takes_hands or config.critic == "hands"
        self._first_hand, self._hand_scale = (0, 1) if takes_hands else (1, self.rules.suits)
        if self._show_hands:
            size = self.encoding.size + (self.rules.players - self._first_hand) * self.rules.ranks
            self.observation_space = spaces.Box(0.0, 1.0, (size,), np.float32)
        # Keeps a game of 13 books on the scale of a win, so that one set of settings fits both.
        self._reward_scale = self.rules.ranks**-0.5 if config.reward == "books" else 1.0
        #: How much of each reward is `win`, in place of the config's.
        self.win_weight = 0.0
        self.games_ended, self.wins = 0, 0.0

    @property
    def movers(self) -> Array:
        """Which of the learner's seats is to move in each game. It has only one."""
        return np.zeros(self.num_envs, np.int64)

    def reset(self) -> Array:
        """Deal every game, against the league as it now stands."""
        self._seat_batch.draw_from(*self._league.pool())
        self.games_ended, self.wins = 0, 0.0
        return super().reset()

    def advance(self, actions: Array) -> Outcome:
        """`step`, without the cost of an info for each game."""
        seat_batch = self._seat_batch
        self._require_legal(actions)
        rewards, terminated, truncated = seat_batch.step(actions)
        done, cut_off = terminated | truncated, np.flatnonzero(truncated)
        rewards *= self._reward_scale * (1 - self.win_weight)
        if self.win_weight:
            ended = np.flatnonzero(terminated)
            rewards[ended] += self._win_rewards(seat_batch.win_shares(ended))
        self._deal_anew(np.flatnonzero(done))
        return Outcome(self._observe_all(), rewards[:, np.newaxis], done, cut_off)

    def _require_legal(self, actions: Array) -> None:
        # Torch draws an illegal ask from logits that are NaN, or so vast as to outweigh the mask.
        if not self._masks[self._seat_batch.all, actions].all():
            raise Diverged

    def _win_rewards(self, shares: Array) -> Array:
        return self.win_weight * win_rewards(shares, self.rules.players)

    def _deal_anew(self, ended: Array) -> None:
        if len(ended):
            shares = self._seat_batch.win_shares(ended)
            self._league.record(self._seat_batch.lineups[ended], shares)
            self.games_ended += len(ended)
            self.wins += float(shares.sum())
            self._seat_batch.deal(ended)

    def _observe(self, games: Array) -> tuple[Array, Array]:
        observations, masks = super()._observe(games)
        if not self._show_hands:
            return observations, masks
        rows, seats = self._seat_batch.seats_from_learner(games)
        hands = self._seat_batch.batch.hands_of(games)[rows, seats[:, self._first_hand :]]
        shown = hands.reshape(len(games), -1) / self._hand_scale
        return np.hstack([observations, shown], dtype=np.float32), masks


class SelfPlayEnv(TrainingEnv):
    """For a league with `SELF`. Each step is the ask of whichever of the learner's seats moves."""

    _batch_class = SelfPlayBatch
    _seat_batch: SelfPlayBatch

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._seat_batch.own_place = self._league.bots.index(SELF)

    @property
    def movers(self) -> Array:
        return self._seat_batch.seats

    def advance(self, actions: Array) -> Outcome:
        seat_batch = self._seat_batch
        self._require_legal(actions)
        rewards, truncated = seat_batch.step_seats(actions)
        done, cut_off = seat_batch.over, np.flatnonzero(truncated)
        last_seen = next_movers = None
        if len(cut_off):
            seat_batch.seats[cut_off] = next_movers = seat_batch.batch.movers[cut_off]
            last_seen = self._observe(cut_off)[0]
        rewards *= self._reward_scale * (1 - self.win_weight)
        if self.win_weight:
            ended = np.flatnonzero(done & ~truncated)
            rewards[ended] += self._win_rewards(seat_batch.batch.win_shares(ended))
        self._deal_anew(np.flatnonzero(done))
        return Outcome(self._observe_all(), rewards, done, cut_off, last_seen, next_movers)
