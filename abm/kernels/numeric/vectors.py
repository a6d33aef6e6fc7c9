"""Inner products. Sums run in index order, so a score is the same bits wherever it is computed.

Whole rows are scored from `blocks`: n vectors laid out as (⌈n / LANES⌉, d, LANES), filled up with zeros.
A vector of exactly LANES numbers, the length that data and the two-tower model give, needs no loop.
"""

import math
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from abm.arrays import Floats, Ints
from abm.kernels.compiling import inline, reassociating, routine
from abm.kernels.numeric.simd import LANES, above, fused, load, plus_product, repeated, store, summed

_CACHE_LINE = 64
lowest_bit: Any = trailing_zeros


def padded(count: int) -> int:
    return count + -count % LANES


def aligned_zeros(shape: tuple[int, ...], dtype: Any = float) -> Any:
    """Zeros that start on a cache line, so that a load of lanes touches no more lines than it must."""
    room = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, room, -room.ctypes.data % _CACHE_LINE)


def with_room(array: Any, rows: int, fill: Any = 0) -> Any:
    """`array`, or a copy with at least so many rows. It grows by a quarter, so that appending stays cheap."""
    if len(array) >= rows:
        return array
    grown = aligned_zeros((max(rows, len(array) * 5 // 4), *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    if fill:
        grown[len(array) :] = fill
    return grown


def in_blocks(vectors: Floats, dtype: Any = float) -> Any:
    """(…, n, d) as (…, ⌈n / LANES⌉, d, LANES)."""
    *rest, count, width = vectors.shape
    filled = np.zeros((*rest, padded(count), width), dtype)
    filled[..., :count, :] = vectors
    blocks = aligned_zeros((*rest, padded(count) // LANES, width, LANES), dtype)
    blocks.swapaxes(-1, -2)[...] = filled.reshape(*rest, padded(count) // LANES, LANES, width)
    return blocks


@inline
def place_in(rows: Any, row: Any) -> int:
    """The first place in the sorted `rows` that holds at least `row`, or else the last place."""
    low = 0
    high = len(rows) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if rows[middle] < row else (low, middle)
    return low


@inline
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for k in range(len(left)):
        total += left[k] * right[k]
    return total


@reassociating
def quick_dot(left: Floats, right: Floats) -> float:
    """For where the last bit does not matter."""
    if len(left) == LANES:
        return float(summed(fused(repeated(0.0), load(left, 0), load(right, 0))))
    total = 0.0
    for k in range(len(left)):
        total += left[k] * right[k]
    return total


@inline
def squared_length(vector: Floats, other: Floats, take: float) -> float:
    """‖vector + take · other‖²."""
    if len(vector) == LANES:
        moved = fused(load(vector, 0), repeated(take), load(other, 0))
        return float(summed(fused(repeated(0.0), moved, moved)))
    total = 0.0
    for k in range(len(vector)):
        total += (vector[k] + take * other[k]) ** 2
    return total


@inline
def distance(left: Floats, right: Floats) -> float:
    return math.sqrt(squared_length(left, right, -1.0))


@inline
def add_and_scale(vector: Floats, other: Floats, take: float, scale: float) -> None:
    """vector ← (vector + take · other) · scale."""
    if len(vector) == LANES:
        moved = fused(load(vector, 0), repeated(take), load(other, 0))
        store(vector, 0, fused(repeated(0.0), moved, repeated(scale)))
    else:
        for k in range(len(vector)):
            vector[k] = (vector[k] + take * other[k]) * scale


@reassociating
def quick_sum(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


@routine
def score_row(vector: Floats, blocks: Floats, count: int, scores: Floats) -> None:
    """scores[i] = ⟨vector, the i-th in `blocks`⟩ for i < count, and on to the end of that block."""
    width = len(vector)
    for first in range(0, count, LANES):
        total = repeated(0.0)
        for k in range(width):
            total = plus_product(total, repeated(vector[k]), load(blocks, first * width + k * LANES))
        store(scores, first, total)


@inline
def list_above(scores: Any, count: int, bound: Any, rows: Ints) -> int:
    """Put each i < count with scores[i] > bound in `rows`, in order, and return their number."""
    found = 0
    bounds = repeated(bound)
    for first in range(0, count, LANES):
        bits = above(load(scores, first), bounds)
        while bits and first + lowest_bit(bits) < count:
            rows[found] = first + lowest_bit(bits)
            found += 1
            bits &= bits - 1
    return found
