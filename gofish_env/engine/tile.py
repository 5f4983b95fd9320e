"""The inner loop of a matrix product, with its sums in vector registers.

BLAS copies both factors before it starts, which at the network's sizes takes half its time.
"""

from typing import Any

import llvmlite.binding
import numba.extending
from llvmlite import ir
from numba.core import cgutils, types

#: The sums of this many rows and columns take twelve registers, of AVX-512 or else of AVX2.
TILE_ROWS = 6
TILE_COLUMNS = 32 if llvmlite.binding.get_host_cpu_features().get("avx512f") else 16


def _define(columns: int, memory: Any, *matrices: Any) -> Any:
    """`out = base + left @ right`, for up to TILE_ROWS `rows`. Each matrix is a start in `memory`
    and a step between rows, and `left` also has one between columns."""
    vector = ir.VectorType(ir.FloatType(), columns)
    lane_zero = ir.VectorType(ir.IntType(32), columns)(None)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        data = context.make_array(memory)(context, builder, values[0]).data
        count, steps = values[1:3]
        outs, bases, lefts, rights = (cgutils.unpack_tuple(builder, each) for each in values[3:])
        kind = ir.FunctionType(vector, [vector] * 3)
        fma = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{columns}f32")

        def row_of(matrix: Any, row: Any, kind: Any = vector) -> Any:
            place = builder.add(matrix[0], builder.mul(matrix[1], row))
            return builder.bitcast(builder.gep(data, [place]), kind.as_pointer())

        # Rows past the last repeat it, and so store the same sums again.
        numbers = [count.type(0)]
        for row in map(count.type, range(1, TILE_ROWS)):
            numbers.append(builder.select(builder.icmp_signed("<", row, count), row, numbers[-1]))
        firsts = [row_of(lefts, row, vector.element) for row in numbers]
        loaded = (builder.load(row_of(bases, row), align=4) for row in numbers)
        sums = [cgutils.alloca_once_value(builder, each) for each in loaded]
        with cgutils.for_range(builder, steps) as loop:
            factors = builder.load(row_of(rights, loop.index), align=4)
            for first, total in zip(firsts, sums, strict=True):
                number = builder.load(builder.gep(first, [builder.mul(loop.index, lefts[2])]))
                lanes = builder.insert_element(vector(None), number, ir.IntType(32)(0))
                lanes = builder.shuffle_vector(lanes, lanes, lane_zero)
                builder.store(builder.call(fma, [factors, lanes, builder.load(total)]), total)
        for row, total in zip(numbers, sums, strict=True):
            builder.store(builder.load(total), row_of(outs, row), align=4)

    return types.void(memory, types.intp, types.intp, *matrices), emit


def _tile(columns: int) -> Any:
    return numba.extending.intrinsic(
        lambda _, memory, rows, inner, out, base, left, right: _define(
            columns, memory, out, base, left, right
        )
    )


multiply_tile, multiply_narrow_tile = _tile(TILE_COLUMNS), _tile(16)
