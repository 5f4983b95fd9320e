"""The shared network: one set of weights scores every (opponent, rank) pair."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from gofish_env import Encoding
from gofish_train.features import PairFeatures


class Exchange(nn.Module):
    """A layer in which each pair hears from the whole table, its rank and its opponent."""

    def __init__(self, width: int, several_opponents: bool) -> None:
        super().__init__()
        self.own = nn.Linear(width, width, bias=False)
        self.table = nn.Linear(width, width)
        self.several_opponents = several_opponents
        if several_opponents:
            self.same_rank = nn.Linear(width, width, bias=False)
            self.same_opponent = nn.Linear(width, width, bias=False)

    def forward(self, pairs: Tensor) -> Tensor:
        """[opponent, rank, batch, width], in and out."""
        opponents, ranks = pairs.shape[:2]
        by_opponent = pairs.sum(dim=1, keepdim=True) / ranks
        heard = self.table(by_opponent.mean(dim=0))
        if not self.several_opponents:
            return self.own(pairs).add_(heard).relu_()
        heard = heard + self.same_opponent(by_opponent)
        by_rank = self.same_rank(pairs.sum(dim=0) / opponents)
        return self.own(pairs).add_(heard).add_(by_rank).relu_()


class SharedNetwork(nn.Module):
    """Logits and a summary for the critic, in the form of SB3's `MlpExtractor`.

    With `critic_sees_hands`, each observation ends with the other seats' cards. They reach the
    summary alone: `forward_actor` cuts them off, and takes an observation without them too.
    """

    def __init__(self, encoding: Encoding, width: int, depth: int, critic_sees_hands: bool) -> None:
        super().__init__()
        self.view_size = encoding.size
        self.latent_dim_pi, self.latent_dim_vf = encoding.rules.num_actions, 2 * width
        self.features = PairFeatures(encoding)
        self.embed = nn.Linear(self.features.count, width)
        several = encoding.rules.players > 2
        self.exchanges = nn.ModuleList(Exchange(width, several) for _ in range(depth - 1))
        self.score = nn.Linear(width, 1, bias=False)
        self.critic_sees_hands = critic_sees_hands
        if critic_sees_hands:
            self.with_hands = nn.Linear(width, width)
            self.embed_hands = nn.Linear(4, width, bias=False)
        self.summarise = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU())

    def _pairs(self, observations: Tensor) -> Tensor:
        features = self.features(observations[:, : self.view_size])
        opponents, ranks = self.features.players - 1, self.features.ranks
        pairs: Tensor = self.embed(features.flatten(1).t()).relu_()
        pairs = pairs.reshape(opponents, ranks, -1, self.embed.out_features)
        for layer, exchange in enumerate(self.exchanges):
            pairs = pairs + exchange(pairs) if layer else exchange(pairs)
        return pairs

    def _logits(self, pairs: Tensor) -> Tensor:
        logits: Tensor = self.score(pairs).reshape(self.latent_dim_pi, -1).t()
        return logits.contiguous()

    def _summary(self, pairs: Tensor, observations: Tensor) -> Tensor:
        if self.critic_sees_hands:
            held = observations[:, self.view_size :].t().reshape(pairs.shape[:3])
            elsewhere = held.sum(dim=0) - held
            hands = torch.stack([2 * held, held.ceil(), 2 * elsewhere, elsewhere.ceil()], dim=3)
            pairs = self.with_hands(pairs).add_(self.embed_hands(hands)).relu_()
        summary: Tensor = self.summarise(pairs.flatten(0, 1).sum(dim=0) * (4 / self.latent_dim_pi))
        return summary

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        pairs = self._pairs(observations)
        return self._logits(pairs), self._summary(pairs, observations)

    def forward_actor(self, observations: Tensor) -> Tensor:
        return self._logits(self._pairs(observations))

    def forward_critic(self, observations: Tensor) -> Tensor:
        return self._summary(self._pairs(observations), observations)
