"""The distribution over legal asks, without the cost of SB3's distribution objects."""

from typing import Any

import torch
from torch import Tensor

# As in sb3-contrib: its exponential is 0, and times 0 it is still a number.
MASKED_LOGIT = -1e8


def masked_log_probs(logits: Tensor, masks: Any) -> Tensor:
    """[action, batch], since torch's softmax is ten times slower along a short row."""
    if masks is not None:
        legal = torch.as_tensor(masks, dtype=torch.bool, device=logits.device)
        # A sum, since `masked_fill` and its gradient take as long as all the rest.
        logits = logits + MASKED_LOGIT * ~legal.reshape(logits.shape)
    return logits.t().log_softmax(dim=0)


def of_actions(log_probs: Tensor, actions: Tensor) -> Tensor:
    return log_probs.gather(0, actions.reshape(1, -1)).squeeze(0)


def entropy(log_probs: Tensor) -> Tensor:
    # Torch's `exp` is slow on what is masked.
    return -(log_probs.softmax(dim=0) * log_probs).sum(dim=0)


def sample(log_probs: Tensor) -> Tensor:
    """By Gumbel-max. On some devices a cumulative sum is not flat over masked asks."""
    luck = torch.rand_like(log_probs).clamp_min(torch.finfo(log_probs.dtype).tiny)
    return (log_probs - (-luck.log()).log()).argmax(dim=0)
