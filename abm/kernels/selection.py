"""Finding the highest of some values."""

from abm.arrays import Floats
from abm.kernels.compiling import inline, routine
from abm.kernels.world import Scratch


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
    above, below = spare[0], spare[1]
    source = values
    while True:
        first, middle, last = source[0], source[count // 2], source[count - 1]
        pivot = max(min(first, middle), min(max(first, middle), last))
        higher = lower = 0
        for c in range(count):
            value = source[c]
            above[higher] = below[lower] = value
            higher += value > pivot
            lower += value < pivot
        if k <= higher:
            source, count = above, higher
        elif k <= count - lower:
            return pivot, k - higher
        else:
            source, count, k = below, lower, k - (count - lower)


@inline
def highest(values: Floats, count: int) -> int:
    """The place of the first highest of values[:count]."""
    best, most = 0, values[0]
    for c in range(count):
        if values[c] > most:
            best, most = c, values[c]
    return best
