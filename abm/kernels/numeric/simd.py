"""SIMD for Numba: sixteen numbers, or lanes, as one value.

LLVM turns it into whatever vector instructions the processor has. Numba's own vectorizer cannot keep a
sum in registers across a loop of unknown length, and these can.
Nothing is checked: an array must be contiguous, and hold sixteen numbers from the flat index `at` on.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16

_intrinsic: Callable[[Any], Any] = intrinsic
_Type: Any = types.Type
_PrimitiveModel: Any = models.PrimitiveModel
_declare: Any = cgutils.get_or_insert_function


class _Lanes(_Type):  # type: ignore[misc]
    def __init__(self, number: Any) -> None:
        self.number = number
        super().__init__(f"Lanes({number})")


@register_model(_Lanes)
class _Model(_PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.number).get_value_type(), LANES))


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [at])
    return builder.bitcast(first, context.get_value_type(_Lanes(kind.dtype)).as_pointer())


def _call(builder: Any, name: str, kind: _Lanes, result: Any, values: Any, **options: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    function = _declare(builder.module, signature, f"llvm.{name}.v{LANES}f{kind.number.bitwidth}")
    return builder.call(function, values, **options)


@_intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4)

    return _Lanes(array.dtype)(array, types.intp), emit


@_intrinsic
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=4)

    return types.void(array, types.intp, _Lanes(array.dtype)), emit


@_intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start to fetch the cache line at a flat index, which may lie outside the array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, values[0]).data, values[1:])
        arguments = [builder.bitcast(address, cgutils.voidptr_t), *map(ir.IntType(32), (0, 3, 1))]
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in arguments])
        builder.call(_declare(builder.module, kind, "llvm.prefetch.p0"), arguments)

    return types.void(array, types.intp), emit


@_intrinsic
def repeated(_: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        empty = context.get_value_type(signature.return_type)(None)
        first = builder.insert_element(empty, values[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _Lanes(number)(number), emit


@_intrinsic
def plus_product(_: Any, total: Any, left: Any, right: Any) -> Any:
    """total + left · right, rounded twice, exactly as plain arithmetic is."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fadd(values[0], builder.fmul(*values[1:]))

    return total(total, total, total), emit


@_intrinsic
def fused(_: Any, total: Any, left: Any, right: Any) -> Any:
    """total + left · right, in one instruction where there is one."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, "fmuladd", total, values[0].type, [*values[1:], values[0]])

    return total(total, total, total), emit


@_intrinsic
def larger(_: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values), *values)

    return left(left, left), emit


@_intrinsic
def largest(_: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, "vector.reduce.fmax", lanes, values[0].type.element, values, fastmath=("nnan",))

    return lanes.number(lanes), emit


@_intrinsic
def above(_: Any, left: Any, right: Any) -> Any:
    """An integer whose i-th bit says whether left[i] > right[i]."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", *values), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(left, left), emit


@_intrinsic
def ones(_: Any, bits: Any) -> Any:
    """How many bits of an integer are set."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return bits(bits), emit


@_intrinsic
def summed(_: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number = values[0].type.element
        return _call(
            builder, "vector.reduce.fadd", lanes, number, [number(0), *values], fastmath=("reassoc",)
        )

    return lanes.number(lanes), emit


@_intrinsic
def where_above(_: Any, left: Any, right: Any, chosen: Any, other: Any) -> Any:
    """Lane by lane, `chosen` if left > right, and else `other`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values[:2]), *values[2:])

    return chosen(left, left, chosen, chosen), emit


@_intrinsic
def widened(_: Any, singles: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fpext(values[0], context.get_value_type(signature.return_type))

    return _Lanes(types.float64)(singles), emit


@_intrinsic
def bits_raised(_: Any, singles: Any, places: Any) -> Any:
    """Each number's bits, moved up by so many places."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = ir.VectorType(ir.IntType(32), LANES)
        first = builder.insert_element(words(None), values[1], ir.IntType(32)(0))
        shifts = builder.shuffle_vector(first, first, words(None))
        return builder.bitcast(builder.shl(builder.bitcast(values[0], words), shifts), values[0].type)

    return singles(singles, types.int32), emit


@_intrinsic
def plus(_: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fadd(*values)

    return left(left, left), emit


@_intrinsic
def times(_: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fmul(*values)

    return left(left, left), emit


@_intrinsic
def divided(_: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fdiv(*values)

    return left(left, left), emit
