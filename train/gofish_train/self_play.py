"""PPO for a learner in several seats of a game, each of which has returns of its own."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from gofish_env import seat_advantages
from gofish_env.utils.arrays import Array
from gofish_train.ppo import BatchPPO, Rollout
from gofish_train.training_env import Diverged


class Asks(NamedTuple):
    """[step, game] of each. `rewards` has a column for each seat, and `values` one for each that
    the critic values, from the mover round the table."""

    observations: Array
    action_masks: Array
    actions: Array
    log_probs: Array
    values: Array
    movers: Array
    rewards: Array
    ends: Array
    truncated: Array


class SelfPlayRollout(Rollout):
    """Holds any number of asks."""

    def reset(self) -> None:
        """`hold` brings the arrays."""

    def hold(self, asks: Asks, advantages: Array, returns: Array) -> None:
        self.observations, self.action_masks = asks.observations, asks.action_masks
        self.actions, self.log_probs, self.values = asks.actions, asks.log_probs, asks.values
        self.advantages, self.returns = advantages, returns

    def _split(self, order: torch.Tensor, size: int) -> Sequence[torch.Tensor]:
        """Evenly, since a last minibatch of one ask has no spread."""
        return order.tensor_split(max(round(len(order) / size), 1) if size > 2 else len(order) // 2)


class SelfPlayPPO(BatchPPO):
    """For a `SelfPlayEnv`.

    A critic that values every seat judges an ask at the next step, whoever moves then. Any other
    must wait for the seat's next ask, so each seat's latest is carried into the next rollout.
    """

    _rollout_class = SelfPlayRollout
    _asks: Asks | None = None
    #: [seat, game]: which of the first rows of `_asks` hold a carried ask.
    _carried: Array

    def set_env(self, env: Any, force_reset: bool = True) -> None:
        super().set_env(env, force_reset)
        self._asks = None

    @torch.no_grad()
    def collect_rollouts(
        self,
        env: Any,
        callback: Any,
        rollout_buffer: Any,
        n_rollout_steps: int,
        use_masking: bool = True,
    ) -> bool:
        self.policy.set_training_mode(False)
        callback.on_rollout_start()
        if self._asks is None:
            self._asks = self._make_room(env, n_rollout_steps)
        asks, steps = self._asks, len(self._asks.movers)
        for step in range(steps - n_rollout_steps, steps):
            self._play_step(env, asks, step)
        if not np.isfinite(asks.values).all():
            raise Diverged
        judge = self._judge_at_next_step if steps == n_rollout_steps else self._judge_at_next_ask
        rollout_buffer.hold(*judge(env, asks))
        self.num_timesteps += n_rollout_steps * env.num_envs
        return True

    def train(self) -> None:
        # PPO divides by the spread of the advantages.
        if self.rollout_buffer.advantages.size > 1:
            super().train()

    def _make_room(self, env: Any, steps: int) -> Asks:
        players, games = env.rules.players, env.num_envs
        seats_valued = self._values(np.asarray(self._last_obs)[:1]).numel()
        self._carried = np.zeros((players if seats_valued == 1 else 0, games), np.bool_)
        rows = len(self._carried) + steps, games
        asks = Asks(
            observations=np.zeros((*rows, *env.observation_space.shape), np.float32),
            action_masks=np.zeros((*rows, env.rules.num_actions), np.int8),
            actions=np.zeros((*rows, 1), np.int64),
            log_probs=np.zeros(rows, np.float32),
            values=np.zeros((*rows, seats_valued), np.float32),
            movers=np.zeros(rows, np.int64),
            rewards=np.zeros((*rows, players), np.float32),
            ends=np.zeros(rows, np.bool_),
            truncated=np.zeros(rows, np.bool_),
        )
        asks.movers[: len(self._carried)] = np.arange(len(self._carried))[:, np.newaxis]
        return asks

    def _play_step(self, env: Any, asks: Asks, step: int) -> None:
        observations, masks = self._last_obs, env.action_masks()
        chosen = self.policy(torch.as_tensor(observations, device=self.device), False, masks)
        actions, asks.values[step], asks.log_probs[step] = (each.cpu().numpy() for each in chosen)
        asks.observations[step], asks.action_masks[step] = observations, masks
        asks.actions[step, :, 0], asks.movers[step] = actions, env.movers
        self._last_obs, asks.rewards[step], asks.ends[step], cut_off, *last = env.advance(actions)
        asks.truncated[step] = False
        asks.truncated[step, cut_off] = True
        if len(cut_off) and asks.values.shape[2] > 1:
            asks.rewards[step, cut_off] += self.gamma * self._values_at_cut_off(*last)

    def _values_at_cut_off(self, seen: Array, movers: Array) -> Array:
        """[game, seat], from the view of the seat that would have moved next."""
        values = self._values(seen).numpy()
        players = values.shape[1]
        return np.take_along_axis(values, (np.arange(players) - movers[:, np.newaxis]) % players, 1)

    def _judge_at_next_step(self, env: Any, asks: Asks) -> tuple[Asks, Array, Array]:
        players, last = env.rules.players, self._values(np.asarray(self._last_obs)).numpy()
        movers = np.vstack([asks.movers, env.movers])[..., np.newaxis]
        from_mover = np.concatenate([asks.values, last[np.newaxis]])
        by_seat = np.take_along_axis(from_mover, (np.arange(players) - movers) % players, axis=2)
        discounts = self.gamma * ~asks.ends[..., np.newaxis]
        gains = asks.rewards + discounts * by_seat[1:] - by_seat[:-1]
        for step in reversed(range(len(gains) - 1)):
            gains[step] += self.gae_lambda * discounts[step] * gains[step + 1]
        gains = np.take_along_axis(gains, (np.arange(players) + movers[:-1]) % players, axis=2)
        gains = gains.astype(np.float32)
        return asks, gains[..., 0].copy(), gains + asks.values

    def _judge_at_next_ask(self, env: Any, asks: Asks) -> tuple[Asks, Array, Array]:
        advantages = seat_advantages(
            *(asks.movers, asks.rewards, asks.values[..., 0], asks.ends),
            truncated=asks.truncated,
            gamma=self.gamma,
            gae_lambda=self.gae_lambda,
        )
        made = np.ones_like(asks.ends)
        made[: len(self._carried)] = self._carried
        waiting = _latest_of_each_seat(asks)
        rows = np.nonzero(made & ~waiting)
        judged, gains = Asks(*(column[rows][np.newaxis] for column in asks)), advantages[rows]
        self._carry(asks, *np.nonzero(made & waiting))
        return judged, gains[np.newaxis], gains[np.newaxis, :, np.newaxis] + judged.values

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
        ):
            column[seats, games] = column[steps, games]
        self._carried[:] = asks.rewards[: len(self._carried)] = 0
        self._carried[seats, games], asks.rewards[seats, games, seats] = True, paid


def _latest_of_each_seat(asks: Asks) -> Array:
    """[step, game]: neither the end of its game nor another ask of its seat has followed it."""
    latest, games = np.empty_like(asks.ends), np.arange(asks.ends.shape[1])
    followed = np.zeros(asks.rewards.shape[1:], np.bool_)
    for step in reversed(range(len(latest))):
        followed[asks.ends[step]] = True
        latest[step] = ~followed[games, asks.movers[step]]
        followed[games, asks.movers[step]] = True
    return latest
