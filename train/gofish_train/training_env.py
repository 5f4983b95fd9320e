"""The games of `gofish train` at one table: the learner against its league."""

from typing import Any, NamedTuple

import numpy as np

from gofish_env.envs.self_play_batch import SelfPlayBatch
from gofish_env.envs.single_seat_batch import SingleSeatBatch
from gofish_env.rewards import win_rewards
from gofish_env.utils.arrays import Array
from gofish_train.config import TrainConfig
from gofish_train.league import SELF, League


class Turn(NamedTuple):
    """[game] of each: what the learner has before it where it is to move."""

    observations: Array
    #: As in `Inputs`.
    hands: Array
    action_masks: Array
    #: Which of the learner's seats that is. Without self-play it has only one, number 0, and
    #: with `every_ask` 1 says that the action is ignored.
    movers: Array


class Outcome(NamedTuple):
    """[game] of each. A game that has ended is dealt anew."""

    #: [game, seat of the learner]
    rewards: Array
    ends: Array
    #: Whether `max_asks` ended it.
    truncated: Array
    #: In self-play, the turns that would have come next in those games, if there are any.
    cut_off_turns: Turn | None = None


class TrainingEnv:
    """Of the config's table number `table`, with its share of the games."""

    def __init__(self, config: TrainConfig, league: League, table: int, shows_hands: bool) -> None:
        self.rules = rules = config.table_rules[table]
        self.games = len(range(table, config.parallel_games, len(config.table_rules)))
        self.seats = rules.players if config.is_self_play else 1
        names = "observation", "history_length", "reward", "series", "every_ask"
        settings: dict[str, Any] = {name: getattr(config, name) for name in names}
        settings |= {"rules": rules, "on_illegal": "raise", "keep_log": False}
        self._batch = (
            SelfPlayBatch(self.games, league.bots, league.bots.index(SELF), **settings)
            if config.is_self_play
            else SingleSeatBatch(self.games, league.bots, **settings)
        )
        self.encoding, self._league, self._shows_hands = self._batch.encoding, league, shows_hands
        # Keeps a game of 13 books on the scale of a win, so that one set of settings fits both.
        self._reward_scale = rules.ranks**-0.5 if config.reward == "books" else 1.0
        #: Since the last `reset`.
        self.games_ended, self.wins = 0, 0.0

    def reset(self, seed: int) -> None:
        """Deal every game, against the league as it now stands."""
        self._batch.draw_from(*self._league.pool())
        self._batch.reset(seed)
        self.games_ended, self.wins = 0, 0.0

    def turns(self, games: Array | None = None) -> Turn:
        batch, games = self._batch, self._batch.all if games is None else games
        observations, masks = batch.observe(games)
        hands = np.empty((len(games), 0, self.rules.ranks), np.float32)
        if self._shows_hands:
            hands = batch.batch.hands_of(games)[batch.seats_from_learner(games)].astype(np.float32)
        movers = 1 - batch.to_move if batch.every_ask else batch.seats % self.seats
        return Turn(observations, hands, masks, movers[games])

    def step(self, actions: Array, win_weight: float) -> Outcome:
        """`win_weight` is how much of each reward is `win`, in place of the config's."""
        batch, cut_off_turns = self._batch, None
        rewards, terminated, truncated = batch.step(actions)
        rewards = rewards.reshape(self.games, self.seats) * (self._reward_scale * (1 - win_weight))
        if win_weight:
            won = np.flatnonzero(terminated)
            shares = (
                batch.batch.win_shares(won) if self.seats > 1 else batch.win_shares(won)[:, None]
            )
            rewards[won] += win_weight * win_rewards(shares, self.rules.players)
        if self.seats > 1 and truncated.any():
            cut_off_turns = self.turns(np.flatnonzero(truncated))
        self._deal_anew(np.flatnonzero(ends := terminated | truncated))
        return Outcome(rewards, ends, truncated, cut_off_turns)

    def _deal_anew(self, ended: Array) -> None:
        if len(ended):
            shares = self._batch.win_shares(ended)
            self._league.record(self._batch.lineups[ended], shares)
            self._batch.deal(ended)
            self.games_ended += len(ended)
            self.wins += float(shares.sum())
