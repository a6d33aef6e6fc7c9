"""A fast path of chances.py for the plain softmax over many items, on the sphere and with a slate of one."""

import numpy as np

from abm.arrays import Floats, Ints
from abm.kernels.compiling import inline, kernel, routine
from abm.kernels.feed.batched_sampler import plain_softmax
from abm.kernels.feed.screening import MANY_ITEMS
from abm.kernels.feed.utilities import item_at, platform_vectors
from abm.kernels.layout import Feed
from abm.kernels.numeric.elementary import exp
from abm.kernels.numeric.simd import LANES, fused, load, repeated, store
from abm.kernels.numeric.vectors import quick_sum

_SHARPEST = 50
"""Up to this β, no weight that matters is too small for a number, although the best may be e^(−2β)."""


def has_plain_chances(feed: Feed) -> bool:
    policy = feed.policies[0]
    return bool(
        len(feed.pool) >= MANY_ITEMS
        and plain_softmax(feed)
        and feed.width == policy["slate"] == 1
        and policy["beta"] <= _SHARPEST
        and policy["repeats"]
        and not (policy["falloff"] or policy["has_bonus"] or policy["by_likes"] or policy["followed_share"])
        and not len(feed.reserved)
    )


@kernel
def fill_plain_chances(feed: Feed, users: Ints, offsets: Floats, chances: Floats) -> None:
    """`chances` is (users, padded pool), and `offsets` is room for one of its lines."""
    offsets[:] = -np.inf
    for place in range(len(feed.pool)):
        offsets[place] = feed.offsets[item_at(feed, place)] - feed.largest_offset - 1.0
    beta = feed.policies[0].beta
    for first in range(0, len(users), 4):
        _score_four(feed, users[first : first + 4], chances[first : first + 4])
        for row in range(first, min(first + 4, len(users))):
            _softmax(beta, offsets, chances[row])


@routine
def _softmax(beta: float, offsets: Floats, line: Floats) -> None:
    for i in range(len(line)):
        weight = exp(beta * (line[i] + offsets[i]))
        line[i] = weight if offsets[i] > -np.inf else 0.0
    scale = 1.0 / quick_sum(line)
    for i in range(len(line)):
        line[i] *= scale


@inline
def _score_four(feed: Feed, users: Ints, scores: Floats) -> None:
    """Each item is fetched once for them all. Of fewer users, the last is scored again."""
    policy = feed.policies[0]
    second, third, fourth = min(1, len(users) - 1), min(2, len(users) - 1), len(users) - 1
    one, _, blocks = platform_vectors(feed, policy, users[0])
    two = platform_vectors(feed, policy, users[second])[0]
    three = platform_vectors(feed, policy, users[third])[0]
    four = platform_vectors(feed, policy, users[fourth])[0]
    for first in range(0, scores.shape[1], LANES):
        a = b = c = d = repeated(0.0)
        for k in range(len(one)):
            column = load(blocks, first * len(one) + k * LANES)
            a, b = fused(a, repeated(one[k]), column), fused(b, repeated(two[k]), column)
            c, d = fused(c, repeated(three[k]), column), fused(d, repeated(four[k]), column)
        store(scores[0], first, a)
        store(scores[second], first, b)
        store(scores[third], first, c)
        store(scores[fourth], first, d)
