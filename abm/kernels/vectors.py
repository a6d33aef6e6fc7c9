"""Inner products. Sums run in index order, so a score is the same bits wherever it is computed."""

from abm.arrays import Floats
from abm.kernels.compiling import inline, routine


@inline
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for k in range(len(left)):
        total += left[k] * right[k]
    return total


@routine
def score_row(vector: Floats, columns: Floats, count: int, scores: Floats) -> None:
    """scores[i] = ⟨vector, columns[:, i]⟩ for i < count; `columns` is (d, n)."""
    for i in range(count):
        scores[i] = 0.0
    for k in range(len(vector)):
        weight, column = vector[k], columns[k]
        for i in range(count):
            scores[i] += weight * column[i]
