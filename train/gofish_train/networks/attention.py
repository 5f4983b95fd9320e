"""A learned memory of the `history` observation."""

import torch
from torch import Tensor, nn

from gofish_agents.neural.shared.weights import ATTENDED
from gofish_env import Encoding

# Each is a channel in two roles, for two seats.
_HEADS = ATTENDED // 4
_ASK_WIDTH = 32
_MAX_LOGIT = 20.0


class HistoryAttention(nn.Module):
    """Each (seat, rank) attends to the asks for the rank that the seat made,
    and apart from those to the ones that it answered."""

    def __init__(self, encoding: Encoding) -> None:
        super().__init__()
        self.layout = encoding.layout
        self.read_ask = nn.Sequential(
            nn.Linear(2 * encoding.rules.players + 5, _ASK_WIDTH),
            nn.ReLU(),
            nn.Linear(_ASK_WIDTH, 2 * _HEADS),
        )
        # At the start some heads see all asks alike, and some only the latest.
        self.lateness_bias = nn.Parameter(torch.linspace(0, 1, _HEADS))
        self.lateness: Tensor
        lateness = torch.linspace(0, 1, encoding.history_length).unsqueeze(1)
        self.register_buffer("lateness", lateness, persistent=False)

    def forward(self, observations: Tensor) -> Tensor:
        """[batch, opponent, rank, channel]: by turns of the observer and of the opponent."""
        seat, target, rank, passed, draw, book = (
            self.layout[f"ask_{name}"].read(observations)
            for name in ("seat", "target", "rank", "passed", "draw", "book")
        )
        passed, book = passed[:, :, None], book[:, :, None]
        asks = torch.cat([seat, target, 4 * passed, draw, book, 0 * book + self.lateness], dim=2)
        read = self.read_ask(asks)
        logits = read[..., :_HEADS] + 0.75 * _MAX_LOGIT * self.lateness_bias * self.lateness
        weights = logits.clip(max=_MAX_LOGIT).exp()
        roles = torch.cat([seat, target], dim=2)
        concerned = (roles[..., None] * rank[:, :, None]).flatten(2).moveaxis(1, 2)
        sums = concerned @ torch.cat([weights * read[..., _HEADS:], weights], dim=2)
        # The 1 is the weight of attending to nothing.
        attended = sums[..., :_HEADS] / (1 + sums[..., _HEADS:])
        # [batch, role, seat, rank, head] to [batch, seat, rank, head and role]
        attended = attended.reshape(-1, 2, seat.shape[2], rank.shape[2], _HEADS)
        attended = attended.moveaxis(1, 4).flatten(3)
        own, others = attended[:, :1], attended[:, 1:]
        return torch.stack([own.expand_as(others), others], dim=4).flatten(3)
