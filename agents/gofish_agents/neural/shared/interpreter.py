"""The one kernel that runs the network, forward or backward: a list of operations on one memory.

Written out as calls, the network takes Numba ten times as long to compile.
"""

from typing import Any

import numpy as np

from gofish_agents.neural.shared.feature_kernel import BLOCK, COUNTS, read_block
from gofish_env.engine import simd
from gofish_env.engine.jit import kernel
from gofish_env.engine.state import ROW, Struct
from gofish_env.engine.tile import TILE_COLUMNS, TILE_ROWS, multiply_tile
from gofish_env.utils.arrays import Array

PRODUCT, SPARSE, MOVE, GATE, DOT, CLEAR, GIVE, TAKE = range(8)
#: With fewer sums at a time each waits for the last, and skipping zeros gains nothing.
SPARSE_WIDTH = 4 * ROW

OPERATION = np.dtype(
    [
        *((name, "i8") for name in ("code", "out", "left", "right", "base")),  # places in memory
        *((name, "i8") for name in ("rows", "inner")),  # ~kind stands for the count of that kind
        ("width", "i8"),  # of `out`: whole vectors
        ("base_step", "i8"),  # 0 where `base` is one vector of zeros
        *((name, "i8") for name in ("row_step", "inner_step")),  # through `left`, in a product
        *((name, "i8") for name in ("out_link", "link")),
        ("scale", "f8"),
    ]
)


@kernel
def _load(memory: Array, start: int) -> Any:
    return simd.load_some(memory, start, ROW)


@kernel
def _store(memory: Array, start: int, values: Any) -> None:
    simd.store_some(memory, start, ROW, values)


@kernel
def _product(op: Struct, rows: int, inner: int, memory: Array) -> None:
    """`out = base + left @ right`"""
    width = op.width
    for row in range(0, rows, TILE_ROWS):
        left = op.left + row * op.row_step, op.row_step, op.inner_step
        for column in range(0, width, TILE_COLUMNS):
            place = row * width + column
            out, base = (
                (op.out + place, width),
                (op.base + op.base_step * place, op.base_step * width),
            )
            multiply_tile(memory, rows - row, inner, out, base, left, (op.right + column, width))


@kernel
def _sparse_product(op: Struct, rows: int, memory: Array) -> None:
    """`_product`, to the last bit, without the two thirds of `left` that are zero after a ReLU."""
    inner, step = op.inner, op.base_step * ROW
    for row in range(rows):
        left, base, present = op.left + row * op.row_step, op.base + 4 * step * row, 0
        for first in range(0, inner, ROW):
            present |= simd.bits(simd.load_some(memory, left + first, inner - first)) << first
        a, b = _load(memory, base), _load(memory, base + step)
        c, d = _load(memory, base + 2 * step), _load(memory, base + 3 * step)
        for _ in range(simd.count_bits(present)):
            nth = simd.count_bits(~present & (present - 1))
            present &= present - 1
            factor, right = memory[np.uint64(left + nth)], op.right + nth * SPARSE_WIDTH
            a = simd.multiply_add(_load(memory, right), factor, a)
            b = simd.multiply_add(_load(memory, right + ROW), factor, b)
            c = simd.multiply_add(_load(memory, right + 2 * ROW), factor, c)
            d = simd.multiply_add(_load(memory, right + 3 * ROW), factor, d)
        for part, sums in enumerate((a, b, c, d)):
            _store(memory, op.out + row * SPARSE_WIDTH + part * ROW, sums)


@kernel
def _move(op: Struct, rows: int, memory: Array, links: Array) -> None:
    """`out[out_link[row]] += scale * right[row] * left[link[row]]`: to pool or spread rows."""
    width, keeps, scale = op.width, op.base_step, np.float32(op.scale)
    targets, sources = links[op.out_link], links[op.link]
    for row in range(rows):
        out, left = op.out + targets[row] * width, op.left + sources[row] * width
        factor = scale * memory[np.uint64(op.right + row)]
        for column in range(0, width, ROW):
            base = _load(memory, keeps * (out + column))
            _store(
                memory, out + column, simd.multiply_add(_load(memory, left + column), factor, base)
            )


@kernel
def _gate(op: Struct, rows: int, memory: Array) -> None:
    """`out = base + left` where `right` is positive, and else `base`: a ReLU, or its gradient."""
    out, left, right, base, base_step = op.out, op.left, op.right, op.base, op.base_step
    for place in range(0, rows * op.width, ROW):
        passed = simd.where_positive(_load(memory, right + place), _load(memory, left + place))
        _store(memory, out + place, passed + _load(memory, base + base_step * place))


@kernel
def _dot(op: Struct, rows: int, memory: Array, links: Array) -> None:
    """`out[row] = left[row] @ right[link[row]]`, over `inner` columns."""
    for row in range(rows):
        left, right = op.left + row * op.inner, op.right + links[op.link, row] * op.inner
        sums = _load(memory, 0)
        for column in range(0, op.inner, ROW):
            sums = sums + _load(memory, left + column) * _load(memory, right + column)
        memory[np.uint64(op.out + row)] = simd.total(sums)


@kernel
def _exchange(op: Struct, memory: Array, links: Array, outputs: Array) -> None:
    """GIVE adds `left[link]` to `inner` columns of the outputs, from the column `right` on.
    TAKE adds those columns to `out[link]`. Rows that are vectors are one to a game."""
    count, sources = op.inner, links[op.link]
    step = count if op.row_step == 1 else op.row_step
    for game in range(len(outputs)):
        row = outputs[game, op.right :]
        for nth in range(count):
            place = sources[np.uint64(game * step + nth)]
            if op.code == GIVE:
                row[nth] += memory[np.uint64(op.left + place)]
            else:
                memory[np.uint64(op.out + place)] += row[nth]


@kernel
def run(
    tables: Array,
    ops: Array,
    memory: Array,
    links: Array,
    observations: Array,
    hands: Array,
    outputs: Array,
) -> None:
    for start in range(0, len(observations), BLOCK):
        stop = start + BLOCK
        read_block(tables[0], observations[start:stop], hands[start:stop], memory, links)
        for number in range(len(ops)):
            op = ops[number]
            rows = op.rows if op.rows >= 0 else links[COUNTS, ~op.rows]
            if op.code == SPARSE:
                _sparse_product(op, rows, memory)
            elif op.code == PRODUCT:
                _product(op, rows, op.inner if op.inner >= 0 else links[COUNTS, ~op.inner], memory)
            elif op.code == MOVE:
                _move(op, rows, memory, links)
            elif op.code == GATE:
                _gate(op, rows, memory)
            elif op.code == DOT:
                _dot(op, rows, memory, links)
            elif op.code == CLEAR:
                for place in range(op.out, op.out + rows * op.width, ROW):
                    _store(memory, place, _load(memory, 0))
            else:
                _exchange(op, memory, links, outputs[start:stop])
