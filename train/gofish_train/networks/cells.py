"""The built-in cells. Like a user's own, each is made from the sizes of its input and its units,
and maps `(inputs, state)` to the next state."""

from typing import Any

import torch
from torch import Tensor, nn

from gofish_train.networks.cell_kernel import GRU, LSTM, MIN_GRU, RNN

# By cell: how many gates read the input, how many the state, and how many there are.
_GATES = {RNN: (1, 1, 1), MIN_GRU: (2, 0, 2), GRU: (3, 3, 4), LSTM: (4, 4, 4)}
# A gate starts by keeping most of the state.
_KEEP = 2.0
_WINDOW, _HEADS = 16, 4


class GatedCell(nn.Module):
    """The definition of what `cell_kernel` computes. The last input is 1, for the biases."""

    def __init__(self, kind: int, inputs: int, units: int) -> None:
        super().__init__()
        of_input, of_state, self.gates = _GATES[kind]
        self.kind, self.units, self.state_size = kind, units, units * (2 if kind == LSTM else 1)
        self.width = self.gates * units
        self.from_input = nn.Parameter(torch.randn(inputs, of_input * units) * inputs**-0.5)
        from_state = torch.randn(units, of_state * units) * 0.5 * units**-0.5
        self.from_input.data[-1, units : 2 * units] += _KEEP
        self.from_state = nn.Parameter(from_state) if of_state else from_state

    def forward(self, inputs: Tensor, state: Tensor) -> Tensor:
        gates: list[Any] = [*(inputs @ self.from_input).split(self.units, dim=1), 0, 0, 0]
        if self.kind != MIN_GRU:
            recurrent = (self.read(state) @ self.from_state).split(self.units, dim=1)
            for gate, term in enumerate(recurrent, self.gates - len(recurrent)):
                gates[gate] = gates[gate] + term
        new, keep, third, fourth = gates[:4]
        if self.kind == RNN:
            return new.tanh()
        if self.kind == LSTM:
            kept = keep.sigmoid() * state[:, self.units :] + third.sigmoid() * new.tanh()
            return torch.cat([fourth.sigmoid() * kept.tanh(), kept], dim=1)
        new = (new + third.sigmoid() * fourth if self.kind == GRU else new).tanh()
        return new + keep.sigmoid() * (state - new)

    def read(self, state: Tensor) -> Tensor:
        return state[:, : self.units]


class WindowAttention(nn.Module):
    """Its state is the last _WINDOW inputs as they came, and the latest attends to them all."""

    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.inputs, self.state_size = inputs, _WINDOW * inputs
        self.query, self.out = nn.Linear(inputs, _HEADS * inputs), nn.Linear(_HEADS * inputs, units)
        # At the start some heads see all steps alike, and some prefer the latest.
        self.lateness = nn.Parameter(
            torch.linspace(0, 1, _HEADS).outer(torch.linspace(0, 1, _WINDOW))
        )

    def forward(self, inputs: Tensor, state: Tensor) -> Tensor:
        return torch.cat([state[:, self.inputs :], inputs], dim=1)

    def read(self, state: Tensor) -> Tensor:
        window = state.unflatten(1, (-1, self.inputs))
        queries = self.query(window[:, -1]).unflatten(1, (_HEADS, self.inputs))
        weights = (4 * (queries @ window.mT + self.lateness)).softmax(dim=2)
        return self.out((weights @ window).flatten(1))
