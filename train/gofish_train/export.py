"""A trained SB3 model as a policy that runs without torch."""

from __future__ import annotations

import copy
import io
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from gofish_agents.networks.policy_file import NetworkPolicy, tag_model
from gofish_env import Encoding
from gofish_env.files import write_atomically

_OPSET = 17


class _Actor(nn.Module):
    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.features = policy.pi_features_extractor
        self.network = policy.mlp_extractor
        self.head = policy.action_net

    def forward(self, observations: Tensor) -> Tensor:
        logits: Tensor = self.head(self.network.forward_actor(self.features(observations)))
        return logits


def to_policy(
    model: Any, encoding: Encoding, *, play: str = "greedy", name: str = "model"
) -> NetworkPolicy:
    """The actor of an SB3 PPO or A2C model, as it is now. `encoding` is `env.encoding`."""
    actor = copy.deepcopy(_Actor(model.policy)).cpu().eval()
    file = io.BytesIO()
    # The tracing exporter is deprecated, but takes a tenth of a second where its successor takes
    # many, and a league exports often.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            actor,
            (torch.zeros(2, encoding.size),),
            file,  # type: ignore[arg-type]
            input_names=["observations"],
            output_names=["logits"],
            dynamic_axes={"observations": {0: "batch"}, "logits": {0: "batch"}},
            opset_version=_OPSET,
            dynamo=False,
        )
    return NetworkPolicy(tag_model(file.getvalue(), encoding, play), name)


def save_policy(model: Any, encoding: Encoding, path: str | Path, *, play: str = "greedy") -> None:
    """Write the actor of an SB3 model as a policy file, for `gofish eval` and `load`."""
    write_atomically(path, to_policy(model, encoding, play=play).model)
