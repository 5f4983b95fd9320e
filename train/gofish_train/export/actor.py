"""The parts of an SB3 model that score asks, as an ONNX model."""

import inspect
from typing import Any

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
from gofish_train.export.capture import capture
from gofish_train.export.graphs import stock_graph, with_normalizers
from gofish_train.networks.trainer_policy import TrainerPolicy


def check_policy_class(policy_class: type, name: str) -> None:
    kinds = (ActorCriticPolicy, MaskableActorCriticPolicy, DQNPolicy, QRDQNPolicy)
    if not issubclass(policy_class, kinds):
        raise Refusal(
            f"cannot export {name}, whose policy is a {policy_class.__name__}: the export takes "
            "PPO, A2C, MaskablePPO, RecurrentPPO, TRPO, DQN and QR-DQN."
        )


def check_kind(model: Any, play: str) -> None:
    name = type(model).__name__
    if not isinstance(model, BaseAlgorithm):
        raise Refusal(
            f"the model must be a Stable-Baselines3 model, such as PPO.load(path), not {name}."
        )
    check_policy_class(type(model.policy), name)
    if play == "sample" and has_action_values(model.policy):
        raise Refusal(f'{name} has values and no probabilities to sample: its play is "greedy".')


def has_action_values(policy: Any) -> bool:
    return isinstance(policy, DQNPolicy | QRDQNPolicy)


def takes_masks(model: Any) -> bool:
    return "action_masks" in inspect.signature(model.predict).parameters


def state_shape_of(policy: Any) -> tuple[int, ...]:
    """That of an LSTM holds the hidden state and the cell of each layer."""
    if isinstance(policy, RecurrentActorCriticPolicy):
        return 2, policy.lstm_actor.num_layers, policy.lstm_actor.hidden_size
    return policy.state_shape if isinstance(policy, TrainerPolicy) else ()


class Actor(nn.Module):
    """The part of a policy that gives [view, action] logits, or for the DQN family values.

    That of a recurrent policy also takes a state, and gives the next one.
    """

    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.has_values = has_action_values(policy)
        self.has_quantiles = isinstance(policy, QRDQNPolicy)
        if self.has_values:
            self.network = policy.quantile_net if self.has_quantiles else policy.q_net
        else:
            self.features = policy.pi_features_extractor
            self.network = policy.mlp_extractor
            self.head = policy.action_net
        self.lstm: Any = getattr(policy, "lstm_actor", None)

    def forward(self, observations: Tensor, state: Tensor | None = None) -> Any:
        if state is not None and self.lstm is not None:
            # A cell at a time, since torch exports a whole LSTM for one size of batch only.
            top, layers = self.features(observations), []
            for layer, weights in enumerate(self.lstm.all_weights):
                top, cell = torch.lstm_cell(top, state[:, :, layer].unbind(1), *weights)
                layers.append(torch.stack([top, cell], 1))
            return self.head(self.network.forward_actor(top)), torch.stack(layers, 2)
        if state is not None:
            return self.network.forward_actor(observations, state)
        if not self.has_values:
            return self.head(self.network.forward_actor(self.features(observations)))
        values = self.network(observations)
        return values.mean(dim=1) if self.has_quantiles else values


def trace_actor(
    policy: Any, normalizers: list[VecNormalize], size: int, owner: str = "model"
) -> bytes:
    """An ONNX model from plain observations of `size` values to a score for each action."""
    actor, state_shape = Actor(policy), state_shape_of(policy)
    stock = None if state_shape else stock_graph(actor, size)
    model = stock or capture(actor, size, owner, state_shape)
    return with_normalizers(model, normalizers, size)
