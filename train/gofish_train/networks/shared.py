"""The shared network's weights as a torch module, which runs `layers.py` of `gofish_agents`."""

import torch
from torch import Tensor, nn

from gofish_agents.neural.shared import layers
from gofish_agents.neural.shared.features import (
    GAME_COLUMNS,
    HAND_FEATURES,
    PAIR_FEATURES,
    present_features,
    varying_game_columns,
)
from gofish_agents.neural.shared.weights import ATTENDED, SEES_BOOKED_ASKS
from gofish_env import Encoding
from gofish_env.rules import MAX_PLAYERS
from gofish_train.config import WITHOUT_LOG
from gofish_train.networks.trainer_policy import Inputs, Outputs

# Each is a channel in two roles, for two seats.
_HEADS = ATTENDED // 4
_ASK_WIDTH = 32
_MAX_LOGIT = 20.0


class HistoryAttention(nn.Module):
    """A learned memory of the `history` observation. Each (seat, rank) attends to the asks for the
    rank that the seat made, and apart from those to the ones that it answered."""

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


def _activation(kind: type[nn.Module]) -> nn.Module:
    return nn.ReLU(inplace=True) if kind is nn.ReLU else kind()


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
    """A residual layer, in which a pair reads the other pairs."""

    def __init__(self, width: int, of_game: Tensor, activation_fn: type[nn.Module]) -> None:
        super().__init__()
        self.activate = _activation(activation_fn)
        self.own = nn.Linear(width, width, bias=False)
        self.table = _layer(width, width, of_game, before_relu=False)
        self.same_rank = nn.Linear(width, width, bias=False)
        self.same_opponent = nn.Linear(width, width, bias=False)


class SeatValues(nn.Linear):
    """Every seat's value, from the mover's on. Its input ends with a term for each opponent."""

    def __init__(self, inputs: int) -> None:
        super().__init__(inputs, MAX_PLAYERS)

    def forward(self, latent: Tensor) -> Tensor:
        terms = nn.functional.pad(latent[:, self.in_features :], (1, 0))
        return super().forward(latent[:, : self.in_features])[:, : terms.shape[1]] + terms


class SharedNetwork(nn.Module):
    """Gives logits, and a summary for the critic's last layer.

    With `takes_hands` the critic sees every hand, and with `values_every_seat` as well its summary
    is for `SeatValues`. `run` takes any table. The methods of SB3's `MlpExtractor` take that of
    `encoding`.
    """

    state_shape = ()

    def __init__(
        self,
        encoding: Encoding,
        width: int,
        depth: int,
        takes_hands: bool,
        values_every_seat: bool = False,
        activation_fn: type[nn.Module] = nn.ReLU,
        attends: bool = True,
    ) -> None:
        super().__init__()
        self.encoding, self.takes_hands = encoding, takes_hands
        self.values_every_seat = values_every_seat
        self.latent_dim_pi, self.latent_dim_vf = encoding.rules.num_actions, 2 * width
        self.activate = _activation(activation_fn)
        self.attends = attends and encoding.name not in WITHOUT_LOG
        self.features = nn.ModuleDict(
            {"history": HistoryAttention(encoding)} if self.attends else {}
        )
        self.register_buffer(SEES_BOOKED_ASKS, torch.zeros(()))
        of_pairs = torch.cat([torch.zeros(len(PAIR_FEATURES)), torch.ones(ATTENDED * self.attends)])
        of_pairs[present_features(encoding)] = 1
        of_game = (torch.arange(GAME_COLUMNS) < varying_game_columns(encoding.rules)).float()
        self.embed = _layer(width, 0, of_pairs)
        self.exchanges = nn.ModuleList(
            Exchange(width, of_game, activation_fn) for _ in range(depth - 1)
        )
        self.summarise = _layer(2 * width, width, of_game)
        self.weigh = nn.Linear(2 * width + GAME_COLUMNS, width)
        nn.init.zeros_(self.weigh.weight)
        if takes_hands:
            self.with_hands = nn.Linear(width, width)
            self.embed_hands = nn.Linear(HAND_FEATURES, width, bias=False)
            nn.init.kaiming_normal_(self.embed_hands.weight)
            self.summarise_hands = nn.Linear(width, 2 * width)
        if values_every_seat:
            self.weigh_seats = nn.Linear(2 * width, width)
            for weights in self.weigh_seats.parameters():
                nn.init.zeros_(weights)

    def _encode(self, encoding: Encoding, seen: Tensor, memory: Tensor | None) -> layers.Latent:
        attended = self.features["history"](seen) if self.attends else None
        return layers.encode(torch, self, encoding, seen, attended, memory)

    def run(self, inputs: Inputs, memory: Tensor | None = None) -> Outputs:
        latent = self._encode(inputs.encoding, inputs.observations, memory)
        summary = latent.summary
        if self.takes_hands:
            summary = layers.critic_summary(
                torch, self, inputs.encoding.rules, latent, inputs.hands
            )
        return Outputs(layers.logits(torch, self, latent).flatten(1), summary)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """SB3 has one input, so `critic_sees_hands` of `SharedPolicy` joins the two."""
        encoding, rules = self.encoding, self.encoding.rules
        seen, shares = observations.tensor_split([encoding.size], dim=1)
        others = rules.suits * shares.unflatten(1, (shares.shape[1] // rules.ranks, rules.ranks))
        hands = nn.functional.pad(others, (0, 0, 1, 0))
        return self.run(Inputs(encoding, seen, hands, None, []))[:2]

    def forward_actor(self, observations: Tensor, memory: Tensor | None = None) -> Tensor:
        latent = self._encode(self.encoding, observations[:, : self.encoding.size], memory)
        return layers.logits(torch, self, latent).flatten(1)

    def forward_critic(self, observations: Tensor) -> Tensor:
        return self(observations)[1]
