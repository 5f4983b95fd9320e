"""The masked softmax of `DirectPolicy` as kernels: in torch it costs as much as a small network."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gofish_env import Encoding
from gofish_env.engine.jit import kernel
from gofish_env.utils.arrays import Array
from gofish_train.networks.logit_policy import DirectPolicy

# An ask that is less likely than this gets no gradient, which would be a slow, denormal number.
_LEAST_ODDS = 1e-20


@kernel
def _softmax(logits: Array, masks: Array, legal: Array, odds: Array) -> tuple[int, float]:
    """List the `legal` asks and their `odds`. Returns their count, and the logits' log-sum-exp."""
    count = 0
    for action in range(len(masks)):
        legal[count] = action
        count += masks[action] != 0
    top, total = np.float32(-np.inf), np.float32(0)
    for place in range(count):
        top = max(top, logits[legal[place]])
    for place in range(count):
        odds[place] = np.exp(logits[legal[place]] - top)
        total += odds[place]
    for place in range(count):
        odds[place] /= total
    return count, top + np.log(total)


@kernel
def _draw(
    logits: Array,
    masks: Array,
    luck: Array,
    legal: Array,
    odds: Array,
    actions: Array,
    log_odds: Array,
) -> None:
    for row in range(len(logits)):
        count, level = _softmax(logits[row], masks[row], legal, odds)
        passed, total = 0, np.float32(0)
        for place in range(count - 1):
            total += odds[place]
            passed += total <= luck[row]
        actions[row] = legal[passed]
        log_odds[row] = logits[row, actions[row]] - level


@kernel
def _assess(
    logits: Array,
    masks: Array,
    actions: Array,
    legal: Array,
    odds: Array,
    out: Array,
    slopes: Array,
) -> None:
    """`out` is [2, row]: each action's log odds, and the entropy. `slopes`, which starts at zero,
    is [2, row, action]: how each moves with the logits."""
    for row in range(len(logits)):
        count, level = _softmax(logits[row], masks[row], legal, odds)
        entropy = np.float32(0)
        for place in range(count):
            entropy -= odds[place] * (logits[row, legal[place]] - level)
        for place in range(count):
            action, chance = legal[place], 0.0 if odds[place] < _LEAST_ODDS else odds[place]
            slopes[0, row, action] = (action == actions[row]) - chance
            slopes[1, row, action] = -chance * (logits[row, action] - level + entropy)
        out[0, row], out[1, row] = logits[row, actions[row]] - level, entropy


@kernel
def _chain(slopes: Array, of_log_odds: Array, of_entropy: Array, out: Array) -> None:
    for row in range(len(out)):
        first, second = of_log_odds[row], of_entropy[row]
        for action in range(out.shape[1]):
            out[row, action] = first * slopes[0, row, action] + second * slopes[1, row, action]


def _arrays(logits: Tensor, masks: Any) -> tuple[Array, Array, tuple[Array, Array]]:
    """The logits, the masks and the kernels' scratch."""
    scores = np.ascontiguousarray(logits.detach().numpy(), np.float32)
    count = scores.shape[1]
    scratch = np.empty(count, np.uint64), np.empty(count, np.float32)
    return scores, np.ascontiguousarray(masks, np.int8).reshape(scores.shape), scratch


class _Assess(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, masks: Tensor, actions: Tensor) -> tuple[Tensor, ...]:
        scores, legal, scratch = _arrays(logits, masks.numpy())
        out, ctx.slopes = (
            np.empty((2, len(scores)), np.float32),
            np.zeros((2, *scores.shape), np.float32),
        )
        _assess(scores, legal, actions.numpy().astype(np.uint64), *scratch, out, ctx.slopes)
        return tuple(map(torch.from_numpy, out))

    @staticmethod
    def backward(ctx: Any, of_log_odds: Tensor, of_entropy: Tensor) -> tuple[Tensor | None, ...]:
        of_logits = np.empty_like(ctx.slopes[0])
        _chain(
            ctx.slopes, of_log_odds.contiguous().numpy(), of_entropy.contiguous().numpy(), of_logits
        )
        return torch.from_numpy(of_logits), None, None


class TrainerPolicy(DirectPolicy):
    """For `BatchPPO` alone: the kernels trust every mask to allow an ask, and every action.

    With a `state_shape`, each observation ends with its seat's state, and a pass leaves the
    `next_state`. In training the rows are packed sequences, of which only the first states count.
    """

    state_shape: tuple[int, ...] = ()
    next_state: Tensor
    #: The rows of the minibatch at each step.
    counts: list[int]

    @property
    def state_size(self) -> int:
        return math.prod(self.state_shape) if self.state_shape else 0

    def sit_at(self, encoding: Encoding) -> None:
        """Take the observations of this table from now on. Only a shared network has several."""

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        if deterministic or action_masks is None or not obs.is_cpu:
            return super().forward(obs, deterministic, action_masks)
        logits, values = self._logits_and_values(obs)
        scores, masks, scratch = _arrays(logits, action_masks)
        actions, log_odds = np.empty(len(obs), np.int64), np.empty(len(obs), np.float32)
        _draw(scores, masks, torch.rand(len(obs)).numpy(), *scratch, actions, log_odds)
        return torch.from_numpy(actions), values, torch.from_numpy(log_odds)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        if action_masks is None or not obs.is_cpu:
            return super().evaluate_actions(obs, actions, action_masks)
        logits, values = self._logits_and_values(obs)
        log_odds, entropy = _Assess.apply(logits, action_masks, actions)
        return values, log_odds, entropy

    def predict_values(self, obs: Any) -> Tensor:
        return self._logits_and_values(obs)[1]


class FlatPolicy(TrainerPolicy):
    """The layers of SB3's `MlpPolicy`."""

    def _logits_and_values(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        for_actor, for_critic = self.mlp_extractor(observations)
        return self.action_net(for_actor), self.value_net(for_critic)
