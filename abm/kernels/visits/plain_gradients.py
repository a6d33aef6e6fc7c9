"""A fast path of gradients.py for the plain softmax over many items, on the sphere and with a slate of one.

It works in single precision, on a few users at a time, and adds their part to sums in double precision.
"""

import math

import numpy as np

from abm.arrays import Floats, Ints, Singles
from abm.kernels.compiling import inline, kernel, routine
from abm.kernels.feed.batched_sampler import plain_softmax
from abm.kernels.feed.screening import MANY_ITEMS, score_tile, with_column
from abm.kernels.layout import ORACLE, TILE, Feed, Scratch
from abm.kernels.numeric.elementary import single_exp
from abm.kernels.numeric.selection import highest_of
from abm.kernels.numeric.simd import LANES, load, plus, repeated, store, summed, where_above, widened

USERS_AT_ONCE = 8 * TILE
AXES_AT_ONCE = 8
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
    """As `add_gradients`. `weights` is room for USERS_AT_ONCE lines.

    The columns of `tastes` and the lines of `sums` are padded to a multiple of AXES_AT_ONCE.
    """
    for start in range(0, len(users), USERS_AT_ONCE):
        some = slice(start, start + USERS_AT_ONCE)
        _weigh_users(feed, users[some], scratch, weights)
        for first in range(0, weights.shape[1], LANES):
            for k in range(0, len(sums), AXES_AT_ONCE):
                _add_lines(tastes[some], weights, k, first, sums)


@routine
def _weigh_users(feed: Feed, users: Ints, scratch: Scratch, weights: Singles) -> None:
    for first in range(0, len(users), TILE):
        for place in range(TILE):
            scratch.tile[place] = users[min(first + place, len(users) - 1)]
        score_tile(feed, ORACLE, scratch)
        for place in range(min(TILE, len(users) - first)):
            _weigh(feed.policies[0].beta, scratch.tile_scores[place], weights[first + place])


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
def _add_lines(tastes: Singles, weights: Singles, k: int, first: int, sums: Floats) -> None:
    """One block of AXES_AT_ONCE lines, from the k-th. Their sums stay in registers."""
    zero = repeated(np.float32(0))
    parts = next_parts = zero, zero, zero, zero
    for user in range(len(tastes)):
        weight = load(weights[user], first)
        parts = with_column(parts, tastes[user, k : k + 4], weight)
        next_parts = with_column(next_parts, tastes[user, k + 4 : k + 8], weight)
    for line, part in enumerate(parts + next_parts):
        store(sums[k + line], first, plus(load(sums[k + line], first), widened(part)))
