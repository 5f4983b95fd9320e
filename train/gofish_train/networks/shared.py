"""The shared network: one set of weights scores every (opponent, rank) pair."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor, nn

from gofish_agents.neural.shared.weights import (
    HAND_FEATURES,
    OVERALL_FEATURES,
    SCORE_SCALE,
    SEES_BOOKED_ASKS,
)
from gofish_env import Encoding, Rules
from gofish_env.rules import MAX_PLAYERS
from gofish_train.networks.features import Features


def _activation(kind: type[nn.Module]) -> Callable[[Tensor], Tensor]:
    return torch.relu_ if kind is nn.ReLU else kind()


def _layer(outputs: int, units: int, present: Tensor, before_relu: bool = True) -> nn.Linear:
    """From `units` and then features. One that is not `present` starts at zero, so that it adds no
    noise at another table. Torch's usual start is too faint before a ReLU: the network would stay
    nearly linear for millions of steps."""
    present = torch.cat([torch.ones(units), present])
    layer = nn.Linear(len(present), outputs)
    if before_relu:
        nn.init.kaiming_normal_(layer.weight)
    layer.weight.data *= present / present.mean().sqrt()
    return layer


class Exchange(nn.Module):
    """A residual layer: each pair hears from the whole table, from its rank and its opponent."""

    def __init__(self, width: int, overall: Tensor, activation_fn: type[nn.Module]) -> None:
        super().__init__()
        self.activate = _activation(activation_fn)
        self.own = nn.Linear(width, width, bias=False)
        self.table = _layer(width, width, overall, before_relu=False)
        self.same_rank = nn.Linear(width, width, bias=False)
        self.same_opponent = nn.Linear(width, width, bias=False)

    def forward(self, pairs: Tensor, overall: Tensor) -> Tensor:
        """`pairs` is [batch, rank, opponent, width], as is the result."""
        ranks, opponents = pairs.shape[1:3]
        by_opponent = pairs.sum(dim=1) / ranks
        heard = self.table(torch.cat([by_opponent.mean(dim=1), overall], dim=1)).unsqueeze(1)
        mixed = self.own(pairs)
        mixed += self.same_rank(pairs.sum(dim=2) / opponents).unsqueeze(2)
        mixed += (heard + self.same_opponent(by_opponent)).unsqueeze(1)
        return pairs + self.activate(mixed)


class SeatValues(nn.Linear):
    """Every seat's value, from the mover's on. Its input ends with a term for each opponent."""

    def __init__(self, inputs: int) -> None:
        super().__init__(inputs, MAX_PLAYERS)

    def forward(self, latent: Tensor) -> Tensor:
        terms = nn.functional.pad(latent[:, self.in_features :], (1, 0))
        return super().forward(latent[:, : self.in_features])[:, : terms.shape[1]] + terms


class SharedNetwork(nn.Module):
    """Logits and a summary for the critic, in the form of SB3's `MlpExtractor`.

    Each pair is embedded, and the pairs' mean and the overall figures make a summary. The summary
    sets the weights of the score, since what makes a good ask changes as the pond runs down.

    With `critic_sees_hands`, each observation ends with the other seats' cards. They reach the
    critic alone: `forward_actor` cuts them off, and takes an observation without them too.
    With `values_every_seat` as well, the critic's summary is for `SeatValues`. A memory that is
    kept outside it is `heard` as [batch, rank, opponent, width].
    """

    sees_booked_asks: Tensor

    def __init__(
        self,
        encoding: Encoding,
        width: int,
        depth: int,
        critic_sees_hands: bool,
        values_every_seat: bool = False,
        activation_fn: type[nn.Module] = nn.ReLU,
        attends: bool = True,
    ) -> None:
        super().__init__()
        self.activate = _activation(activation_fn)
        self.latent_dim_pi, self.latent_dim_vf = encoding.rules.num_actions, 2 * width
        self.features = Features(encoding, attends)
        self._features_at: dict[Rules, Features] = {encoding.rules: self.features}
        self.register_buffer(SEES_BOOKED_ASKS, torch.zeros(()))
        of_pairs, overall = self.features.present()
        self.embed = _layer(width, 0, of_pairs)
        self.exchanges = nn.ModuleList(
            Exchange(width, overall, activation_fn) for _ in range(depth - 1)
        )
        self.summarise = _layer(2 * width, width, overall)
        self.weigh = nn.Linear(2 * width + OVERALL_FEATURES, width)
        nn.init.zeros_(self.weigh.weight)
        self.critic_sees_hands, self.values_every_seat = critic_sees_hands, values_every_seat
        if critic_sees_hands:
            self.with_hands = nn.Linear(width, width)
            self.embed_hands = nn.Linear(HAND_FEATURES, width, bias=False)
            nn.init.kaiming_normal_(self.embed_hands.weight)
            self.summarise_hands = nn.Linear(width, 2 * width)
        if values_every_seat:
            self.weigh_seats = nn.Linear(2 * width, width)
            for weights in self.weigh_seats.parameters():
                nn.init.zeros_(weights)

    def sit_at(self, encoding: Encoding) -> None:
        """Take the observations of this table from now on."""
        if encoding.rules not in self._features_at:
            self._features_at[encoding.rules] = Features(encoding).to(self.embed.weight.device)
        self.features = self._features_at[encoding.rules]

    def _read(
        self, observations: Tensor, heard: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        views = observations[:, : self.features.encoding.size]
        features, overall = self.features(views, self.sees_booked_asks)
        with_bias = torch.cat([self.embed.weight.t(), self.embed.bias.unsqueeze(0)])
        pairs = self.activate(
            features @ with_bias if heard is None else features @ with_bias + heard
        )
        for exchange in self.exchanges:
            pairs = exchange(pairs, overall)
        summary = self.activate(self.summarise(torch.cat([self._pool(pairs), overall], dim=1)))
        return pairs, summary, overall

    def _pool(self, pairs: Tensor) -> Tensor:
        return pairs.flatten(1, 2).sum(dim=1) * (2 / self.features.encoding.rules.num_actions)

    def _logits(self, pairs: Tensor, summary: Tensor, overall: Tensor) -> Tensor:
        weights = self.weigh(torch.cat([summary, overall], dim=1)) * SCORE_SCALE
        return (pairs * weights[:, None, None]).sum(dim=3).transpose(1, 2).flatten(1)

    def _critic(self, pairs: Tensor, summary: Tensor, observations: Tensor) -> Tensor:
        if not self.critic_sees_hands:
            return summary
        others = observations[:, self.features.encoding.size :]
        held = others.unflatten(1, (-1, pairs.shape[1])).transpose(1, 2)
        elsewhere = held.sum(dim=2, keepdim=True) - held
        hands = torch.stack([2 * held, held.ceil(), 2 * elsewhere, elsewhere.ceil()], dim=3)
        seats = self.activate(self.with_hands(pairs) + self.embed_hands(hands)).mean(dim=1)
        summary = self.activate(summary + self.summarise_hands(2 * seats.mean(dim=1)))
        if not self.values_every_seat:
            return summary
        terms = (seats * self.weigh_seats(summary).unsqueeze(1)).sum(dim=2) * SCORE_SCALE
        return torch.cat([summary, terms], dim=1)

    def forward(self, observations: Tensor, heard: Tensor | None = None) -> tuple[Tensor, Tensor]:
        pairs, summary, overall = self._read(observations, heard)
        return self._logits(pairs, summary, overall), self._critic(pairs, summary, observations)

    def forward_actor(self, observations: Tensor, heard: Tensor | None = None) -> Tensor:
        return self._logits(*self._read(observations, heard))

    def forward_critic(self, observations: Tensor) -> Tensor:
        pairs, summary, _ = self._read(observations)
        return self._critic(pairs, summary, observations)
