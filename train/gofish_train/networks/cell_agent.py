"""The agent around `cell=`: it feeds the cell the raw observation, and acts on what it holds."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gofish_env import Encoding
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal, whole_number
from gofish_env.utils.user_code import import_named, loading_code_of, name_of
from gofish_train.config import CELLS, TrainConfig
from gofish_train.networks.cell_kernel import UNITS, Unrolled, multiply_columns
from gofish_train.networks.cells import GatedCell, WindowAttention
from gofish_train.networks.trainer_policy import Inputs, Outputs

# These bring each field's usual values near 1.
_SCALES = {"hand": 2, "known": 2, "ask_passed": 2, "hand_sizes": 6, "pond_size": 2}


def rank_inputs(encoding: Encoding) -> Array:
    """[factor, rank, input]: each input is the product of two values of the observation, after
    which come whether each rank is booked, and a 1. An ask reaches only the rank that it named."""
    ranks, one = encoding.rules.ranks, encoding.size + encoding.rules.ranks
    at = encoding.decode(np.arange(encoding.size))
    by_rank = [encoding.size + np.arange(ranks), at["hand"]]
    by_rank += [row for name in ("known", "could", "recency", "chance") for row in at.get(name, ())]
    pairs = [(each, one) for each in (*at["hand_sizes"], *at["pond_size"], *by_rank)]
    if encoding.every_ask:
        [asker], [target], [named], [(hidden, shown)] = (
            at[f"ask_{name}"] for name in ("seat", "target", "rank", "draw")
        )
        pairs += [(each, named) for each in (*asker, *target, *at["ask_passed"], shown)]
        pairs += [(each, hidden) for each in asker]
        pairs += [(at[name], one) for name in ("over", "win_share")]
    columns = [[np.broadcast_to(each, ranks) for each in pair] for pair in [*pairs, (one, one)]]
    return np.array(columns).transpose(1, 2, 0)


class CellAgent(nn.Module):
    """Each rank has a state, and all ranks the same weights. A flat agent has one state for all."""

    takes_hands = has_loss = False
    factors: Tensor
    scales: Tensor

    def __init__(self, config: TrainConfig, encoding: Encoding) -> None:
        super().__init__()
        self.encoding, self.is_flat, width = encoding, config.network == "flat", config.width
        self.rows, size = 1, encoding.size + 1
        scales = torch.ones(encoding.size)
        for name in _SCALES.keys() & encoding.layout:
            scales[encoding.layout[name].slice] = _SCALES[name]
        self.register_buffer("scales", scales, persistent=False)
        if not self.is_flat:
            _, self.rows, size = (factors := torch.tensor(rank_inputs(encoding))).shape
            self.register_buffer("factors", factors.reshape(2, -1), persistent=False)
        #: The sizes of hands and pond come first, and need no remembering.
        self.for_cell = slice(0 if self.is_flat else encoding.rules.players + 1, None)
        self.cell: Any = None
        self.state_shape: tuple[int, ...] = ()
        if config.cell != "none":
            size += self._add_cell(config.cell, size - self.for_cell.start, width)
        if "cell" in config.own_parts:
            self.module = self.cell
        sizes = [size, *[2 * width] * config.depth]
        self.layers = nn.ModuleList(layers := list(map(nn.Linear, sizes, sizes[1:])))
        self.pools = nn.ModuleList(map(partial(nn.Linear, bias=False), sizes, sizes[1:]))
        self.out = nn.Linear(2 * width, encoding.rules.num_actions // self.rows + 1)
        for layer in layers:
            nn.init.kaiming_normal_(layer.weight)
        for silent in (self.out, *self.pools):
            nn.init.zeros_(silent.weight)

    def _add_cell(self, given: Any, inputs: int, units: int) -> int:
        """Returns the size of what is read from it."""
        name = name_of(given)
        kind: Callable[..., Any] = WindowAttention
        if name not in CELLS:
            kind = import_named(given) if isinstance(given, str) else given
        elif name != "attention":
            kind = partial(GatedCell, CELLS.index(name))
        if isinstance(kind, nn.Module):
            raise Refusal(f'the cell "{name}" must be a class, which each run builds anew.')
        with loading_code_of(name):
            self.cell = kind(inputs, units)
            size = getattr(self.cell, "state_size", units)
            state = torch.zeros(2, whole_number("a cell's state_size", size, 1))
            after = self.cell(torch.zeros(2, inputs), state)
        if not isinstance(self.cell, nn.Module) or getattr(after, "shape", None) != state.shape:
            raise Refusal(
                f'the cell "{name}" must be a torch module that maps (inputs, state) to the next '
                f"state, one tensor of shape (rows, {size}). Its state_size sets that size."
            )
        self.state_shape = self.rows, size
        return self._read(state).shape[1]

    def _read(self, states: Tensor) -> Tensor:
        return self.cell.read(states) if hasattr(self.cell, "read") else states

    def _inputs(self, observations: Tensor, is_compiled: bool = False) -> Tensor:
        """[ask, row, input]"""
        seen, one = observations * self.scales, torch.ones_like(observations[:, :1])
        if self.is_flat:
            return torch.cat([seen, one], dim=1).unsqueeze(1)
        booked = self.encoding.layout["books"].read(observations).sum(dim=1)
        seen, (first, second) = torch.cat([seen, booked, one], dim=1), self.factors
        if is_compiled:
            products = torch.empty(len(seen), len(first))
            multiply_columns(seen.numpy(), self.factors.numpy(), products.numpy())
        else:
            products = seen.index_select(1, first) * seen.index_select(1, second)
        return products.unflatten(1, (self.rows, -1))

    def _act(self, inputs: Tensor, states: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """`states` has a row for each row of each ask."""
        if states is not None:
            read = self._read(states)
            inputs = torch.cat([inputs, read.reshape(-1, self.rows, read.shape[1])], dim=2)
        for layer, pool in zip(self.layers, self.pools, strict=True):
            inputs = (layer(inputs) + pool(inputs.sum(dim=1, keepdim=True) / self.rows)).relu_()
        outputs = self.out(inputs)
        return outputs[..., 1:].mT.flatten(1), outputs[..., :1].mean(dim=1)

    def run(self, inputs: Inputs) -> Outputs:
        """Only the cell goes step by step, and only it runs while the learner waits."""
        seen, cell, is_cpu = inputs.observations, self.cell, inputs.observations.is_cpu
        asks = torch.arange(len(seen) * self.rows, device=seen.device).view(-1, self.rows)
        moves = asks[:, 0] // self.rows if inputs.moves is None else inputs.moves
        if cell is None:
            return Outputs(*self._act(self._inputs(seen.index_select(0, moves), is_cpu)))
        seen, wanted = self._inputs(seen, is_cpu), asks[moves].flatten()
        sizes = [size * self.rows for size in inputs.batch_sizes]
        state, rows = inputs.states.flatten(0, 1), seen.flatten(0, 1)[:, self.for_cell]
        if type(cell) is GatedCell and is_cpu and cell.units % UNITS == 0:
            weights = cell.from_input, cell.from_state
            acting, state = Unrolled.apply(cell, sizes, wanted, state, rows, *weights)
        else:
            states, start = [], 0
            for step in rows.split(sizes):
                state, stop = cell(step, state[: len(step)]), start + len(step)
                here = wanted[(start <= wanted) & (wanted < stop)] - start
                states.append(state.index_select(0, here))
                start = stop
            acting = torch.cat(states)
        state = state.unflatten(0, (-1, self.rows))
        return Outputs(*self._act(seen.index_select(0, moves), acting), state)

    def forward_actor(self, observations: Tensor, state: Tensor | None = None) -> Any:
        seen = self._inputs(observations)
        if state is None:
            return self._act(seen)[0]
        state = self.cell(seen.flatten(0, 1)[:, self.for_cell], state.flatten(0, 1)).view_as(state)
        if (to_move := self.encoding.layout.get("to_move")) is None:
            return self._act(seen, state.flatten(0, 1))[0], state
        # The first row too, since an exported graph cannot take an empty batch.
        is_first = torch.arange(seen.shape[0]) == 0
        moves = ((to_move.read(observations)[:, 0] > 0) | is_first).nonzero()[:, 0]
        torch._check(moves.shape[0] > 0)  # noqa: SLF001 (torch's documented way to say so)
        acting = state.index_select(0, moves).flatten(0, 1)
        logits, _ = self._act(seen.index_select(0, moves), acting)
        return seen.new_zeros(seen.shape[0], logits.shape[1]).index_copy(0, moves, logits), state
