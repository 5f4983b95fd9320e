"""Regroups a flat observation by (opponent, rank) pair.

The batch is the last axis throughout, which keeps every copy and sum contiguous.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

from gofish_env import Encoding
from gofish_train.networks.attention import HistoryAttention

# Fractions of the deck are small numbers; this brings a usual hand near 1.
_SIZE_SCALE = 6.0
_LATELY = 6
_POND_STEPS = (1, 2, 4, 7, 11, 16, 24)

Fields = dict[str, Tensor]


def _steps(cards: Tensor, count: int = 3) -> list[Tensor]:
    """Whether a share of a rank is at least one, two and three cards of four."""
    quarters = 4 * cards
    return [(quarters - step).clamp(0, 1) for step in range(count)]


class Features(nn.Module):
    """Turns observations into what concerns one pair, as [feature, opponent, rank, batch], and
    what concerns the game overall, as [feature, batch]."""

    def __init__(self, encoding: Encoding) -> None:
        super().__init__()
        self.given = [f for f in encoding.layout.values() if not f.name.startswith("ask_")]
        self.players, self.ranks = encoding.rules.players, encoding.rules.ranks
        self.deck_size = encoding.rules.deck_size
        self.history = HistoryAttention(encoding) if encoding.needs_log else None
        self.seat_order: Tensor
        order = torch.linspace(-1, 1, self.players - 1).reshape(-1, 1, 1)
        self.register_buffer("seat_order", order, persistent=False)
        with torch.no_grad():
            self.pair_count, self.overall_count = map(len, self(torch.zeros(1, encoding.size)))

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        columns = observations[:, : self.given[-1].slice.stop].t().contiguous()
        fields = {
            field.name: columns[field.slice].reshape(*field.shape, -1) for field in self.given
        }
        sizes = _SIZE_SCALE * fields["hand_sizes"] - 1
        books = fields["books"].sum(dim=1) * (4 / self.ranks)
        leads = books[:1] - books[1:]
        pairs = [*_steps(fields["hand"]), fields["books"].sum(dim=0)]
        if self.players > 2:
            pairs += [self.seat_order, sizes[1:].unsqueeze(1), leads.unsqueeze(1)]
        if "known" in fields:
            pairs += self._memory(fields)
        if "chance" in fields:
            pairs.append(fields["chance"])
        if self.history is not None:
            for channel in self.history(observations).unbind():
                pairs += [channel[:1], channel[1:]]
        shape = (self.players - 1, self.ranks, observations.shape[0])
        overall = [sizes[0], sizes[1:].mean(dim=0), books[0], leads.mean(dim=0), leads.amin(dim=0)]
        overall += [(-2 * sizes[0]).clamp(min=0), (-2 * sizes[1:].amin(dim=0)).clamp(min=0)]
        overall += self._pond(fields["pond_size"][0])
        return torch.stack([feature.expand(shape) for feature in pairs]), torch.stack(overall)

    def _memory(self, fields: Fields) -> list[Tensor]:
        known, could, recency = fields["known"], fields["could"], fields["recency"]
        unannounced = fields["hand"] * (1 - known[:1].ceil())
        features = [*_steps(unannounced), 4 * (fields["hand"] - known[:1]), could[:1], recency[:1]]
        features += [*_steps(known[1:]), *_steps(could[1:], 2), could[1:], recency[1:]]
        # Recency falls fast, so older asks need a scale of their own.
        lately = (_LATELY * recency).clamp(max=1)
        features += [lately[:1], lately[1:]]
        if self.players > 2:
            features += [field[1:].sum(dim=0) - field[1:] for field in (4 * known, could)]
        return features

    def _pond(self, pond: Tensor) -> list[Tensor]:
        """Each miss draws a card, so the pond's size modulo the seats says who is on course to
        move when it runs dry and sweep up. A network does not find a modulo by itself."""
        cards = (pond * self.deck_size).round()
        lap = cards - self.players * ((cards + 0.5) / self.players).floor()
        nearness = 4 / (4 + cards)
        turns = [(lap == place).to(pond.dtype) - 1 / self.players for place in range(self.players)]
        timing = [4 * nearness * turn for turn in turns[1:]]
        stages = [(cards >= step).to(pond.dtype) - 0.5 for step in _POND_STEPS]
        return [4 * pond - 1, *stages, *timing]
