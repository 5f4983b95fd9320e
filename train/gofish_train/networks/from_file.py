"""A policy file's shared network, as a torch module again and in the trainer's kernels."""

from __future__ import annotations

import re

import numpy as np
import onnx
import torch
from torch import nn

from gofish_agents import load
from gofish_agents.action_selection import softmax
from gofish_agents.neural.policy_file import NetworkPolicy
from gofish_env.signatures import played_positions
from gofish_env.utils.arrays import Array
from gofish_train.networks.compiled import CompiledNetwork, can_compile
from gofish_train.networks.shared import SharedNetwork

_EXCHANGE_PRODUCT = re.compile(r"/(exchanges\.\d+)/(\w+)/MatMul")


def shared_network_of(policy: NetworkPolicy) -> SharedNetwork | None:
    """Without a critic. None unless it scores asks as `policy` does."""
    found = {} if policy.encoding.function else _stored_weights(policy.model)
    if "weigh.bias" not in found:
        return None
    width, depth = len(found["weigh.bias"]), 1 + sum(name.endswith("table.bias") for name in found)
    network = SharedNetwork(policy.encoding, width, depth, critic_sees_hands=False)
    try:
        network.load_state_dict({name: torch.tensor(found[name]) for name in network.state_dict()})
    except (KeyError, RuntimeError):
        return None
    # Layers of the same names may have been put to another use.
    views = played_positions(policy.encoding.rules)
    with torch.no_grad():
        logits = network.forward_actor(torch.from_numpy(policy.encoding.encode(views))).numpy()
    copied = softmax(np.where(views.action_mask, logits, -np.inf))
    wanted = load(policy, play="sample").probabilities(views)
    return network if np.allclose(copied, wanted, atol=1e-3) else None


def _stored_weights(model: bytes) -> dict[str, Array]:
    """By their names in the network."""
    graph = onnx.load_model_from_string(model).graph
    stored = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    found = {name.removeprefix("network."): stored[name] for name in stored if "network." in name}
    # Older files, the shipped ones too, hold some weights transposed, and name only their node.
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in stored:
            matrix = stored[node.input[1]].T
            if layer := _EXCHANGE_PRODUCT.fullmatch(node.name):
                found[f"{layer[1]}.{layer[2]}.weight"] = matrix
            elif node.name == "/MatMul":
                found["embed.weight"], found["embed.bias"] = matrix[:, :-1], matrix[:, -1]
    return found


def in_kernels(policy: NetworkPolicy, network: SharedNetwork) -> NetworkPolicy:
    """`policy` but for rounding, and several times as fast where its `network` can be compiled."""
    return _CompiledPlayer(policy, network) if can_compile(network) else policy


class _CompiledPlayer(NetworkPolicy):
    def __init__(self, policy: NetworkPolicy, network: SharedNetwork) -> None:
        self._network = CompiledNetwork(network, nn.Linear(network.latent_dim_vf, 1), threads=1)
        self._network.read_weights()
        super().__init__(policy.model, policy.name, policy.play)
        self.thread_safe = False

    def _run(self, *inputs: Array) -> list[Array]:
        return [self._network.forward(inputs[0])[0]]
