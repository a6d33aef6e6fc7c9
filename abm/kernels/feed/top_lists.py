"""Top-k without scoring every pair: each user keeps a list of its best 64 creators from round to round.

No vector that moves is longer than 1, so a score changes by at most the distance that its user has moved
plus that which its creator has. A list therefore holds the exact top k for as long as

    its k-th score  >  its cut-off when it was made + the user's move since + the creators' travel since,

where their travel is the sum of each round's largest move by any creator. The lists are only a cache: the
short list that they give is scored exactly, so they change no result.
"""

import math
from typing import Any

import numpy as np

from abm.arrays import Floats, Records
from abm.kernels.compiling import inline, kernel, routine
from abm.kernels.feed.screening import list_best, rounding_margin, score_tile
from abm.kernels.layout import LIST_LENGTH, NO_VISIT, ORACLE, TILE, Feed, Scratch, policy_of
from abm.kernels.numeric.selection import keep_highest, kth_highest
from abm.kernels.numeric.simd import LANES, above, load, ones, repeated
from abm.kernels.numeric.vectors import distance, lowest_bit, quick_dot

LARGEST_K = LIST_LENGTH // 2
FEWEST_CREATORS = 8 * LIST_LENGTH
_BUCKETS, _PEAKS = 128, 48
"""The 48th highest of 128 buckets' maxima lets about 60 creators through."""
_WAIT = 4
"""Where a long list did not last one round, short ones, which are cheaper, are made for so many visits."""


@kernel
def track_creators(feed: Feed) -> None:
    """Add the creators' largest move to their travel. Call it before the lists are used."""
    largest = 0.0
    seen = feed.top.styles
    for row in feed.pool:
        largest = max(largest, distance(feed.styles[row], seen[row]))
        for k in range(seen.shape[1]):
            seen[row, k] = feed.styles[row, k]
    feed.top.travel[0] += largest


@kernel
def update_top_lists(feed: Feed, visits: Records, scratch: Scratch) -> None:
    """Bring these visitors' short lists up to date. Those whose lists have run out are scored in tiles."""
    waiting: Any = np.int64(0)  # literal values would make Numba compile the callee a second time
    source: Any = np.int64(ORACLE)
    for first in range(0, len(visits), feed.width):
        user: Any = np.int64(visits[first].user)
        policy = policy_of(feed, user)
        if (
            visits[first].creator == NO_VISIT
            or policy.top_k > LARGEST_K
            or _holds(feed, policy, user, scratch)
        ):
            continue
        if waiting == TILE or (waiting and policy.source != source):
            _make_lists(feed, source, waiting, scratch)
            waiting = 0
        scratch.tile[waiting] = user
        source = policy.source
        waiting += 1
    if waiting:
        _make_lists(feed, source, waiting, scratch)


@inline
def from_top_list(feed: Feed, policy: Any, user: int, scratch: Scratch) -> int:
    """Put the user's short list in `scratch.rows`, in order. Returns its length, or 0 if there is none."""
    if not scratch.state[0].listed or policy.top_k > LARGEST_K:
        return 0
    own = feed.top.lists[user]
    bits = own.short
    count = 0
    while bits:
        scratch.rows[count] = own.creators[lowest_bit(bits)]
        bits &= bits - 1
        count += 1
    return count


@inline
def _vectors(feed: Feed, source: int) -> tuple[Floats, Floats, float]:
    """The users' vectors, the creators', and the creators' travel."""
    if source == ORACLE:
        return feed.tastes, feed.styles, feed.top.travel[0]
    return feed.embeddings.users[source], feed.embeddings.items[source], feed.top.travel[1]


@inline
def _holds(feed: Feed, policy: Any, user: int, scratch: Scratch) -> bool:
    """Whether the list still holds the top k. If so, mark the short list in it."""
    own = feed.top.lists[user]
    tastes, styles, travel = _vectors(feed, policy.source)
    if own.wait or own.source != policy.source or ones(own.short) < policy.top_k:
        return False
    taste = tastes[user]
    scores = scratch.values
    bound = own.bound + travel + distance(taste, feed.top.anchors[user, : len(taste)])
    if bound >= 1.0:
        return False
    for entry in range(own.length):
        scores[entry] = quick_dot(taste, styles[np.uint64(own.creators[entry])])
    lowest, bits = math.inf, own.short  # the lowest of the last short list is at most the k-th score
    while bits:
        lowest = min(lowest, scores[lowest_bit(bits)])
        bits &= bits - 1
    holds = _mark(own, policy.top_k, lowest, 1e-12, scratch) > bound
    own.uses += holds
    return bool(holds)


@inline
def _mark(own: Any, k: int, lowest: float, margin: float, scratch: Scratch) -> float:
    """Mark the entries whose `scratch.values` may be in the top k, and return a score that the k-th exceeds.

    At least k entries reach `lowest`, and the scores are right to within half of `margin`.
    """
    scores = scratch.values
    within = -1 if own.length == LIST_LENGTH else (1 << own.length) - 1
    bits = _above(scores, lowest - margin) & within
    if ones(bits) > k:
        count = 0
        few = scratch.acceptance[0]
        while bits:
            few[count] = scores[lowest_bit(bits)]
            count += 1
            bits &= bits - 1
        lowest, _ = kth_highest(few, count, k, scratch.spare)
        bits = _above(scores, lowest - margin) & within
    own.short = bits
    return lowest - margin


@inline
def _above(scores: Floats, bound: float) -> Any:
    bits = 0
    for first in range(0, LIST_LENGTH, LANES):
        bits |= above(load(scores, first), repeated(bound)) << first
    return bits


@inline
def _lowest(values: Floats, count: int) -> float:
    lowest = math.inf
    for entry in range(count):
        lowest = min(lowest, values[entry])
    return lowest


@routine
def _make_lists(feed: Feed, source: int, count: int, scratch: Scratch) -> None:
    """New lists for the first so many users in `scratch.tile`."""
    for place in range(count, TILE):
        scratch.tile[place] = scratch.tile[0]
    score_tile(feed, source, scratch)
    tastes, _, travel = _vectors(feed, source)
    margin = rounding_margin(feed, scratch)
    for place in range(count):
        user, scores = scratch.tile[place], scratch.tile_scores[place]
        own = feed.top.lists[user]
        k = policy_of(feed, user).top_k
        if own.wait:
            own.wait -= 1
        elif own.uses == 0 and own.length > 0:
            own.wait = _WAIT
        peaks, buckets = (k, 4 * k) if own.wait else (_PEAKS, _BUCKETS)
        length, cutoff = list_best(scores, len(feed.pool), peaks, buckets, margin, scratch)
        for entry in range(length):
            scratch.values[entry] = scores[scratch.rows[entry]]
        if length > LIST_LENGTH:
            length = keep_highest(scratch, length, LIST_LENGTH)
            cutoff = _lowest(scratch.values, length)
        for entry in range(length):
            own.creators[entry] = feed.pool[scratch.rows[entry]]
        own.length = length
        own.source = source
        own.bound = cutoff + margin - travel
        own.uses = 0
        for d in range(tastes.shape[1]):
            feed.top.anchors[user, d] = tastes[user, d]
        # Among too many near ties, or too few creators, the whole row is screened as if there were no list.
        if (
            length < k
            or _mark(own, k, _lowest(scratch.values, length), margin, scratch) < cutoff - margin / 4
        ):
            own.short = 0
