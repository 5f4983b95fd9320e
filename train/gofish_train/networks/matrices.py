"""Arithmetic on small float32 matrices, in vector registers, for the network's kernels.

BLAS copies both factors of a product before it starts, which at these sizes takes half its time.
Each array is C-contiguous, but for the left factor of a product.
"""

from __future__ import annotations

from typing import Any

import numba
import numpy as np

from gofish_env.engine import simd
from gofish_env.engine.jit import kernel
from gofish_env.engine.state import ROW
from gofish_env.utils.arrays import Array

#: A product works on this many rows at once. With AVX2 their sums fill the registers.
TILE_ROWS = 6


@kernel
def _load(array: Array, start: int, count: int) -> Any:
    """A constant count compiles to a plain load, and a masked one can be many times slower."""
    if count >= ROW:
        return simd.load_some(array, start, ROW)
    return simd.load_some(array, start, count)


@kernel
def _store(array: Array, start: int, count: int, values: Any) -> None:
    if count >= ROW:
        simd.store_some(array, start, ROW, values)
    else:
        simd.store_some(array, start, count, values)


@kernel
def _add_tile(
    out: Array, left: Array, right: Array, row: int, column: int, count: int, keeps: bool
) -> None:
    """Rows past the last repeat it, and so store the same sums again."""
    width, last, kept = out.shape[1], len(out) - 1, count if keeps else 0
    a, b, c = row, min(row + 1, last), min(row + 2, last)
    d, e, f = min(row + 3, last), min(row + 4, last), min(row + 5, last)
    sum_a, sum_b = _load(out, a * width + column, kept), _load(out, b * width + column, kept)
    sum_c, sum_d = _load(out, c * width + column, kept), _load(out, d * width + column, kept)
    sum_e, sum_f = _load(out, e * width + column, kept), _load(out, f * width + column, kept)
    for inner in range(len(right)):
        factors, place = _load(right, inner * width + column, count), np.uint64(inner)
        sum_a = simd.multiply_add(factors, left[np.uint64(a), place], sum_a)
        sum_b = simd.multiply_add(factors, left[np.uint64(b), place], sum_b)
        sum_c = simd.multiply_add(factors, left[np.uint64(c), place], sum_c)
        sum_d = simd.multiply_add(factors, left[np.uint64(d), place], sum_d)
        sum_e = simd.multiply_add(factors, left[np.uint64(e), place], sum_e)
        sum_f = simd.multiply_add(factors, left[np.uint64(f), place], sum_f)
    _store(out, a * width + column, count, sum_a)
    _store(out, b * width + column, count, sum_b)
    _store(out, c * width + column, count, sum_c)
    _store(out, d * width + column, count, sum_d)
    _store(out, e * width + column, count, sum_e)
    _store(out, f * width + column, count, sum_f)


# No kernel, since a copy inlined at each of its callers would take minutes to compile.
@numba.njit(nogil=True, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)  # type: ignore[call-overload, untyped-decorator, unused-ignore]
def _product(out: Array, left: Array, right: Array, keeps: bool) -> None:
    width = out.shape[1]
    whole = width - width % ROW
    for row in range(0, len(out), TILE_ROWS):
        for column in range(0, whole, ROW):
            if keeps:
                _add_tile(out, left, right, row, column, ROW, True)
            else:
                _add_tile(out, left, right, row, column, ROW, False)
        if whole < width:
            _add_tile(out, left, right, row, whole, width - whole, keeps)


@kernel
def multiply(out: Array, left: Array, right: Array) -> None:
    """`out = left @ right`"""
    _product(out, left, right, np.bool_(False))


@kernel
def add_product(out: Array, left: Array, right: Array) -> None:
    """`out += left @ right`"""
    _product(out, left, right, np.bool_(True))


@kernel
def dot(left: Array, right: Array) -> float:
    """Of two rows."""
    total = np.float32(0)
    for start in range(0, len(left), ROW):
        count = len(left) - start
        total += simd.total(_load(left, start, count) * _load(right, start, count))
    return total  # type: ignore[return-value]


@kernel
def sum_groups(out: Array, parts: Array, scale: float) -> None:
    """Each row of `out` is the scaled sum of its share of `parts`."""
    width, share = out.shape[1], parts.size // out.size
    for row in range(len(out)):
        for column in range(0, width, ROW):
            first, count = row * share * width + column, width - column
            total = _load(parts, first, count)
            for part in range(1, share):
                total = total + _load(parts, first + part * width, count)
            _store(out, row * width + column, count, total * scale)


@kernel
def spread(parts: Array, rows: Array, scale: float) -> None:
    """Add each of `rows`, scaled, to its share of `parts`: the gradient of `sum_groups`."""
    width, share = rows.shape[1], parts.size // rows.size
    for row in range(len(rows)):
        for column in range(0, width, ROW):
            first, count = row * share * width + column, width - column
            added = _load(rows, row * width + column, count) * scale
            for part in range(share):
                place = first + part * width
                _store(parts, place, count, _load(parts, place, count) + added)


@kernel
def put(out: Array, column: int, values: Array) -> None:
    """Copy `values` into `out`, from that column on, for as many rows as both have."""
    width = values.shape[1]
    for row in range(min(len(out), len(values))):
        for start in range(0, width, ROW):
            copied = _load(values, row * width + start, width - start)
            _store(out, row * out.shape[1] + column + start, width - start, copied)


@kernel
def pass_where_active(gradient: Array, rectified: Array, out: Array) -> None:
    """The gradient of `rectify`. `out` may be `gradient`."""
    for start in range(0, out.size, ROW):
        count = out.size - start
        passed = simd.where_positive(_load(rectified, start, count), _load(gradient, start, count))
        _store(out, start, count, passed)


@kernel
def rectify(values: Array) -> None:
    pass_where_active(values, values, values)


@kernel
def add(out: Array, left: Array, right: Array) -> None:
    """`out = left + right`, and may be either."""
    for start in range(0, out.size, ROW):
        count = out.size - start
        _store(out, start, count, _load(left, start, count) + _load(right, start, count))
