"""A learned memory of the `history` observation."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from gofish_env import Encoding

_RECALL_CHANNELS = 8
_ASK_WIDTH = 32
MAX_ATTENTION_LOGIT = 20.0


class HistoryAttention(nn.Module):
    """Each (seat, rank) attends to the asks for the rank that the seat made,
    and apart from those to the ones that it answered. Each channel is a head of its own."""

    #: Each head in two roles, for two seats.
    channels = 4 * _RECALL_CHANNELS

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
        """[batch, rank, opponent, channel]: by turns of the observer and of the opponent."""
        seat, target, rank, passed, draw, book = (
            self.layout[f"ask_{name}"].read(observations)
            for name in ("seat", "target", "rank", "passed", "draw", "book")
        )
        passed, book = passed.unsqueeze(2), book.unsqueeze(2)
        lateness = self.lateness + torch.zeros_like(book)
        asks = torch.cat([seat, target, 4 * passed, draw, book, lateness], dim=2)
        logits, values = self.read_ask(asks).chunk(2, dim=2)
        logits = logits + 0.75 * MAX_ATTENTION_LOGIT * self.lateness_bias * self.lateness
        weights = logits.clamp(max=MAX_ATTENTION_LOGIT).exp()
        roles = torch.cat([seat, target], dim=2)
        concerned = (roles.unsqueeze(3) * rank.unsqueeze(2)).flatten(2).transpose(1, 2)
        total, weight = (concerned @ torch.cat([weights * values, weights], dim=2)).chunk(2, dim=2)
        # The 1 is the weight of attending to nothing.
        recalled = total / (1 + weight)
        players, ranks = seat.shape[2], rank.shape[2]
        # [batch, role, seat, rank, head] to [batch, rank, seat, head and role]
        recalled = recalled.reshape(-1, 2, players, ranks, _RECALL_CHANNELS)
        recalled = recalled.permute(0, 3, 2, 4, 1).flatten(3)
        others = recalled[:, :, 1:]
        return torch.stack([recalled[:, :, :1].expand_as(others), others], dim=4).flatten(3)
