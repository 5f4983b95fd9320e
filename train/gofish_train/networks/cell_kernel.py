"""`GatedCell` over packed sequences on a CPU, forward and backward, as one step of torch's graph.

A step at a time, torch spends more on calling its operations than on their arithmetic.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from gofish_env.engine import simd
from gofish_env.engine.jit import kernel
from gofish_env.engine.state import ROW
from gofish_env.engine.tile import TILE_COLUMNS, TILE_ROWS, multiply_narrow_tile, multiply_tile
from gofish_env.utils.arrays import Array

RNN, MIN_GRU, GRU, LSTM = range(4)
#: The units must be a multiple of this.
UNITS = ROW
# Past this, `_tanh` would begin to stray from 1.
_SATURATED = 6.3
# A smaller gradient is dropped: its products would be denormal numbers, which are slow.
_TINY = 1e-18


@kernel
def _add_product(out: Array, left: Array, right: Array) -> None:
    """`out += left @ right`. A tile counts each matrix's place from the start of `out`."""
    origin, step = np.int64(out.ctypes.data), out.strides[0] // 4
    lefts, rights = np.int64(left.ctypes.data) - origin, np.int64(right.ctypes.data) - origin
    for row in range(0, len(out), TILE_ROWS):
        factors = (lefts + row * left.strides[0]) // 4, left.strides[0] // 4, left.strides[1] // 4
        for column in range(0, out.shape[1], TILE_COLUMNS):
            sums, columns = (
                (row * step + column, step),
                (rights // 4 + column, right.strides[0] // 4),
            )
            if column + TILE_COLUMNS <= out.shape[1]:
                multiply_tile(out, len(out) - row, len(right), sums, sums, factors, columns)
            else:
                multiply_narrow_tile(out, len(out) - row, len(right), sums, sums, factors, columns)


@kernel
def _get(array: Array, start: int) -> Any:
    return simd.load_some(array, start, ROW)


@kernel
def _put(array: Array, start: int, values: Any) -> Any:
    simd.store_some(array, start, ROW, values)
    return values


@kernel
def _tanh(x: Any) -> Any:
    """Lambert's continued fraction, cut off where it is within 1e-5."""
    above, below = x - _SATURATED, x * -1 - _SATURATED
    x = x - simd.where_positive(above, above) + simd.where_positive(below, below)
    s = x * x
    odd = (((s + 990) * s + 135135) * s + 4729725) * s + 34459425
    return x * odd / ((((s * 45 + 13860) * s + 945945) * s + 16216200) * s + 34459425)


@kernel
def _open(gates: Array, start: int) -> Any:
    """The sigmoid of a gate, which is also left in its place."""
    return _put(gates, start, _tanh(_get(gates, start) * 0.5) * 0.5 + 0.5)


@kernel
def _step(kind: int, units: int, gates: Array, old: Array, out: Array) -> None:
    """One row. `gates` are left as their activations, for `_step_back`."""
    for unit in range(0, units, ROW):
        new = _get(gates, unit)
        if kind == GRU:
            new = new + _open(gates, 2 * units + unit) * _get(gates, 3 * units + unit)
        state = new = _put(gates, unit, _tanh(new))
        if kind == LSTM:
            kept = _open(gates, units + unit) * _get(old, units + unit)
            kept = _put(out, units + unit, kept + _open(gates, 2 * units + unit) * new)
            state = _open(gates, 3 * units + unit) * _tanh(kept)
        elif kind != RNN:
            state = new + _open(gates, units + unit) * (_get(old, unit) - new)
        _put(out, unit, state)


@kernel
def _step_back(
    kind: int, units: int, gates: Array, old: Array, out: Array, of_old: Array, of_out: Array
) -> None:
    """One row. `gates` become their gradients, and `of_old` gains what bypasses the weights."""
    for unit in range(0, units, ROW):
        second, third, fourth = units + unit, 2 * units + unit, 3 * units + unit
        new, of_new = _get(gates, unit), _get(of_out, unit) + _TINY - _TINY
        if kind == LSTM:
            keep, write, show = _get(gates, second), _get(gates, third), _get(gates, fourth)
            shown = _tanh(_get(out, second))
            _put(gates, fourth, of_new * shown * (show - show * show))
            of_kept = _get(of_out, second) - of_new * show * (shown * shown - 1) + _TINY - _TINY
            _put(gates, second, of_kept * _get(old, second) * (keep - keep * keep))
            _put(gates, third, of_kept * new * (write - write * write))
            _put(of_old, second, _get(of_old, second) + of_kept * keep)
            of_new = of_kept * write
        elif kind != RNN:
            keep = _get(gates, second)
            _put(gates, second, of_new * (_get(old, unit) - new) * (keep - keep * keep))
            _put(of_old, unit, _get(of_old, unit) + of_new * keep)
            of_new = of_new - of_new * keep
        of_new = _put(gates, unit, of_new - of_new * new * new)
        if kind == GRU:
            reset = _get(gates, third)
            _put(gates, third, of_new * _get(gates, fourth) * (reset - reset * reset))
            _put(gates, fourth, of_new * reset)


@kernel
def _forward(
    kind: int,
    inputs: Array,
    from_input: Array,
    from_state: Array,
    gates: Array,
    old: Array,
    out: Array,
) -> None:
    units, recurrent = from_state.shape
    _add_product(gates[:, : from_input.shape[1]], inputs, from_input)
    _add_product(gates[:, gates.shape[1] - recurrent :], old[:, :units], from_state)
    for row in range(len(gates)):
        _step(kind, units, gates[row], old[row], out[row])


@kernel
def _backward(
    kind: int, inputs: Array, to_state: Array, gates: Array, old: Array, out: Array, of: Any
) -> None:
    (of_input, of_state, of_old, of_out), (recurrent, units) = of, to_state.shape
    for row in range(len(gates)):
        _step_back(kind, units, gates[row], old[row], out[row], of_old[row], of_out[row])
    later = gates[:, gates.shape[1] - recurrent :]
    _add_product(of_input, inputs.T, gates[:, : of_input.shape[1]])
    _add_product(of_state, old[:, :units].T, later)
    _add_product(of_old[:, :units], later, to_state)


@kernel
def multiply_columns(values: Array, factors: Array, out: Array) -> None:
    """`out = values[:, factors[0]] * values[:, factors[1]]`, in a fifth of torch's time."""
    for row in range(len(out)):
        for column in range(out.shape[1]):
            first, second = np.uint64(factors[0, column]), np.uint64(factors[1, column])
            out[row, column] = values[row, first] * values[row, second]


class Unrolled(torch.autograd.Function):
    """From the first states and the inputs to the states after the `wanted` inputs, and after the
    last step. `sizes` are the rows of each step. Only the weights get gradients."""

    @staticmethod
    def forward(ctx: Any, cell: Any, sizes: list[int], *given: Tensor) -> tuple[Tensor, Tensor]:
        wanted, old, inputs, from_input, from_state = (each.detach().numpy() for each in given)
        weights = from_input, from_state
        # Torch aligns its arrays with the cache's lines.
        states = torch.empty(len(inputs), cell.state_size).numpy()
        ctx.given, ctx.steps, start = (cell.kind, wanted, weights, states), [], 0
        for size in sizes:
            rows, gates = slice(start, start + size), torch.zeros(size, cell.width).numpy()
            _forward(cell.kind, inputs[rows], *weights, gates, old[:size], states[rows])
            ctx.steps.append((rows, inputs[rows], gates, old[:size]))
            old, start = states[rows], rows.stop
        return torch.from_numpy(states.take(wanted, axis=0)), torch.from_numpy(old)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        kind, wanted, weights, states = ctx.given
        of_states, to_state = torch.zeros(states.shape).numpy(), weights[1].T.copy()
        of_states[wanted], of_weights = gradient.numpy(), list(map(np.zeros_like, weights))
        earlier = [np.zeros_like(ctx.steps[0][3]), *(of_states[step[0]] for step in ctx.steps[:-1])]
        for (rows, inputs, gates, old), of_old in zip(ctx.steps[::-1], earlier[::-1], strict=True):
            of = (*of_weights, of_old[: len(old)], of_states[rows])
            _backward(kind, inputs, to_state, gates, old, states[rows], of)
        return None, None, None, None, None, *map(torch.from_numpy, of_weights)
