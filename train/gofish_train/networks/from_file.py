"""A policy file's shared network, as a torch module again and in the trainer's kernels."""

from __future__ import annotations

import numpy as np
import torch
from torch import nn

from gofish_agents import load
from gofish_agents.action_selection import softmax
from gofish_agents.neural.policy_file import NetworkPolicy
from gofish_env.utils.arrays import Array
from gofish_train.export.positions import played_positions
from gofish_train.networks.compiled import CompiledNetwork, can_compile
from gofish_train.networks.shared import SharedNetwork
from gofish_train.networks.weights import read_actor


def shared_network_of(policy: NetworkPolicy) -> SharedNetwork | None:
    """Without a critic. None unless it scores asks as `policy` does."""
    if policy.encoding.function is not None or (actor := read_actor(policy.model)) is None:
        return None
    network = SharedNetwork(policy.encoding, actor.width, actor.depth, critic_sees_hands=False)
    try:
        network.load_state_dict(actor.weights)
    except RuntimeError:
        return None
    # Layers of the same names may have been put to another use.
    views = played_positions(policy.encoding.rules)
    with torch.no_grad():
        logits = network.forward_actor(torch.from_numpy(policy.encoding.encode(views))).numpy()
    copied = softmax(np.where(views.action_mask, logits, -np.inf))
    wanted = load(policy, play="sample").probabilities(views)
    return network if np.allclose(copied, wanted, atol=1e-3) else None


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
