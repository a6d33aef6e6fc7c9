"""The gradient of `BPR.loss` in closed form, compiled for the CPU. Other devices take it by autograd.

For a user p, a liked creator q⁺ and another q⁻, write d = q⁻ − q⁺, so that L = softplus(⟨p, d⟩).
Its gradient is along d for p, and along ∓p for q⁺ and q⁻. The perturbed triple therefore has

    p′ = p + a·d,  d′ = d + b·p,        a = ε/‖d‖,  b = 2ε/‖p‖

Every term of the gradient is a multiple of p or d, and three inner products give the multiples.

It makes one pass over the triples. Tensor operations would copy each row a dozen times, and on a large log
memory is the bottleneck.
"""

import math

import numpy as np

from abm.arrays import Ints, Singles
from abm.kernels.compiling import compiled

TINY = 1e-12
CHUNK = 32


@compiled(fastmath=True, inline="always")
def _sigmoid(x: float) -> float:
    return 1 / (1 + math.exp(min(-x, 60.0)))


@compiled(fastmath=True, inline="always")
def _add(total: Singles, a: float, x: Singles, b: float, y: Singles, c: float, z: Singles) -> None:
    for axis in range(len(total)):
        total[axis] += a * x[axis] + b * y[axis] + c * z[axis]


@compiled(fastmath=True, error_model="numpy")
def add_gradients_on_cpu(
    users: Singles,
    creators: Singles,
    user_gradients: Singles,
    creator_gradients: Singles,
    triples: Ints,
    epsilons: Singles,
    weight: float,
    l2: float,
) -> None:
    """Add to the gradient arrays the gradient of the mean of L + weight · L′ + l2/2 · (‖p‖² + ‖q⁺‖² + ‖q⁻‖²).

    L = softplus(⟨p, q⁻ − q⁺⟩), and L′ is L after the perturbation. `users` is (m, width) and `creators` is
    (n, width), as are their gradients. `triples` is (3, count), and `epsilons` (count,) holds each triple's
    ε.
    """
    count, width = triples.shape[1], users.shape[1]
    decay = np.float32(l2 / count)
    terms = np.empty((CHUNK, 3), np.float32)
    # Three short loops over a chunk, and not one long one, let the processor wait for many rows at once.
    for first in range(0, count, CHUNK):
        size = min(CHUNK, count - first)
        for k in range(size):
            user = triples[0, first + k]
            liked = triples[1, first + k]
            other = triples[2, first + k]
            margin = p_square = d_square = np.float32(0)
            for axis in range(width):
                x = users[user, axis]
                d = creators[other, axis] - creators[liked, axis]
                margin += x * d
                p_square += x * x
                d_square += d * d
            terms[k, 0] = margin
            terms[k, 1] = p_square
            terms[k, 2] = d_square
        for k in range(size):
            margin = terms[k, 0]
            p_square = terms[k, 1]
            d_square = terms[k, 2]
            a = epsilons[first + k] / max(math.sqrt(d_square), TINY)
            b = 2 * epsilons[first + k] / max(math.sqrt(p_square), TINY)
            perturbed_slope = (
                weight * _sigmoid(margin + a * margin * b + b * p_square + a * d_square) if weight else 0
            )
            terms[k, 0] = (_sigmoid(margin) + perturbed_slope) / count
            terms[k, 1] = (l2 + perturbed_slope * b) / count
            terms[k, 2] = perturbed_slope * a / count
        for k in range(size):
            user = triples[0, first + k]
            liked = triples[1, first + k]
            other = triples[2, first + k]
            slope = terms[k, 0]
            own_p = terms[k, 1]
            own_d = terms[k, 2]
            p = users[user]
            plus = creators[liked]
            minus = creators[other]
            _add(user_gradients[user], own_p, p, -slope, plus, slope, minus)
            _add(creator_gradients[liked], -slope, p, decay + own_d, plus, -own_d, minus)
            _add(creator_gradients[other], slope, p, -own_d, plus, decay + own_d, minus)
