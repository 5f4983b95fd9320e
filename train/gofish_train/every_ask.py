"""Rollouts with one ask a step. The learner's memory sees them all, and PPO only its own."""

import numpy as np
import torch

from gofish_env import seat_advantages
from gofish_env.utils.arrays import Array
from gofish_env.utils.seeding import derive_rng
from gofish_train.config import TrainConfig
from gofish_train.networks.trainer_policy import Inputs, TrainerPolicy
from gofish_train.rollouts import Asks, Diverged, Rollout, draw, latest_of_each_seat
from gofish_train.training_env import TrainingEnv


class EveryAskCollector:
    """A `Collector` for which the others are one more seat, whose asks are not learned from.

    An ask is judged at the learner's next one. So each game's steps since its last judged ask are
    carried into the next rollout, with the state that they began from.
    """

    def __init__(
        self, env: TrainingEnv, policy: TrainerPolicy, config: TrainConfig, seed: int
    ) -> None:
        self._env, self._policy, self._config = env, policy, config
        env.reset(seed)
        self._turn, self._rng = env.turns(), derive_rng(seed, "the learner's asks")
        shape = env.games, *(policy.state_shape or [0])
        #: Now, and after the learner's last two asks of the episode.
        self._states, self._last, self._before_last = np.zeros((3, *shape), np.float32)
        self._steps: list[Asks] = []
        #: [game]: the first of `_steps` that no rollout has had.
        self._first = np.zeros(env.games, np.int64)
        self._asks_left = 0

    @torch.no_grad()
    def collect(self, win_weight: float = 0.0) -> Rollout:
        """Play up to `rollout_size` of the learner's asks, and any that the last rollout left."""
        self._policy.set_training_mode(False)
        # The last row is for the sequences that start with their episode.
        states = np.concatenate([self._before_last, 0 * self._before_last[:1]])
        self._asks_left += self._config.rollout_size
        while self._asks_left >= len(moves := np.flatnonzero(self._turn.movers == 0)):
            self._steps.append(self._play_step(moves, win_weight))
            self._asks_left -= len(moves)
        asks = Asks(*map(np.stack, zip(*self._steps, strict=True)))
        if not np.isfinite(asks.values).all():
            raise Diverged
        advantages = seat_advantages(
            *(asks.movers, asks.rewards.repeat(2, axis=2), asks.values[..., 0], asks.ends),
            truncated=asks.truncated,
            gamma=self._config.gamma,
            gae_lambda=self._config.gae_lambda,
        )
        rows, sequences = self._take_judged(asks)
        asks, advantages = Asks(*(column[rows] for column in asks)), advantages[rows]
        own = {"states": states, "sequences": sequences, "advantages": advantages}
        return Rollout(
            encoding=self._env.encoding,
            returns=asks.values + advantages[:, np.newaxis],
            moves=asks.movers == 0,
            state_rows=np.minimum(sequences, self._env.games),
            **{name: getattr(asks, name) for name in Rollout._fields if name in asks._fields} | own,
        )

    def _play_step(self, moves: Array, win_weight: float) -> Asks:
        env, turn, games = self._env, self._turn, self._env.games
        inputs = Inputs(env.encoding, turn.observations, turn.hands, self._states, [games], moves)
        logits, own_values, states = self._policy.run(inputs)
        actions, log_probs = np.zeros(games, np.int64), np.zeros(games, np.float32)
        values = np.zeros((games, 1), np.float32)
        values[moves], masks = own_values.cpu().numpy(), turn.action_masks[moves]
        actions[moves], log_probs[moves] = draw(logits.cpu().numpy(), masks, self._rng)
        rewards, ends, truncated, _ = env.step(actions, win_weight)
        if states is not None:
            self._states, ended = states.cpu().numpy(), np.flatnonzero(ends)
            self._before_last[moves], self._last[moves] = self._last[moves], self._states[moves]
            self._states[ended] = self._last[ended] = self._before_last[ended] = 0
        self._turn = env.turns()
        return Asks(*turn, ends, ends, values, actions, log_probs, rewards, ends, truncated)

    def _take_judged(self, asks: Asks) -> tuple[tuple[Array, ...], Array]:
        """The steps and games to learn from, and a number for the episode of each."""
        steps, games = np.indices(asks.ends.shape)
        is_new = steps >= self._first
        ends = asks.ends & is_new
        judged = (asks.movers == 0) & is_new & ~latest_of_each_seat(asks.movers, asks.ends, 2)
        sequences = (ends.cumsum(axis=0) - ends) * self._env.games + games
        last_judged = np.full(sequences.max() + 1, -1)
        np.maximum.at(last_judged, sequences[judged], steps[judged])
        rows = np.nonzero(
            is_new & (steps <= last_judged[sequences]) if self._states.size else judged
        )
        first = np.where(judged | ends, steps + 1, self._first).max(axis=0)
        self._steps, self._first = self._steps[first.min() :], first - first.min()
        return rows, sequences[rows]
