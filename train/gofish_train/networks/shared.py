"""The shared network: one set of weights scores every (opponent, rank) pair."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from gofish_env import Encoding
from gofish_train.networks.features import Features

# Keeps one step of the optimizer from moving the logits far.
_SCORE_SCALE = 0.25


def _before_relu(inputs: int, outputs: int, bias: bool = True) -> nn.Linear:
    """Torch's usual start is too faint: the network stays nearly linear for millions of steps."""
    layer = nn.Linear(inputs, outputs, bias)
    nn.init.kaiming_normal_(layer.weight)
    return layer


class Exchange(nn.Module):
    """A residual layer in which each pair hears from the table, its rank and its opponent."""

    def __init__(self, width: int, table_count: int, several_opponents: bool) -> None:
        super().__init__()
        self.own = nn.Linear(width, width, bias=False)
        self.table = nn.Linear(width + table_count, width)
        self.several_opponents = several_opponents
        if several_opponents:
            self.same_rank = nn.Linear(width, width, bias=False)
            self.same_opponent = nn.Linear(width, width, bias=False)

    def forward(self, pairs: Tensor, table: Tensor) -> Tensor:
        """`pairs` is [opponent, rank, batch, width], as is the result."""
        opponents, ranks = pairs.shape[:2]
        by_opponent = pairs.sum(dim=1, keepdim=True) / ranks
        heard = self.table(torch.cat([by_opponent.mean(dim=(0, 1)), table], dim=1))
        if not self.several_opponents:
            return pairs + (self.own(pairs) + heard).relu_()
        heard = heard + self.same_opponent(by_opponent)
        by_rank = self.same_rank(pairs.sum(dim=0) / opponents)
        return pairs + (self.own(pairs) + heard + by_rank).relu_()


class SharedNetwork(nn.Module):
    """Logits and a summary for the critic, in the form of SB3's `MlpExtractor`.

    Each pair is embedded, and the pairs' mean and the table's figures make a summary. The summary
    sets the weights of the score, since what makes a good ask changes as the pond runs down.

    With `critic_sees_hands`, each observation ends with the other seats' cards. They reach the
    critic alone: `forward_actor` cuts them off, and takes an observation without them too.
    """

    def __init__(self, encoding: Encoding, width: int, depth: int, critic_sees_hands: bool) -> None:
        super().__init__()
        self.view_size = encoding.size
        self.latent_dim_pi, self.latent_dim_vf = encoding.rules.num_actions, 2 * width
        self.features = Features(encoding)
        table_count, several = self.features.table_count, encoding.rules.players > 2
        self.embed = _before_relu(self.features.pair_count, width)
        self.exchanges = nn.ModuleList(
            Exchange(width, table_count, several) for _ in range(depth - 1)
        )
        self.summarise = _before_relu(width + table_count, 2 * width)
        self.weigh = nn.Linear(2 * width + table_count, width)
        nn.init.zeros_(self.weigh.weight)
        self.critic_sees_hands = critic_sees_hands
        if critic_sees_hands:
            self.with_hands = nn.Linear(width, width)
            self.embed_hands = _before_relu(4, width, bias=False)
            self.summarise_hands = nn.Linear(width, 2 * width)

    def _read(self, observations: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features, table = self.features(observations[:, : self.view_size])
        table = table.t()
        shape = (self.features.players - 1, self.features.ranks, -1, self.embed.out_features)
        pairs = self.embed(features.flatten(1).t()).relu_().reshape(shape)
        for exchange in self.exchanges:
            pairs = exchange(pairs, table)
        summary = self.summarise(torch.cat([self._pool(pairs), table], dim=1)).relu_()
        return pairs, summary, table

    def _pool(self, pairs: Tensor) -> Tensor:
        return pairs.flatten(0, 1).sum(dim=0) * (2 / self.latent_dim_pi)

    def _logits(self, pairs: Tensor, summary: Tensor, table: Tensor) -> Tensor:
        weights = self.weigh(torch.cat([summary, table], dim=1)) * _SCORE_SCALE
        return (pairs.flatten(0, 1) * weights).sum(dim=2).t().contiguous()

    def _critic(self, pairs: Tensor, summary: Tensor, observations: Tensor) -> Tensor:
        if not self.critic_sees_hands:
            return summary
        held = observations[:, self.view_size :].t().reshape(pairs.shape[:3])
        elsewhere = held.sum(dim=0) - held
        hands = torch.stack([2 * held, held.ceil(), 2 * elsewhere, elsewhere.ceil()], dim=3)
        informed = (self.with_hands(pairs) + self.embed_hands(hands)).relu_()
        return (summary + self.summarise_hands(self._pool(informed))).relu_()

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        pairs, summary, table = self._read(observations)
        return self._logits(pairs, summary, table), self._critic(pairs, summary, observations)

    def forward_actor(self, observations: Tensor) -> Tensor:
        return self._logits(*self._read(observations))

    def forward_critic(self, observations: Tensor) -> Tensor:
        pairs, summary, _ = self._read(observations)
        return self._critic(pairs, summary, observations)
