"""Rollouts with one ask a step. The learner's memory sees them all, and PPO only its own."""

import numpy as np

from gofish_env.utils.arrays import Array
from gofish_train.networks.trainer_policy import Inputs
from gofish_train.rollouts import Asks, Collector, draw, latest_of_each_seat
from gofish_train.training_env import TrainingEnv


class EveryAskCollector(Collector):
    """The others count as one more seat, whose asks are not learned from.

    An ask is judged at the learner's next one. So each game's steps since its last judged ask are
    carried into the next rollout, with the state that they began from.
    """

    def _start(self, env: TrainingEnv, state_shape: tuple[int, ...]) -> None:
        shape = 3, env.games, *state_shape
        #: Now, and after the learner's last two asks of the episode.
        self._states, self._last, self._before_last = np.zeros(shape, np.float32)
        self._steps: list[Asks] = []
        #: [game]: the first of `_steps` that no rollout has had.
        self._first = np.zeros(env.games, np.int64)
        self._asks_left = 0

    def _play(self, win_weight: float) -> Asks:
        """Up to `rollout_size` of the learner's asks, and any that the last rollout left."""
        # The last row is for the sequences that start with their episode.
        self._first_states = np.concatenate([self._before_last, 0 * self._before_last[:1]])
        self._asks_left += self._config.rollout_size
        while self._asks_left >= (moves := int(np.count_nonzero(self._turn.movers == 0))):
            self._steps.append(self._play_step(win_weight))
            self._asks_left -= moves
        return Asks(*map(np.stack, zip(*self._steps, strict=True)))

    def _play_step(self, win_weight: float) -> Asks:
        env, turn, games = self._env, self._turn, self._env.games
        moves = np.flatnonzero(turn.movers == 0)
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
        # `ends` holds the places of the sequences and states, which `_judge` fills in.
        return Asks(*turn, ends, ends, values, actions, log_probs, rewards, ends, truncated)

    def _judge(self, asks: Asks) -> tuple[Asks, Array]:
        """A learner with a state also gets the others' asks that lead up to a judged one."""
        advantages = self._seat_advantages(asks, asks.rewards.repeat(2, axis=2))
        steps, games = np.indices(asks.ends.shape)
        is_new = steps >= self._first
        ends = asks.ends & is_new
        judged = (asks.movers == 0) & is_new & ~latest_of_each_seat(asks.movers, asks.ends, 2)
        sequences = (ends.cumsum(axis=0) - ends) * self._env.games + games
        last_judged = np.full(sequences.max() + 1, -1)
        np.maximum.at(last_judged, sequences[judged], judged.nonzero()[0])
        leads_up = is_new & (steps <= last_judged[sequences])
        rows = np.nonzero(leads_up if self._states.size else judged)
        first = np.where(judged | ends, steps + 1, self._first).max(axis=0)
        self._steps, self._first = self._steps[first.min() :], first - first.min()
        taken = Asks(*(column[rows] for column in asks))
        taken.states, taken.sequences = self._first_states, sequences[rows]
        return taken, advantages[rows]
