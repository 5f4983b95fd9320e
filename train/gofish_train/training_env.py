"""The environment of `gofish train`: it seats a league, and can show the critic every hand."""

from __future__ import annotations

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
        self._learner.opponents = self._league.members
        self._learner.opponent_odds = self._league.odds()
        self.games_ended, self.wins = 0, 0.0
        return super().reset()

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, object]]]:
        # Only logits that are NaN, or so vast that they outweigh the mask, give an illegal ask.
        if not self._masks[self._learner.all, self._actions].all():
            raise Diverged
        observations, rewards, done, infos = super().step_wait()
        return observations, rewards * self._reward_scale, done, infos

    def _on_games_ended(self, games: Array, win_shares: Array) -> None:
        self._league.record(self._learner.lineups[games], win_shares)
        self.games_ended += len(games)
        self.wins += float(win_shares.sum())

    def _observe(self, games: Array) -> tuple[Array, Array]:
        observations, masks = super()._observe(games)
        if not self._show_hands:
            return observations, masks
        players = self.rules.players
        others = (self._learner.seats[games, np.newaxis] + np.arange(1, players)) % players
        rows = np.arange(len(games))[:, np.newaxis]
        hands = self._learner.batch.hands_of(games)[rows, others].reshape(len(games), -1)
        return np.hstack([observations, hands / self.rules.suits], dtype=np.float32), masks
