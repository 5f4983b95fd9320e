"""The parts of an SB3 model that score asks and value positions, traced to ONNX."""

from __future__ import annotations

import copy
import io
import warnings
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from sb3_contrib.qrdqn.policies import QRDQNPolicy
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.vec_env import VecNormalize
from stable_baselines3.dqn.policies import DQNPolicy
from torch import Tensor, nn

from gofish_env import Refusal

_OPSET = 17
_SUPPORTED = "PPO, A2C, MaskablePPO, TRPO, DQN and QR-DQN"


def check_policy_class(policy_class: type, name: str) -> None:
    if issubclass(policy_class, RecurrentActorCriticPolicy):
        raise Refusal(
            f"cannot export {name}: the LSTM of RecurrentPPO carries a state from ask to ask, "
            f"which the export does not reproduce. It takes {_SUPPORTED}."
        )
    kinds = (ActorCriticPolicy, MaskableActorCriticPolicy, DQNPolicy, QRDQNPolicy)
    if not issubclass(policy_class, kinds):
        raise Refusal(
            f"cannot export {name}, whose policy is a {policy_class.__name__}: "
            f"the export takes {_SUPPORTED}."
        )


def check_kind(model: Any, play: str) -> None:
    name = type(model).__name__
    if not isinstance(getattr(model, "policy", None), nn.Module):
        raise Refusal(
            f"the model must be a Stable-Baselines3 model, such as PPO.load(path), not {name}."
        )
    check_policy_class(type(model.policy), name if isinstance(model, BaseAlgorithm) else "a model")
    if play == "sample" and has_action_values(model.policy):
        raise Refusal(f'{name} has values and no probabilities to sample: its play is "greedy".')


def has_action_values(policy: Any) -> bool:
    return isinstance(policy, DQNPolicy | QRDQNPolicy)


class _Logits(nn.Module):
    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.features = policy.pi_features_extractor
        self.network = policy.mlp_extractor
        self.head = policy.action_net

    def forward(self, observations: Tensor) -> Tensor:
        logits: Tensor = self.head(self.network.forward_actor(self.features(observations)))
        return logits


class ActionValues(nn.Module):
    """[view, action] by the network of DQN, or the mean of the quantiles of QR-DQN."""

    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.has_quantiles = isinstance(policy, QRDQNPolicy)
        self.network = policy.quantile_net if self.has_quantiles else policy.q_net

    def forward(self, observations: Tensor) -> Tensor:
        values: Tensor = self.network(observations)
        return values.mean(dim=1) if self.has_quantiles else values


class _Normalize(nn.Module):
    """In float64, as SB3 does it: dividing by a deviation near 0 magnifies any rounding."""

    def __init__(self, normalizer: VecNormalize, size: int) -> None:
        super().__init__()
        statistics: Any = normalizer.obs_rms
        deviation = np.sqrt(statistics.var[:size] + normalizer.epsilon)
        self.mean = nn.Buffer(torch.tensor(statistics.mean[:size], dtype=torch.float64))
        self.deviation = nn.Buffer(torch.tensor(deviation, dtype=torch.float64))
        self.limit = float(normalizer.clip_obs)

    def forward(self, observations: Tensor) -> Tensor:
        scaled = (observations.double() - self.mean) / self.deviation
        return scaled.float().clamp(-self.limit, self.limit)


def trace_actor(policy: Any, normalizers: list[VecNormalize], size: int) -> bytes:
    """An ONNX model from plain observations of `size` values to a score for each action."""
    actor: nn.Module = ActionValues(policy) if has_action_values(policy) else _Logits(policy)
    if normalizers:
        actor = nn.Sequential(*(_Normalize(each, size) for each in normalizers), actor)
    return _trace(actor, size, "logits", type(policy).__name__)


class _Values(nn.Module):
    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.network, self.head = policy.mlp_extractor, policy.value_net

    def forward(self, observations: Tensor) -> Tensor:
        values: Tensor = self.head(self.network.forward_critic(observations))
        return values


def trace_critic(policy: Any) -> bytes:
    """An ONNX model from what the critic sees to its values."""
    return _trace(_Values(policy), policy.observation_space.shape[0], "values", "the critic")


def _trace(network: nn.Module, size: int, output: str, owner: str) -> bytes:
    file = io.BytesIO()
    try:
        # The tracing exporter is deprecated, but takes a tenth of a second where its successor
        # takes many, and a league exports often.
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                copy.deepcopy(network).cpu().eval(),
                (torch.zeros(2, size),),
                file,  # type: ignore[arg-type]
                input_names=["observations"],
                output_names=[output],
                dynamic_axes={"observations": {0: "batch"}, output: {0: "batch"}},
                opset_version=_OPSET,
                dynamo=False,
            )
    except torch.onnx.OnnxExporterError as error:
        reason = str(error).splitlines()[0].rstrip(". ")
        raise Refusal(f"cannot export the network of {owner}: {reason}.") from error
    return file.getvalue()
