"""The shared network: one set of weights scores every (opponent, rank) pair."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor, nn

from gofish_env import Encoding
from gofish_train.networks.features import Features

# Keeps one step of the optimizer from moving the logits far.
SCORE_SCALE = 0.25
HAND_FEATURES = 4
# What checkpoints and SB3 zips call `Exchange.from_overall`.
_STORED_OVERALL_LAYER = "table"


def _activation(kind: type[nn.Module]) -> Callable[[Tensor], Tensor]:
    return torch.relu_ if kind is nn.ReLU else kind()


def _before_relu(inputs: int, outputs: int, bias: bool = True) -> nn.Linear:
    """Torch's usual start is too faint: the network stays nearly linear for millions of steps."""
    layer = nn.Linear(inputs, outputs, bias)
    nn.init.kaiming_normal_(layer.weight)
    return layer


class Exchange(nn.Module):
    """A residual layer: each pair hears from the game overall, its rank and its opponent."""

    def __init__(
        self,
        width: int,
        overall_count: int,
        several_opponents: bool,
        activation_fn: type[nn.Module],
    ) -> None:
        super().__init__()
        self.activate = _activation(activation_fn)
        self.own = nn.Linear(width, width, bias=False)
        self.add_module(_STORED_OVERALL_LAYER, nn.Linear(width + overall_count, width))
        self.several_opponents = several_opponents
        if several_opponents:
            self.same_rank = nn.Linear(width, width, bias=False)
            self.same_opponent = nn.Linear(width, width, bias=False)

    @property
    def from_overall(self) -> nn.Module:
        return self.get_submodule(_STORED_OVERALL_LAYER)

    def forward(self, pairs: Tensor, overall: Tensor) -> Tensor:
        """`pairs` is [batch, rank, opponent, width], as is the result."""
        ranks, opponents = pairs.shape[1:3]
        by_opponent = pairs.sum(dim=1) / ranks
        heard = self.from_overall(torch.cat([by_opponent.mean(dim=1), overall], dim=1)).unsqueeze(1)
        mixed = self.own(pairs)
        if self.several_opponents:
            heard = heard + self.same_opponent(by_opponent)
            mixed += self.same_rank(pairs.sum(dim=2) / opponents).unsqueeze(2)
        mixed += heard.unsqueeze(1)
        return pairs + self.activate(mixed)


class SharedNetwork(nn.Module):
    """Logits and a summary for the critic, in the form of SB3's `MlpExtractor`.

    Each pair is embedded, and the pairs' mean and the overall figures make a summary. The summary
    sets the weights of the score, since what makes a good ask changes as the pond runs down.

    With `critic_sees_hands`, each observation ends with the other seats' cards. They reach the
    critic alone: `forward_actor` cuts them off, and takes an observation without them too.
    """

    def __init__(
        self,
        encoding: Encoding,
        width: int,
        depth: int,
        critic_sees_hands: bool,
        activation_fn: type[nn.Module] = nn.ReLU,
    ) -> None:
        super().__init__()
        self.activate = _activation(activation_fn)
        self.view_size = encoding.size
        self.latent_dim_pi, self.latent_dim_vf = encoding.rules.num_actions, 2 * width
        self.pool_scale = 2 / encoding.rules.num_actions
        self.features = Features(encoding)
        overall_count, several = self.features.overall_count, encoding.rules.players > 2
        self.embed = _before_relu(self.features.pair_count, width)
        self.exchanges = nn.ModuleList(
            Exchange(width, overall_count, several, activation_fn) for _ in range(depth - 1)
        )
        self.summarise = _before_relu(width + overall_count, 2 * width)
        self.weigh = nn.Linear(2 * width + overall_count, width)
        nn.init.zeros_(self.weigh.weight)
        self.critic_sees_hands = critic_sees_hands
        if critic_sees_hands:
            self.with_hands = nn.Linear(width, width)
            self.embed_hands = _before_relu(HAND_FEATURES, width, bias=False)
            self.summarise_hands = nn.Linear(width, 2 * width)

    def _read(self, observations: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features, overall = self.features(observations[:, : self.view_size])
        with_bias = torch.cat([self.embed.weight.t(), self.embed.bias.unsqueeze(0)])
        pairs = self.activate(features @ with_bias)
        for exchange in self.exchanges:
            pairs = exchange(pairs, overall)
        summary = self.activate(self.summarise(torch.cat([self._pool(pairs), overall], dim=1)))
        return pairs, summary, overall

    def _pool(self, pairs: Tensor) -> Tensor:
        return pairs.flatten(1, 2).sum(dim=1) * self.pool_scale

    def _logits(self, pairs: Tensor, summary: Tensor, overall: Tensor) -> Tensor:
        weights = self.weigh(torch.cat([summary, overall], dim=1)) * SCORE_SCALE
        return (pairs * weights[:, None, None]).sum(dim=3).transpose(1, 2).flatten(1)

    def _critic(self, pairs: Tensor, summary: Tensor, observations: Tensor) -> Tensor:
        if not self.critic_sees_hands:
            return summary
        held = observations[:, self.view_size :].unflatten(1, (-1, pairs.shape[1])).transpose(1, 2)
        elsewhere = held.sum(dim=2, keepdim=True) - held
        hands = torch.stack([2 * held, held.ceil(), 2 * elsewhere, elsewhere.ceil()], dim=3)
        informed = self.activate(self.with_hands(pairs) + self.embed_hands(hands))
        return self.activate(summary + self.summarise_hands(self._pool(informed)))

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        pairs, summary, overall = self._read(observations)
        return self._logits(pairs, summary, overall), self._critic(pairs, summary, observations)

    def forward_actor(self, observations: Tensor) -> Tensor:
        return self._logits(*self._read(observations))

    def forward_critic(self, observations: Tensor) -> Tensor:
        pairs, summary, _ = self._read(observations)
        return self._critic(pairs, summary, observations)
