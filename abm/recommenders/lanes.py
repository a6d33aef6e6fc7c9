"""Arithmetic on short rows of float32 matrices, as single vector instructions.

Numba vectorizes only loops of about 32 numbers or more, and an embedding has 16. Nothing is checked here:
the matrices must come from `padded`. After an edit, delete the cached kernels of `logistic.py`.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from abm.recommenders.weights import Singles

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def _instruction(definition: Any) -> Any:
    return intrinsic(definition)


def padded(matrix: Singles) -> Singles:
    """A copy of shape (rows, blocks, LANES), filled up with zeros."""
    rows, width = matrix.shape
    copy = np.zeros((rows, width + -width % LANES), np.float32)
    copy[:, :width] = matrix
    return copy.reshape(rows, -1, LANES)


def _address(context: Any, builder: Any, kind: Any, matrix: Any, block: Any) -> Any:
    numbers = context.make_array(kind)(context, builder, matrix).data
    return builder.gep(builder.bitcast(numbers, _VECTOR.as_pointer()), [block])


@_instruction
def dot(_: Any, left: Any, i: Any, right: Any, j: Any) -> Any:
    """The inner product of the i-th block of `left` and the j-th of `right`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        x, y = (builder.load(_address(context, builder, left, *values[k : k + 2]), align=4) for k in (0, 2))
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR])
        total = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{LANES}f32")  # type: ignore[no-untyped-call]
        return builder.call(total, [ir.FloatType()(0), builder.fmul(x, y)], fastmath=("reassoc",))

    return types.float32(left, types.intp, right, types.intp), emit


@_instruction
def add_scaled(_: Any, total: Any, i: Any, rows: Any, j: Any, scale: Any) -> Any:
    """Add `scale` times the j-th block of `rows` to the i-th of `total`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        into, source = (_address(context, builder, total, *values[k : k + 2]) for k in (0, 2))
        first = builder.insert_element(_VECTOR(None), values[4], ir.IntType(32)(0))
        scales = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
        term = builder.fmul(scales, builder.load(source, align=4))
        builder.store(builder.fadd(builder.load(into, align=4), term), into, align=4)

    return types.void(total, types.intp, rows, types.intp, types.float32), emit
