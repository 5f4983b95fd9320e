"""The learner's asks at one table, and their advantages. Each seat has its own returns."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import torch

from gofish_env import Encoding, seat_advantages
from gofish_env.utils.arrays import Array
from gofish_train.config import TrainConfig
from gofish_train.training_env import Diverged, TrainingEnv


class Asks(NamedTuple):
    """[step, game] of each. `rewards` has a column for each seat that may be the learner's, and
    `values` one for each that the critic values, from the mover round the table."""

    observations: Array
    action_masks: Array
    actions: Array
    log_probs: Array
    values: Array
    movers: Array
    rewards: Array
    ends: Array
    truncated: Array
    #: A number for each seat of each episode.
    sequences: Array


class Samples(NamedTuple):
    """[sample] of each, in the order in which SB3 takes them, and then its sequence. The samples
    of one sequence are a seat's consecutive asks, in order."""

    observations: Array
    actions: Array
    values: Array
    log_probs: Array
    advantages: Array
    returns: Array
    action_masks: Array
    sequences: Array


class Collector:
    """Plays a policy in `env` from fresh deals, a rollout at a time.

    A critic that values all the learner's seats judges an ask at the next step, whoever moves then.
    Any other must wait for the seat's next ask, so each seat's latest is carried into the next
    rollout.
    """

    def __init__(self, env: TrainingEnv, policy: Any, config: TrainConfig) -> None:
        self.encoding: Encoding = env.encoding
        self._env, self._policy, self._config = env, policy, config
        seats, games = env.rules.players if config.is_self_play else 1, env.num_envs
        self._games = np.arange(games)
        self._states = np.zeros((games, seats, policy.state_size), np.float32)
        self._sequences = np.arange(games * seats).reshape(games, seats)
        self._seen = self._with_state(env.reset())
        seats_valued = seats if config.values_every_seat else 1
        #: [seat, game]: which of the first rows of `_asks` hold a carried ask.
        self._carried = np.zeros((0 if seats_valued == seats else seats, games), np.bool_)
        rows = len(self._carried) + config.rollout_steps, games
        self._asks = Asks(
            observations=np.zeros((*rows, self._seen.shape[1]), np.float32),
            action_masks=np.zeros((*rows, env.rules.num_actions), np.int8),
            actions=np.zeros((*rows, 1), np.int64),
            log_probs=np.zeros(rows, np.float32),
            values=np.zeros((*rows, seats_valued), np.float32),
            movers=np.zeros(rows, np.int64),
            rewards=np.zeros((*rows, seats), np.float32),
            ends=np.zeros(rows, np.bool_),
            truncated=np.zeros(rows, np.bool_),
            sequences=np.zeros(rows, np.int64),
        )
        self._asks.movers[: len(self._carried)] = np.arange(len(self._carried))[:, np.newaxis]

    @torch.no_grad()
    def collect(self) -> Samples:
        """The next rollout writes over their arrays."""
        self._policy.sit_at(self.encoding)
        asks, carried = self._asks, len(self._carried)
        for step in range(carried, len(asks.movers)):
            self._play_step(asks, step)
        if not np.isfinite(asks.values).all():
            raise Diverged
        asks, gains = self._judge_at_next_ask(asks) if carried else self._judge_at_next_step(asks)
        figures = asks.values, asks.log_probs, gains[..., 0].copy(), gains + asks.values
        columns = asks.observations, asks.actions, *figures, asks.action_masks, asks.sequences
        return Samples(*(column.reshape(-1, *column.shape[2:]) for column in columns))

    def _play_step(self, asks: Asks, step: int) -> None:
        env, policy, masks = self._env, self._policy, self._env.action_masks()
        chosen = policy(torch.as_tensor(self._seen, device=policy.device), False, masks)
        actions, asks.values[step], asks.log_probs[step] = (each.cpu().numpy() for each in chosen)
        asks.observations[step], asks.action_masks[step] = self._seen, masks
        asks.actions[step, :, 0], asks.movers[step] = actions, env.movers
        asks.sequences[step] = self._sequences[self._games, env.movers]
        if policy.state_shape:
            self._states[self._games, env.movers] = policy.next_state.cpu().numpy()
        seen, asks.rewards[step], asks.ends[step], cut_off, *last = env.advance(actions)
        self._states[asks.ends[step]] = 0
        self._sequences[asks.ends[step]] += self._sequences.size
        self._seen = self._with_state(seen)
        asks.truncated[step] = False
        asks.truncated[step, cut_off] = True
        if not self._config.is_self_play:
            # The critic knows only views of a seat that is to move, and would pay for a stall. So
            # the last ask before a cut-off earns just what was expected of it.
            asks.rewards[step, cut_off] = asks.values[step, cut_off]
        elif len(cut_off) and self._config.values_every_seat:
            asks.rewards[step, cut_off] += self._config.gamma * self._values_by_seat(*last)

    def _with_state(self, seen: Array) -> Array:
        if not self._policy.state_shape:
            return seen
        return np.hstack([seen, self._states[self._games, self._env.movers]])

    def _values_by_seat(self, seen: Any, movers: Any) -> Array:
        """[game, seat], from the view of the seat that is to move."""
        given = torch.as_tensor(seen, device=self._policy.device)
        return _turned(self._policy.predict_values(given).cpu().numpy(), -movers)

    def _judge_at_next_step(self, asks: Asks) -> tuple[Asks, Array]:
        last = self._values_by_seat(self._seen, self._env.movers)
        by_seat = np.concatenate([_turned(asks.values, -asks.movers), last[np.newaxis]])
        discounts = np.float32(self._config.gamma) * ~asks.ends[..., np.newaxis]
        gains = asks.rewards + discounts * by_seat[1:] - by_seat[:-1]
        for step in reversed(range(len(gains) - 1)):
            gains[step] += self._config.gae_lambda * discounts[step] * gains[step + 1]
        return asks, _turned(gains, asks.movers)

    def _judge_at_next_ask(self, asks: Asks) -> tuple[Asks, Array]:
        advantages = seat_advantages(
            *(asks.movers, asks.rewards, asks.values[..., 0], asks.ends),
            truncated=asks.truncated,
            gamma=self._config.gamma,
            gae_lambda=self._config.gae_lambda,
        )
        made = np.ones_like(asks.ends)
        made[: len(self._carried)] = self._carried
        waiting = _latest_of_each_seat(asks)
        rows = np.nonzero(made & ~waiting)
        judged, gains = Asks(*(column[rows][np.newaxis] for column in asks)), advantages[rows]
        self._carry(asks, *np.nonzero(made & waiting))
        return judged, gains[np.newaxis, :, np.newaxis]

    def _carry(self, asks: Asks, steps: Array, games: Array) -> None:
        """Move these asks to the row of their seat, with all that it has been paid since."""
        seats = asks.movers[steps, games]
        paid = asks.rewards[::-1].cumsum(axis=0)[::-1][steps, games, seats]
        for column in (
            asks.observations,
            asks.action_masks,
            asks.actions,
            asks.log_probs,
            asks.values,
            asks.sequences,
        ):
            column[seats, games] = column[steps, games]
        self._carried[:] = asks.rewards[: len(self._carried)] = 0
        self._carried[seats, games], asks.rewards[seats, games, seats] = True, paid


def _turned(by_seat: Array, first: Array) -> Array:
    """[..., seat], from the seat `first` round the table."""
    if (seats := by_seat.shape[-1]) == 1:
        return by_seat
    return np.take_along_axis(by_seat, (np.arange(seats) + first[..., np.newaxis]) % seats, -1)


def _latest_of_each_seat(asks: Asks) -> Array:
    """[step, game]: neither the end of its game nor another ask of its seat has followed it."""
    latest, games = np.empty_like(asks.ends), np.arange(asks.ends.shape[1])
    followed = np.zeros(asks.rewards.shape[1:], np.bool_)
    for step in reversed(range(len(latest))):
        followed[asks.ends[step]] = True
        latest[step] = ~followed[games, asks.movers[step]]
        followed[games, asks.movers[step]] = True
    return latest
