"""Regroups a flat observation into a few numbers for each (opponent, rank) pair.

The batch is the last axis throughout, which keeps every copy and sum contiguous.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

from gofish_env import Encoding

_RECALL_CHANNELS = 8
_ASK_WIDTH = 32
_MAX_ATTENTION_LOGIT = 20.0
# Fractions of the deck are small numbers; this brings a usual hand near 1.
_SIZE_SCALE = 6.0


def _count(cards: Tensor) -> list[Tensor]:
    """A count in [0, 1], with steps at one, two and three cards of four."""
    return [cards, *((cards > edge).to(cards.dtype) for edge in (0.0, 0.3, 0.6))]


def _any(amount: Tensor) -> list[Tensor]:
    return [amount, (amount > 0).to(amount.dtype)]


class HistoryAttention(nn.Module):
    """A learned memory. Each (seat, rank) attends to the asks for the rank that the seat made,
    and apart from those to the ones that it answered. Each channel is a head of its own."""

    def __init__(self, encoding: Encoding) -> None:
        super().__init__()
        self.layout = encoding.layout
        self.read_ask = nn.Sequential(
            nn.Linear(2 * encoding.rules.players + 5, _ASK_WIDTH),
            nn.ReLU(),
            nn.Linear(_ASK_WIDTH, 2 * _RECALL_CHANNELS),
        )
        # At the start some heads see all asks alike, and some only the latest.
        self.lateness_bias = nn.Parameter(torch.linspace(0, 1, _RECALL_CHANNELS))
        self.lateness: Tensor
        lateness = torch.linspace(0, 1, encoding.history_length).unsqueeze(1)
        self.register_buffer("lateness", lateness, persistent=False)

    def forward(self, observations: Tensor) -> Tensor:
        """[channel, seat, rank, batch]"""
        seat, target, rank, passed, draw, book = (
            self.layout[f"ask_{name}"].read(observations)
            for name in ("seat", "target", "rank", "passed", "draw", "book")
        )
        passed, book = passed.unsqueeze(2), book.unsqueeze(2)
        lateness = self.lateness + torch.zeros_like(book)
        asks = torch.cat([seat, target, 4 * passed, draw, book, lateness], dim=2)
        logits, values = self.read_ask(asks).chunk(2, dim=2)
        logits = logits + 0.75 * _MAX_ATTENTION_LOGIT * self.lateness_bias * self.lateness
        weights = logits.clamp(max=_MAX_ATTENTION_LOGIT).exp()
        roles = torch.cat([seat, target], dim=2)
        concerned = (roles.unsqueeze(3) * rank.unsqueeze(2)).flatten(2).transpose(1, 2)
        total, weight = (concerned @ torch.cat([weights * values, weights], dim=2)).chunk(2, dim=2)
        # The 1 is the weight of attending to nothing.
        recalled = (total / (1 + weight)).permute(2, 1, 0)
        return recalled.reshape(2 * _RECALL_CHANNELS, seat.shape[2], rank.shape[2], -1)


class PairFeatures(nn.Module):
    """Observations [batch, size] to features [feature, opponent, rank, batch]."""

    def __init__(self, encoding: Encoding) -> None:
        super().__init__()
        self.layout = encoding.layout
        self.players, self.ranks = encoding.rules.players, encoding.rules.ranks
        self.history = HistoryAttention(encoding) if encoding.needs_log else None
        self.seat_order: Tensor
        order = torch.linspace(0, 1, self.players - 1).reshape(-1, 1, 1)
        self.register_buffer("seat_order", order, persistent=False)
        with torch.no_grad():
            self.count = len(self(torch.zeros(1, encoding.size)))

    def forward(self, observations: Tensor) -> Tensor:
        given = [field for field in self.layout.values() if not field.name.startswith("ask_")]
        columns = observations[:, : given[-1].slice.stop].t().contiguous()
        fields = {field.name: columns[field.slice].reshape(*field.shape, -1) for field in given}
        features = self._table_features(fields)
        if "known" in fields:
            features += self._memory_features(fields)
        if "chance" in fields:
            features.append(fields["chance"])
        if self.history is not None:
            for channel in self.history(observations).unbind():
                features += [channel[:1], channel[1:]]
        pairs = (self.players - 1, self.ranks, observations.shape[0])
        return torch.stack([feature.expand(pairs) for feature in features])

    def _table_features(self, fields: dict[str, Tensor]) -> list[Tensor]:
        sizes = _SIZE_SCALE * fields["hand_sizes"].unsqueeze(1)
        books = fields["books"].sum(dim=1, keepdim=True) * (4 / self.ranks)
        features = [
            *_count(fields["hand"]),
            fields["books"].sum(dim=0),
            *_any(2 * fields["pond_size"]),
            sizes[:1],
            sizes[1:],
            books[:1],
            books[:1] - books[1:],
        ]
        return [*features, self.seat_order] if self.players > 2 else features

    def _memory_features(self, fields: dict[str, Tensor]) -> list[Tensor]:
        known, could, recency = 2 * fields["known"], fields["could"], fields["recency"]
        features = [*_any(known[:1]), could[:1], recency[:1]]
        features += [*_any(known[1:]), *_any(could[1:]), recency[1:]]
        if self.players > 2:
            features += [field[1:].sum(dim=0) - field[1:] for field in (known, could)]
        return features
