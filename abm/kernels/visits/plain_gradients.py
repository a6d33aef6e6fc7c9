"""A fast path of gradients.py for the plain softmax over many items, on the sphere and with a slate of one.

It works in single precision, on a few users at a time, and adds their part to sums in double precision.
"""

import math

import numpy as np

from abm.arrays import Floats, Ints, Singles
from abm.kernels.compiling import inline, kernel, routine
from abm.kernels.feed.batched_sampler import plain_softmax
from abm.kernels.feed.screening import MANY_ITEMS, score_tile
from abm.kernels.layout import ORACLE, TILE, Feed, Scratch
from abm.kernels.numeric.elementary import single_exp
from abm.kernels.numeric.selection import highest_of
from abm.kernels.numeric.simd import LANES, fused, load, plus, repeated, store, summed, where_above, widened

USERS_AT_ONCE = 8 * TILE
_SHARPEST = 20
"""Up to this β, no weight is too small for single precision."""


def has_plain_gradients(feed: Feed) -> bool:
    policy = feed.policies[0]
    return bool(
        len(feed.pool) >= MANY_ITEMS
        and plain_softmax(feed)
        and feed.width == policy["slate"] == 1
        and policy["source"] == ORACLE
        and policy["beta"] <= _SHARPEST
        and policy["repeats"]
        and not (policy["falloff"] or policy["has_bonus"] or policy["by_likes"] or policy["followed_share"])
        and not (feed.boosted or len(feed.reserved))
    )


@kernel
def add_plain_gradients(
    feed: Feed, users: Ints, scratch: Scratch, tastes: Singles, weights: Singles, sums: Floats
) -> None:
    """As `add_gradients`, for at most USERS_AT_ONCE `users`. `weights` is room for a line for each."""
    beta = feed.policies[0].beta
    for first in range(0, len(users), TILE):
        for place in range(TILE):
            scratch.tile[place] = users[min(first + place, len(users) - 1)]
        score_tile(feed, ORACLE, scratch)
        for place in range(min(TILE, len(users) - first)):
            _weigh(beta, scratch.tile_scores[place], weights[first + place])
    for first in range(0, weights.shape[1], LANES):
        for k in range(0, len(sums), 4):
            _add_four_lines(tastes, weights, k, first, sums)


@routine
def _weigh(beta: float, scores: Singles, weights: Singles) -> None:
    """p (1 − p). The total is kept in two parts, so that 1 − p keeps its digits when p is almost 1."""
    zero, nothing = repeated(np.float32(0)), repeated(np.float32(-math.inf))
    lowered = repeated(-highest_of(scores))
    totals = repeated(0.0)
    for first in range(0, len(scores), LANES):
        own = load(scores, first)
        weight = where_above(own, nothing, single_exp(plus(own, lowered), beta), zero)
        totals = plus(totals, widened(weight))
        store(weights, first, weight)
    total = summed(totals)
    head = np.float32(total)
    tail = np.float32(total - head)
    scale = np.float32(total**-2)
    for place in range(len(weights)):
        weights[place] *= (head - weights[place] + tail) * scale


@inline
def _add_four_lines(tastes: Singles, weights: Singles, k: int, first: int, sums: Floats) -> None:
    last = len(sums) - 1
    k1, k2, k3 = min(k + 1, last), min(k + 2, last), min(k + 3, last)
    a = b = c = d = repeated(np.float32(0))
    for user in range(len(tastes)):
        weight = load(weights[user], first)
        a = fused(a, weight, repeated(tastes[user, k]))
        b = fused(b, weight, repeated(tastes[user, k1]))
        c = fused(c, weight, repeated(tastes[user, k2]))
        d = fused(d, weight, repeated(tastes[user, k3]))
    for line, part in enumerate((a, b, c, d)):
        if k + line <= last:
            store(sums[k + line], first, plus(load(sums[k + line], first), widened(part)))
