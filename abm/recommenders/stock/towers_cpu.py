"""The way through a stock tower and back in closed form, compiled for the CPU, at a width of LANES.

On so small a network, autograd's fixed cost for each operation is many times that of the arithmetic.
"""

import math
from typing import Any

import numpy as np
import torch

from abm.arrays import Singles
from abm.kernels.compiling import inline, kernel
from abm.kernels.numeric.simd import (
    LANES,
    fused,
    larger,
    load,
    plus,
    repeated,
    store,
    summed,
    times,
    where_above,
)
from abm.kernels.numeric.vectors import aligned_zeros
from abm.recommenders.stock.weights import Tensors

_Weights = tuple[Singles, ...]
"""The ids' embeddings, then the matrix and the shift of each of the two layers."""


class CompiledTower:
    """It shares the memory of `weights`, and so follows the optimizer's steps."""

    def __init__(self, weights: Tensors) -> None:
        self._weights = tuple(each.detach().numpy() for each in weights.values())
        self._gradients = tuple(aligned_zeros(each.shape, np.float32) for each in self._weights)
        self._by_name = {
            name: torch.from_numpy(gradient)
            for name, gradient in zip(weights, self._gradients, strict=True)
            if weights[name].requires_grad
        }
        count = len(self._weights[0])
        self._hidden, self._slopes, self._vectors = aligned_zeros((3, count, LANES), np.float32)
        self._scalings = np.zeros(count, np.float32)

    def forward(self) -> Singles:
        """As `Tower.forward`."""
        ids, first, first_shift, second, second_shift = self._weights
        turned = ids, first.T.copy(), first_shift, second.T.copy(), second_shift
        _forward(turned, self._hidden, self._vectors, self._scalings)
        return self._vectors  # type: ignore[no-any-return]

    def backward(self, slopes: Singles, factor: float) -> Tensors:
        """`factor` times each trained weight's gradient, from that of the vectors which `forward` gave."""
        np.multiply(slopes, factor, self._slopes)
        _backward(self._weights, self._hidden, self._vectors, self._scalings, self._slopes, self._gradients)
        return dict(self._by_name)


@inline
def _product(vector: Singles, matrix: Singles, total: Any) -> Any:
    """total + vector @ matrix."""
    for k in range(LANES):
        total = fused(total, repeated(vector[k]), load(matrix, k * LANES))
    return total


@kernel
def _forward(turned: _Weights, hidden: Singles, vectors: Singles, scalings: Singles) -> None:
    """The matrices are transposed. `scalings` gets the factors that bring the outputs to unit length."""
    ids, first, first_shift, second, second_shift = turned
    zero = repeated(np.float32(0))
    for row in range(len(ids)):
        store(hidden[row], 0, larger(zero, _product(ids[row], first, load(first_shift, 0))))
    for row in range(len(ids)):
        out = _product(hidden[row], second, load(second_shift, 0))
        scalings[row] = 1 / math.sqrt(summed(times(out, out)) + 1e-30)
        store(vectors[row], 0, times(out, repeated(scalings[row])))


@kernel
def _backward(
    weights: _Weights,
    hidden: Singles,
    vectors: Singles,
    scalings: Singles,
    slopes: Singles,
    gradients: _Weights,
) -> None:
    """`slopes` is overwritten with those of each layer in turn, from the last."""
    ids, first, _, second, _ = weights
    of_ids, of_first, of_first_shift, of_second, of_second_shift = gradients
    zero = repeated(np.float32(0))
    for row in range(len(ids)):
        vector, slope = load(vectors[row], 0), load(slopes[row], 0)
        across = fused(slope, repeated(-summed(times(slope, vector))), vector)
        store(slopes[row], 0, times(across, repeated(scalings[row])))
    _layer_gradients(hidden, slopes, of_second, of_second_shift)
    for row in range(len(ids)):
        slope = _product(slopes[row], second, zero)
        store(slopes[row], 0, where_above(load(hidden[row], 0), zero, slope, zero))
    _layer_gradients(ids, slopes, of_first, of_first_shift)
    for row in range(len(ids)):
        store(of_ids[row], 0, _product(slopes[row], first, zero))


@inline
def _layer_gradients(inputs: Singles, slopes: Singles, of_matrix: Singles, of_shift: Singles) -> None:
    zero = repeated(np.float32(0))
    for k in range(LANES):
        store(of_matrix[k], 0, zero)
    total = zero
    for row in range(len(inputs)):
        own = load(inputs[row], 0)
        total = plus(total, load(slopes[row], 0))
        for k in range(LANES):
            store(of_matrix[k], 0, fused(load(of_matrix[k], 0), repeated(slopes[row, k]), own))
    store(of_shift, 0, total)
