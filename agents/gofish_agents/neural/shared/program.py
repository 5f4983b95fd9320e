"""Builds a list of operations for the interpreter, and lays out the memory that they work on."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gofish_agents.neural.shared import feature_kernel as f
from gofish_agents.neural.shared.interpreter import (
    CLEAR,
    GATE,
    MOVE,
    OPERATION,
    PRODUCT,
    SPARSE,
    SPARSE_WIDTH,
    TAKE,
)
from gofish_env import Rules
from gofish_env.engine.state import ROW
from gofish_env.engine.tile import TILE_COLUMNS
from gofish_env.utils.arrays import Array


class Matrix(NamedTuple):
    """A part of the memory."""

    start: int
    #: A count, or ~kind for the rows of that kind in a block.
    rows: int
    width: int
    #: From one row to the next.
    step: int

    def within(self, memory: Array) -> Array:
        return memory[self.start : self.start + self.rows * self.step].reshape(self.rows, -1)


ZEROS, ONES, COPIES = (Matrix(at, 0, 0, 0) for at in (f.ZEROS_AT, f.ONES_AT, f.COPIES_AT))


class Operation(NamedTuple):
    """The interpreter says what each code does with these."""

    code: int
    out: Matrix
    left: Matrix
    right: Matrix
    #: None is `out`, which is zero until something has written it.
    base: Matrix | None = None
    out_link: int = f.SAME
    link: int = f.SAME
    scale: float = 1.0
    #: In a product, whether `left` is read with its rows as columns.
    transposed: bool = False
    #: For GIVE and TAKE: the columns of the outputs.
    columns: range = range(0)


class Program:
    """`shapes` has those of the named weights, in the order in which they are joined."""

    def __init__(self, shapes: Mapping[str, tuple[int, ...]], rules: Rules) -> None:
        ends = np.cumsum([math.prod(shape) for shape in shapes.values()])
        self.places = {
            name: np.arange(end - math.prod(shape), end).reshape(shape)
            for (name, shape), end in zip(shapes.items(), ends, strict=True)
        }
        self.rules, self.size = rules, _whole_vectors(f.INPUTS_END)
        self.operations: list[Operation] = []
        self.written: set[Matrix] = set()
        self._encoded: list[tuple[float, ...]] = []
        #: Places in memory, in the joined weights, and factors: the first get sums of the second.
        self.terms: list[tuple[Array, Array, Array]] = []

    def new(self, rows: int, width: int) -> Matrix:
        rules = self.rules
        per_game = 1, rules.players - 1, rules.ranks, rules.num_actions
        start = self.size
        self.size += _whole_vectors(width * (rows if rows >= 0 else f.BLOCK * per_game[~rows]))
        return Matrix(start, rows, width, width)

    def add(self, op: Operation) -> Matrix:
        """Returns its `out`."""
        self.operations.append(op)
        if op.out not in self.written and (op.out_link != f.SAME or op.code == TAKE):
            self._encode(Operation(CLEAR, op.out, ZEROS, ZEROS))
        self._encode(op)
        return op.out

    def _encode(self, op: Operation) -> None:
        out, left = op.out, op.left
        base = op.base or (out if out in self.written else ZEROS)
        self.written.add(out)
        # A pool goes through the rows that it adds up.
        rows = left.rows if op.out_link != f.SAME else out.rows
        inner, steps = (
            (left.rows, (1, left.step)) if op.transposed else (left.width, (left.step, 1))
        )
        right, inner = (
            (op.columns.start, len(op.columns)) if op.columns else (op.right.start, inner)
        )
        places = out.start, left.start, right, base.start
        sizes = rows, inner, out.width, base != ZEROS
        is_sparse = out.rows in (~f.PAIRS, ~f.RANKS) and left.width <= out.width == SPARSE_WIDTH
        code = SPARSE if op.code == PRODUCT and is_sparse else op.code
        self._encoded.append((code, *places, *sizes, *steps, op.out_link, op.link, op.scale))

    def encoded(self) -> Array:
        return np.array(self._encoded, OPERATION)

    def product(self, out: Matrix | None, inputs: Matrix, **readings: Array) -> Matrix:
        """Add `inputs` times a matrix to `out`, or to a new one. The matrix is a sum over layers:
        each one's reading is [column of `inputs`, column of the layer and then its bias]."""
        units = len(self.places[f"{next(iter(readings))}.weight"])
        matrix = self.new(inputs.width, _whole_vectors(units))
        for layer, reading in readings.items():
            weight, bias = self.places[f"{layer}.weight"], self.places.get(f"{layer}.bias")
            rows, columns = np.nonzero(reading)
            sources = (weight.T if bias is None else np.vstack([weight.T, bias]))[columns]
            targets = matrix.start + rows[:, np.newaxis] * matrix.step + np.arange(units)
            self.terms.append(
                (targets.ravel(), sources.ravel(), reading[rows, columns].repeat(units))
            )
        return self.add(
            Operation(PRODUCT, out or self.new(inputs.rows, matrix.width), inputs, matrix)
        )

    def pool(
        self, rows: Matrix, kind: int, link: int, scale: float, counts: Matrix = ONES
    ) -> Matrix:
        out = self.new(~kind, rows.width)
        return self.add(Operation(MOVE, out, rows, counts, out_link=link, scale=scale))

    def spread(self, out: Matrix, rows: Matrix, link: int) -> Matrix:
        return self.add(Operation(MOVE, out, rows, ONES, link=link))

    def relu(self, rows: Matrix, added_to: Matrix = ZEROS) -> Matrix:
        out = rows if added_to == ZEROS else self.new(rows.rows, rows.width)
        return self.add(Operation(GATE, out, rows, rows, added_to))

    def workspace(self) -> tuple[Array, Array]:
        """The memory, without weights, and the links. Each thread needs its own."""
        memory = np.zeros(self.size + ROW, np.float32)
        # A vector that lies across two lines of the cache takes twice as long to read.
        memory = memory[-memory.ctypes.data // 4 % ROW :][: self.size]
        memory[f.ONES_AT : f.COPIES_AT] = memory[f.GAME_AT : f.PAIRS_AT : f.GAME_STEP] = 1
        for column in (0, f.HANDS):
            memory[f.PAIRS_AT + column : f.INPUTS_END : f.PAIR_STEP] = 1
        links, players = np.tile(np.arange(f.MOST_ROWS), (f.ACTION_PAIR + 1, 1)), self.rules.players
        links[[f.PAIR_RANK, f.OPPONENT_GAME]] //= players - 1
        return memory, links


def _whole_vectors(count: int) -> int:
    return -(-count // TILE_COLUMNS) * TILE_COLUMNS
