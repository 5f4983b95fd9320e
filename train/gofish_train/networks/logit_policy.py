"""What the trainer's policy classes share: asks drawn and scored straight from logits."""

from __future__ import annotations

from typing import Any

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor

# As in sb3-contrib: its exponential is 0, and times 0 it is still a number.
_MASKED_LOGIT = -1e8


class DirectPolicy(MaskableActorCriticPolicy):
    """Does what SB3's distribution objects do, without their cost."""

    def _logits_and_values(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """[batch, action] and [batch, 1]"""
        raise NotImplementedError

    def _values_and_log_odds(self, observations: Any, masks: Any) -> tuple[Tensor, Tensor]:
        """The odds are [action, batch]: torch's softmax is ten times slower along a short row."""
        logits, values = self._logits_and_values(observations)
        if masks is not None:
            illegal = torch.as_tensor(masks, device=logits.device).reshape(logits.shape) == 0
            logits = logits.masked_fill(illegal, _MASKED_LOGIT)
        return values, logits.t().log_softmax(dim=0)

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        values, log_odds = self._values_and_log_odds(obs, action_masks)
        if deterministic:
            actions = log_odds.argmax(dim=0)
        else:
            # Gumbel-max. On some devices a cumulative sum is not flat over masked asks.
            luck = torch.rand_like(log_odds).clamp_min(torch.finfo(log_odds.dtype).tiny)
            actions = (log_odds - (-luck.log()).log()).argmax(dim=0)
        return actions, values, log_odds.gather(0, actions.unsqueeze(0)).squeeze(0)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        values, log_odds = self._values_and_log_odds(obs, action_masks)
        entropy = -(log_odds.softmax(dim=0) * log_odds).sum(dim=0)
        return values, log_odds.gather(0, actions.reshape(1, -1)).squeeze(0), entropy
