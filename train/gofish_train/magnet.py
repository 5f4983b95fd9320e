"""A pull toward a slowly moving policy, as in magnetic mirror descent (arXiv 2206.05825).

Players that only answer each other can go round in circles, and the pull damps that. The paper
proves convergence only for two players, with exact updates, to the equilibrium of a regularised
game. Nothing is proved for this version, so measure the result with `gofish exploit`.
"""

import copy
import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from gofish_train.networks.categorical import masked_log_probs, of_actions
from gofish_train.rollouts import Rollout

_ROWS_AT_ONCE = 4096


class Magnet:
    """`policy` is a running mean of the learner's weights, about `lag` updates behind it."""

    def __init__(self, policy: Any, weight: float, lag: float) -> None:
        self.policy = copy.deepcopy(policy)
        self.policy.set_training_mode(False)
        self._weight, self._pace = weight, -math.expm1(-1 / lag)

    @torch.no_grad()
    def pull(self, rollout: Rollout) -> Rollout:
        """Charge each ask for being likelier than under the magnet. In the mean that is the
        gradient of their KL divergence, and the update needs no other loss."""
        count = len(rollout.actions)
        parts = np.array_split(np.arange(count), -(-count // _ROWS_AT_ONCE))
        logits = [self.policy.run(rollout.inputs(rows, [len(rows)])).logits for rows in parts]
        log_probs = masked_log_probs(torch.cat(logits).cpu(), rollout.action_masks)
        gap = of_actions(log_probs, torch.from_numpy(rollout.actions)).numpy() - rollout.log_probs
        # PPO divides advantages by their spread, so this gives the weight the units of `entropy`.
        charge = self._weight * rollout.advantages.std() * gap
        return replace(rollout, advantages=rollout.advantages + charge)

    @torch.no_grad()
    def follow(self, policy: Any) -> None:
        for trailing, leading in zip(self.policy.parameters(), policy.parameters(), strict=True):
            trailing.lerp_(leading, self._pace)
        stored = policy.state_dict()
        for name, trailing in self.policy.named_buffers():
            if name in stored:
                trailing.copy_(stored[name])
