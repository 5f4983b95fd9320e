"""`network = "gru"`: the shared network, with a memory of each rank in each seat's hand."""

import torch
from torch import Tensor, nn

from gofish_agents.neural.shared.features import SIZE_SCALE
from gofish_env import Encoding
from gofish_train.networks.shared import SharedNetwork
from gofish_train.networks.trainer_policy import Inputs, Outputs

# An ask outweighs the one before it this many times, as far back as float32 reaches.
_RECENCY, _OLDEST, _TINY = 8.0, 36, 1e-37
# The update gate starts by keeping most of the state.
_KEEP = 2.0


class GruNetwork(nn.Module):
    """One GRU follows every (rank, seat), so each ask teaches it about them all. The state is
    [seat, rank, unit], and the shared network reads it beside its own features."""

    recency: Tensor

    def __init__(self, encoding: Encoding, width: int, depth: int, takes_hands: bool) -> None:
        super().__init__()
        rules, units = encoding.rules, -(-width // 2)
        self.layout, self.state_shape = encoding.layout, (rules.players, rules.ranks, units)
        ages = torch.arange(encoding.asks_read or 1).flip(0).clamp(max=_OLDEST)
        self.register_buffer("recency", _RECENCY ** -ages.unsqueeze(1), persistent=False)
        inputs = self._inputs(torch.zeros(1, encoding.size)).shape[0]
        # [gate, input, unit]. Torch's own GRU interleaves its gates, which is slow for few units.
        self.from_input = nn.Parameter(torch.randn(3, inputs, units) * 0.5)
        self.from_state = nn.Parameter(torch.randn(3, units, units) * 0.5 * units**-0.5)
        self.from_input.data[1, -1] += _KEEP
        self.of_opponent = nn.Linear(units, width, bias=False)
        self.of_rank = nn.Linear(2 * units, width, bias=False)
        self.takes_hands = takes_hands
        self.shared = SharedNetwork(encoding, width, depth, takes_hands, attends=False)
        self.value = nn.Linear(2 * width, 1)

    def _inputs(self, observations: Tensor) -> Tensor:
        """[input, batch, seat, rank]. The last is 1, for the bias."""
        seen = {name: field.read(observations) for name, field in self.layout.items()}
        books, sizes = seen["books"], seen["hand_sizes"].unsqueeze(2)
        is_own = (torch.arange(books.shape[1], device=books.device) == 0).unsqueeze(1)
        parts = [books.sum(dim=1, keepdim=True), 2 * seen["hand"].unsqueeze(1), is_own.float()]
        parts += [SIZE_SCALE * sizes - 1, 2 * seen["pond_size"].unsqueeze(1)]
        if "known" in seen:
            known, recency = 2 * seen["known"], seen["recency"]
            parts += [known, known.sum(dim=1, keepdim=True) - known, seen["could"], recency]
        if "ask_rank" in seen:
            parts += self._latest_asks(seen)
        parts.append(torch.ones_like(books))
        return torch.stack([part.expand_as(books) for part in parts])

    def _latest_asks(self, seen: dict[str, Tensor]) -> list[Tensor]:
        """[batch, seat, rank] of each: the latest shown ask for the rank that the seat made or
        answered, the seat's hidden draws since, and all its hidden draws."""
        asked, answered = (seen[name].transpose(1, 2) for name in ("ask_seat", "ask_target"))
        passed, (hidden, shown) = 2 * seen["ask_passed"], seen["ask_draw"].unbind(dim=2)
        draws = asked * hidden.unsqueeze(1)
        all_draws = draws.sum(dim=2, keepdim=True)
        since = (asked + answered) * (all_draws - draws.cumsum(dim=2) + draws)
        gained, lost = asked * (passed + shown / 2).unsqueeze(1), answered * passed.unsqueeze(1)
        rows = torch.cat([asked, answered, gained, lost, since], dim=1)
        sums = (rows @ (seen["ask_rank"] * self.recency)).chunk(5, dim=1)
        total = sums[0] + sums[1] + _TINY
        return [*(each / total for each in sums), all_draws]

    def _remember(self, observations: Tensor, state: Tensor, batch_sizes: list[int]) -> Tensor:
        seats, ranks, units = self.state_shape
        inputs = self._inputs(observations).flatten(1).t()
        rows = [size * ranks * seats for size in batch_sizes]
        steps = zip(*((inputs @ each).split(rows) for each in self.from_input), strict=True)
        hidden, states = state.reshape(-1, units), []
        to_reset, to_keep, to_new = self.from_state
        for reset, keep, new in steps:
            hidden = hidden[: new.shape[0]]
            reset = torch.addmm(reset, hidden, to_reset).sigmoid_()
            # A tanh, for which torch takes four times as long.
            new = 2 * torch.addmm(new, reset * hidden, to_new, beta=2, alpha=2).sigmoid_() - 1
            hidden = torch.lerp(new, hidden, torch.addmm(keep, hidden, to_keep).sigmoid_())
            states.append(hidden)
        return torch.cat(states).reshape(-1, seats, ranks, units)

    def _for_pairs(self, states: Tensor) -> Tensor:
        """[batch, opponent, rank, width]"""
        own, others = states[:, 0], states[:, 1:].contiguous()
        of_rank = self.of_rank(torch.cat([own, others.sum(dim=1) / others.shape[1]], dim=2))
        return self.of_opponent(others) + of_rank.unsqueeze(1)

    def run(self, inputs: Inputs) -> Outputs:
        """Only the GRU goes step by step."""
        states = self._remember(inputs.observations, inputs.states, inputs.batch_sizes)
        logits, summary, _ = self.shared.run(inputs, self._for_pairs(states))
        return Outputs(logits, self.value(summary), states)

    def forward_actor(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        state = self._remember(observations, state, [state.shape[0]])
        return self.shared.forward_actor(observations, self._for_pairs(state)), state
