"""Finding the highest of some values."""

from typing import Any

from abm.arrays import Floats
from abm.kernels.compiling import inline, routine
from abm.kernels.layout import Scratch
from abm.kernels.numeric.simd import LANES, above, larger, largest, load, ones, repeated

_FEW = 3 * LANES


@inline
def keep_highest(scratch: Scratch, count: int, k: int) -> int:
    """Keep the k highest values, with ties going to the earlier row."""
    rows, values = scratch.rows, scratch.values
    cutoff, ties = kth_highest(values, count, k, scratch.spare)
    kept = 0
    for c in range(count):
        value = values[c]
        rows[kept], values[kept] = rows[c], value
        ties -= value == cutoff
        kept += (value > cutoff) | ((value == cutoff) & (ties >= 0))
    return kept


@routine
def kth_highest(values: Floats, count: int, k: int, spare: Floats) -> tuple[float, int]:
    """The k-th highest of values[:count], and how many of the top k equal it.

    Quickselect that copies instead of swapping, so that its inner loop has no branch to mispredict.
    """
    over, under = spare[0], spare[1]
    source = values
    while count > _FEW:
        first = source[0]
        middle = source[count // 2]
        last = source[count - 1]
        pivot = max(min(first, middle), min(max(first, middle), last))
        higher = lower = 0
        for c in range(count):
            value = source[c]
            over[higher] = under[lower] = value
            higher += value > pivot
            lower += value < pivot
        if k <= higher:
            source, count = over, higher
        elif k <= count - lower:
            return pivot, k - higher
        else:
            k -= count - lower
            source = under
            count = lower
    return _kth_of_few(source, count, k)


@inline
def _kth_of_few(values: Floats, count: int, k: int) -> tuple[float, int]:
    """The lowest value that fewer than k exceed. Comparing every pair, in lanes, needs no branch."""
    best = -1  # it packs how many are higher, and then the place
    within = (1 << count) - 1
    for c in range(count):
        own = repeated(values[c])
        bits = 0
        for part in range(_FEW // LANES):
            if part * LANES < count:
                bits |= above(load(values, part * LANES), own) << (part * LANES)
        higher = ones(bits & within)
        best = max(best, higher * 64 + c if higher < k else -1)
    return values[best % 64], k - best // 64


@inline
def highest(values: Floats, count: int) -> int:
    """The place of the first highest of values[:count]."""
    best = 0
    most = values[0]
    whole = count - count % LANES
    if whole:
        peaks = load(values, 0)
        for first in range(LANES, whole, LANES):
            peaks = larger(peaks, load(values, first))
        most = largest(peaks)
        while ones(above(repeated(most), load(values, best))) == LANES:
            best += LANES
        while values[best] < most:
            best += 1
    for c in range(whole, count):
        if values[c] > most:
            best = c
            most = values[c]
    return best


@inline
def highest_of(padded: Any) -> Any:
    """Of an array that fills whole lanes."""
    even, odd = load(padded, 0), load(padded, len(padded) - LANES)
    for first in range(0, len(padded) - LANES, 2 * LANES):  # two chains, so that neither waits
        even, odd = larger(even, load(padded, first)), larger(odd, load(padded, first + LANES))
    return largest(larger(even, odd))


@inline
def count_above(padded: Any, bound: Any) -> int:
    bounds = repeated(bound)
    count = 0
    for first in range(0, len(padded), LANES):
        count += ones(above(load(padded, first), bounds))
    return count
