"""A row of ranks as one value in a vector register, for kernels.

Numba cannot rule out that two arrays overlap, so it writes a loop over 13 ranks one at a time.
Vectors take `+ - * / & == != < > >=`, with each other or with a number on the right. A comparison
of whole numbers gives 0 or 1 in each lane.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba.extending
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

from gofish_env.engine.state import ROW

_LANE_NUMBERS = ir.Constant(ir.VectorType(ir.IntType(32), ROW), list(range(ROW)))
# LLVM's name for each operator, on whole numbers and on floats.
_ARITHMETIC = {
    operator.add: ("add", "fadd"),
    operator.sub: ("sub", "fsub"),
    operator.mul: ("mul", "fmul"),
    operator.truediv: (None, "fdiv"),
    operator.and_: ("and_", None),
}
_COMPARISONS = {
    operator.eq: "==",
    operator.ne: "!=",
    operator.lt: "<",
    operator.gt: ">",
    operator.ge: ">=",
}


class _Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Vector) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, ROW))


def _intrinsic(definition: Callable[..., Any]) -> Any:
    """`definition` gets the arguments' types, and returns a signature and what emits the code."""
    return numba.extending.intrinsic(definition)


def _spread(builder: Any, number: Any) -> Any:
    vector = ir.VectorType(number.type, ROW)
    first = builder.insert_element(vector(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _LANE_NUMBERS.type(None))


def _address(context: Any, builder: Any, kind: Any, array: Any, start: Any) -> Any:
    if kind.layout != "C":
        raise TypeError("lanes need a contiguous array")
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [start])
    return builder.bitcast(first, context.get_value_type(_Vector(kind.dtype)).as_pointer())


def _masked(builder: Any, verb: str, vector: Any, arguments: Callable[..., Any], count: Any) -> Any:
    """Call LLVM's masked load or store, which touches no memory past the first `count` lanes."""
    wanted = builder.icmp_signed(
        "<", _LANE_NUMBERS, _spread(builder, builder.trunc(count, ir.IntType(32)))
    )
    given = arguments(ir.IntType(32)(1), wanted)
    kind = ir.FunctionType(vector if verb == "load" else ir.VoidType(), [a.type for a in given])
    name = f"llvm.masked.{verb}.v{ROW}{vector.element.intrinsic_name}.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), given)


@_intrinsic
def load(_: Any, rows: Any, row: Any) -> Any:
    """Row number `row` of an array whose rows are ROW wide. A single row is its own row 0."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        start = builder.mul(values[1], values[1].type(ROW))
        return builder.load(_address(context, builder, rows, values[0], start), align=1)

    return _Vector(rows.dtype)(rows, types.intp), emit


@_intrinsic
def store(_: Any, rows: Any, row: Any, lanes: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        start = builder.mul(values[1], values[1].type(ROW))
        builder.store(values[2], _address(context, builder, rows, values[0], start), align=1)

    return types.void(rows, types.intp, _Vector(rows.dtype)), emit


@_intrinsic
def load_some(_: Any, array: Any, start: Any, count: Any) -> Any:
    """`array[start : start + count]` as far as the lanes reach, and zeros after it."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        address = _address(context, builder, array, *values[:2])
        return _masked(
            builder, "load", vector, lambda *how: [address, *how, vector(None)], values[2]
        )

    return _Vector(array.dtype)(array, types.intp, types.intp), emit


@_intrinsic
def store_some(_: Any, array: Any, start: Any, count: Any, lanes: Any) -> Any:
    """Write the first `count` lanes to `array[start : start + count]`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        address, stored = _address(context, builder, array, *values[:2]), values[3]
        _masked(builder, "store", stored.type, lambda *how: [stored, address, *how], values[2])

    return types.void(array, types.intp, types.intp, _Vector(array.dtype)), emit


@_intrinsic
def floats(_: Any, lanes: Any) -> Any:
    """Whole numbers as float32."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convert = builder.sitofp if lanes.dtype.signed else builder.uitofp
        return convert(values[0], context.get_value_type(signature.return_type))

    return _Vector(types.float32)(lanes), emit


@_intrinsic
def multiply_add(_: Any, lanes: Any, number: Any, added: Any) -> Any:
    """`lanes * number + added`, of floats, in one instruction where the processor has it."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        kind = ir.FunctionType(values[0].type, [values[0].type] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{ROW}f32")
        return builder.call(function, [values[0], _spread(builder, values[1]), values[2]])

    return lanes(lanes, types.float32, lanes), emit


@_intrinsic
def where_positive(_: Any, tested: Any, lanes: Any) -> Any:
    """`lanes` where the floats of `tested` are above zero or NaN, and zero elsewhere."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        zeros = values[0].type(None)
        return builder.select(builder.fcmp_unordered(">", values[0], zeros), values[1], zeros)

    return lanes(tested, lanes), emit


@_intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of floats, taken in halves."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        sums, half = values[0], ROW
        while half := half // 2:
            turned = _LANE_NUMBERS.type([(lane + half) % ROW for lane in range(ROW)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, turned))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float32(lanes), emit


@_intrinsic
def bits(_: Any, lanes: Any) -> Any:
    """A number with a bit set for each lane that is not zero, lane 0 lowest."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        compare = builder.fcmp_unordered if lanes.dtype == types.float32 else builder.icmp_signed
        nonzero = compare("!=", values[0], values[0].type(None))
        return builder.zext(builder.bitcast(nonzero, ir.IntType(ROW)), ir.IntType(64))

    return types.int64(lanes), emit


@_intrinsic
def count_bits(_: Any, number: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, values: builder.ctpop(values[0])


@_intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Have the processor fetch the start of `array[index]`. No index is out of range for this."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        given, word = context.make_array(array)(context, builder, values[0]), ir.IntType(32)
        offset = builder.mul(values[1], builder.extract_value(given.strides, 0))
        address = builder.gep(builder.bitcast(given.data, cgutils.voidptr_t), [offset])
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, word(0), word(3), word(1)])  # to read, keep, data

    return types.void(array, types.intp), emit


def _define(function: Callable[..., Any]) -> None:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (lanes, other), (left, right) = signature.args, values
        real = lanes.dtype == types.float32
        if other != lanes:
            right = _spread(builder, context.cast(builder, right, other, lanes.dtype))
        if function in _ARITHMETIC:
            return getattr(builder, str(_ARITHMETIC[function][real]))(left, right)
        compare = builder.icmp_signed if lanes.dtype.signed else builder.icmp_unsigned
        return builder.zext(compare(_COMPARISONS[function], left, right), left.type)

    type_callable(function)(lambda _: lambda a, b: a if isinstance(a, _Vector) else None)
    lower_builtin(function, _Vector, types.Any)(emit)


for _function in (*_ARITHMETIC, *_COMPARISONS):
    _define(_function)
