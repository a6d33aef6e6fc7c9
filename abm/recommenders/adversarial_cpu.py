"""The closed form of `abm.recommenders.adversarial` for the CPU, in one pass over the triples.

Tensor operations would copy each row a dozen times, and on a large log memory is the bottleneck.
"""

import math

import numpy as np

from abm.arrays import Ints, Singles
from abm.kernels.compiling import compiled
from abm.recommenders.adversarial import TINY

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
    user_slopes: Singles,
    creator_slopes: Singles,
    triples: Ints,
    sizes: Singles,
    weight: float,
    l2: float,
) -> None:
    """Add to the slopes the gradient of the mean of L + weight · L′ + l2/2 · (‖p‖² + ‖q⁺‖² + ‖q⁻‖²).

    `users` and `creators` are (m, width) and (n, width), as their slopes are. `triples` is (3, count),
    and `sizes` holds each triple's ε.
    """
    count, width = triples.shape[1], users.shape[1]
    decay = np.float32(l2 / count)
    terms = np.empty((CHUNK, 3), np.float32)
    # Three short loops over a chunk, and not one long one, let the processor wait for many rows at once.
    for first in range(0, count, CHUNK):
        size = min(CHUNK, count - first)
        for k in range(size):
            user, liked, other = triples[0, first + k], triples[1, first + k], triples[2, first + k]
            margin = p_square = d_square = np.float32(0)
            for axis in range(width):
                x, d = users[user, axis], creators[other, axis] - creators[liked, axis]
                margin += x * d
                p_square += x * x
                d_square += d * d
            terms[k, 0], terms[k, 1], terms[k, 2] = margin, p_square, d_square
        for k in range(size):
            margin, p_square, d_square = terms[k, 0], terms[k, 1], terms[k, 2]
            a = sizes[first + k] / max(math.sqrt(d_square), TINY)
            b = 2 * sizes[first + k] / max(math.sqrt(p_square), TINY)
            moved = weight * _sigmoid(margin + a * margin * b + b * p_square + a * d_square) if weight else 0
            terms[k, 0] = (_sigmoid(margin) + moved) / count
            terms[k, 1], terms[k, 2] = (l2 + moved * b) / count, moved * a / count
        for k in range(size):
            user, liked, other = triples[0, first + k], triples[1, first + k], triples[2, first + k]
            slope, own_p, own_d = terms[k, 0], terms[k, 1], terms[k, 2]
            p, plus, minus = users[user], creators[liked], creators[other]
            _add(user_slopes[user], own_p, p, -slope, plus, slope, minus)
            _add(creator_slopes[liked], -slope, p, decay + own_d, plus, -own_d, minus)
            _add(creator_slopes[other], slope, p, -own_d, plus, decay + own_d, minus)
