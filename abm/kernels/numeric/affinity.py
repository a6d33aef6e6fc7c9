"""The affinity of two agents, in either space.

    a = ⟨x, y⟩                                  on the sphere, where `falloff` is 0
    a = max(−1, 1 − falloff · ‖x − y‖²)         in a flat space, where it is 1 / D²

Sums run in index order, so an affinity is the same bits wherever it is computed. An axis on which two agents
agree adds exactly 0.
"""

from abm.arrays import Floats
from abm.kernels.compiling import inline, kernel, routine
from abm.kernels.numeric.simd import LANES, larger, load, plus_product, repeated, store
from abm.kernels.numeric.vectors import dot, quick_dot, score_row


@inline
def affinity_of(falloff: float, left: Floats, right: Floats) -> float:
    return flat_affinity(falloff, left, right) if falloff else dot(left, right)


@inline
def quick_affinity(falloff: float, left: Floats, right: Floats) -> float:
    """For where the last bit does not matter."""
    return flat_affinity(falloff, left, right) if falloff else quick_dot(left, right)


@inline
def flat_affinity(falloff: float, left: Floats, right: Floats) -> float:
    total = 0.0
    for k in range(len(left)):
        apart = left[k] - right[k]
        total += apart * apart
    return max(-1.0, 1.0 - falloff * total)


@inline
def unfloored(axes: int) -> float:
    """The falloff at which opposite corners of a flat space just reach −1. Then ‖x − y‖² = 2k · (1 − a)."""
    return 0.5 / axes


@routine
def affinity_row(falloff: float, vector: Floats, blocks: Floats, count: int, scores: Floats) -> None:
    """scores[i] = the affinity of `vector` and the i-th in `blocks`, for i < count, as `score_row` does."""
    if falloff == 0:
        score_row(vector, blocks, count, scores)
        return
    width = len(vector)
    minus_one = repeated(-1.0)
    for first in range(0, count, LANES):
        total = repeated(0.0)
        for k in range(width):
            apart = plus_product(repeated(vector[k]), minus_one, load(blocks, first * width + k * LANES))
            total = plus_product(total, apart, apart)
        store(scores, first, larger(plus_product(repeated(1.0), repeated(-falloff), total), minus_one))


@kernel
def affinity_rows(falloff: float, vectors: Floats, blocks: Floats, scores: Floats) -> None:
    """`affinity_row` for each of `vectors`. `scores` is (vectors, padded n)."""
    for row in range(len(vectors)):
        affinity_row(falloff, vectors[row], blocks, scores.shape[1], scores[row])
