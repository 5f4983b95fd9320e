"""sb3-contrib's MaskablePPO, with a rollout that costs nothing for each game in Python."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples

from gofish_env.utils.arrays import Array
from gofish_train.magnet import Magnet


class Rollout(MaskableRolloutBuffer):
    """Is written over by the next rollout, and gives minibatches without being regrouped."""

    def reset(self) -> None:
        super().reset()
        self.action_masks = self.action_masks.astype(np.int8)

    def get(self, batch_size: int | None = None) -> Generator[MaskableRolloutBufferSamples]:  # type: ignore[override]
        figures = self.values, self.log_probs, self.advantages, self.returns
        columns = [
            column.reshape(-1, *column.shape[2:])
            for column in (self.observations, self.actions, *figures, self.action_masks)
        ]
        order = torch.randperm(len(columns[0]))
        for rows in self._split(order, batch_size or len(order)):
            chosen = (column.take(rows.numpy(), axis=0) for column in columns)
            samples = MaskableRolloutBufferSamples(
                *(self.to_torch(each, copy=False) for each in chosen)
            )
            # SB3 flattens the critic's values, of which an ask may have one for each seat.
            yield samples._replace(returns=samples.returns.flatten())

    def _split(self, order: torch.Tensor, size: int) -> Sequence[torch.Tensor]:
        return order.split(size)


class BatchPPO(MaskablePPO):
    """For a `TrainingEnv`. The update is SB3's own."""

    _rollout_class = Rollout
    magnet: Magnet | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs["rollout_buffer_class"] = self._rollout_class
        super().__init__(*args, **kwargs)
        # glibc hands freed memory back to the system, and faults it in again for each minibatch,
        # until it has seen a larger block freed. See M_MMAP_THRESHOLD in `man mallopt`.
        np.empty(31 * 2**20, np.uint8)

    @torch.no_grad()
    def collect_rollouts(
        self,
        env: Any,
        callback: Any,
        rollout_buffer: Any,
        n_rollout_steps: int,
        use_masking: bool = True,
    ) -> bool:
        buffer, done = rollout_buffer, np.zeros(env.num_envs, np.bool_)
        observations: Any = self._last_obs
        self.policy.set_training_mode(False)
        callback.on_rollout_start()
        for step in range(n_rollout_steps):
            masks = env.action_masks()
            chosen = self.policy(torch.as_tensor(observations, device=self.device), False, masks)
            actions, values, log_odds = (each.cpu().numpy() for each in chosen)
            buffer.observations[step], buffer.action_masks[step] = observations, masks
            buffer.actions[step, :, 0], buffer.values[step] = actions, values[:, 0]
            buffer.log_probs[step], buffer.episode_starts[step] = log_odds, done
            observations, buffer.rewards[step], done, cut_off, *_ = env.advance(actions)
            # The critic knows only views of a seat that is to move, and would pay for a stall. So
            # the last ask before a cut-off earns just what was expected of it.
            buffer.rewards[step, cut_off] = values[cut_off, 0]
        buffer.compute_returns_and_advantage(self._values(observations), done)
        self._last_obs = observations
        self.num_timesteps += n_rollout_steps * env.num_envs
        return True

    def train(self) -> None:
        if self.magnet is not None:
            self.magnet.pull(self.rollout_buffer)
        super().train()
        if self.magnet is not None:
            self.magnet.follow(self.policy)

    def _values(self, observations: Array) -> torch.Tensor:
        """[observation], or [observation, seat] from a critic that values every seat."""
        given = torch.as_tensor(observations, device=self.device)
        return self.policy.predict_values(given).squeeze(1).cpu()
