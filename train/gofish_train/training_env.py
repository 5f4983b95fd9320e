"""The environment of `gofish train`: it seats a league, and can show the critic every hand."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from gofish_env.arrays import Array
from gofish_env.checks import Refusal
from gofish_train.config import TrainConfig
from gofish_train.league import League
from gofish_train.vec_env import GoFishVecEnv


class Diverged(Refusal):
    def __str__(self) -> str:
        return (
            "training diverged: the network's numbers have grown out of range, and were not "
            "saved. Start a new run with a lower learning_rate."
        )


class Outcome(NamedTuple):
    observations: Array
    rewards: Array
    done: Array
    #: The games that `max_asks` ended, and their last observations.
    cut_off: Array
    last_seen: Array


class TrainingEnv(GoFishVecEnv):
    def __init__(self, config: TrainConfig, league: League) -> None:
        super().__init__(
            config.parallel_games,
            league.bots,
            rules=config.rules,
            observation=config.observation,
            history_length=config.history_length,
            reward=config.reward,
            on_illegal="raise",
            keep_log=False,
        )
        config.check_rollout(self.encoding)
        self._league = league
        self._show_hands = config.critic == "hands"
        if self._show_hands:
            size = self.encoding.size + self.rules.num_actions
            self.observation_space = spaces.Box(0.0, 1.0, (size,), np.float32)
        # Keeps a game of 13 books on the scale of a win, so that one set of settings fits both.
        self._reward_scale = self.rules.ranks**-0.5 if config.reward == "books" else 1.0
        self.games_ended, self.wins = 0, 0.0

    def reset(self) -> Array:
        """Deal every game, against the league as it now stands."""
        self._learner.opponents, self._learner.opponent_odds = self._league.pool()
        self.games_ended, self.wins = 0, 0.0
        return super().reset()

    def advance(self, actions: Array) -> Outcome:
        """`step`, without the cost of an info for each game."""
        learner = self._learner
        # Torch draws an illegal ask from logits that are NaN, or so vast as to outweigh the mask.
        if not self._masks[learner.all, actions].all():
            raise Diverged
        rewards, terminated, truncated = learner.step(actions)
        done, cut_off = terminated | truncated, np.flatnonzero(truncated)
        last_seen = self._observe(cut_off)[0] if len(cut_off) else np.empty(0)
        if len(ended := np.flatnonzero(done)):
            shares = learner.win_shares(ended)
            self._league.record(learner.lineups[ended], shares)
            self.games_ended += len(ended)
            self.wins += float(shares.sum())
            learner.deal(ended)
        return Outcome(self._observe_all(), rewards * self._reward_scale, done, cut_off, last_seen)

    def _observe(self, games: Array) -> tuple[Array, Array]:
        observations, masks = super()._observe(games)
        if not self._show_hands:
            return observations, masks
        players = self.rules.players
        others = (self._learner.seats[games, np.newaxis] + np.arange(1, players)) % players
        rows = np.arange(len(games))[:, np.newaxis]
        hands = self._learner.batch.hands_of(games)[rows, others].reshape(len(games), -1)
        return np.hstack([observations, hands / self.rules.suits], dtype=np.float32), masks
