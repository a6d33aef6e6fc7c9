"""A short list that is sure to hold a user's top k, from a blocked product in single precision.

The list is then scored exactly, so the rounding here changes no result.
"""

from typing import Any

import numpy as np

from abm.kernels.compiling import inline, routine
from abm.kernels.layout import ORACLE, TILE, Feed, Scratch
from abm.kernels.selection import kth_highest
from abm.kernels.simd import LANES, fused, larger, load, repeated, store
from abm.kernels.vectors import list_above, place_in


@inline
def worth_screening(feed: Feed, rule: Any) -> bool:
    return bool(max(rule.top_k, LANES // 2) <= len(feed.pool) // 8)


@inline
def reset(scratch: Scratch) -> None:
    """Forget the scores in `scratch`. Call it before choosing, whenever anybody may have moved."""
    scratch.given[0] = False
    scratch.tile[TILE] = ORACLE - 1


@routine
def screen(feed: Feed, rule: Any, user: int, scratch: Scratch) -> int:
    """Put the short list in `scratch.rows`, in order, and return its length.

    Deal the scores into 4k buckets: the k-th highest of the buckets' maxima is at most the k-th highest
    score.
    """
    place = 0
    while place < TILE and scratch.tile[place] != user:
        place += 1
    if place == TILE or scratch.tile[TILE] != rule.source:
        _score_tile(feed, rule.source, user, scratch)
        place = 0
    scores, buckets = (
        scratch.tile_scores[place],
        (4 * rule.top_k + LANES - 1) // LANES * LANES,
    )
    for bucket in range(0, buckets, LANES):
        peaks = load(scores, bucket)
        for first in range(bucket + buckets, len(scores), buckets):
            peaks = larger(peaks, load(scores, first))
        store(scratch.peaks, bucket, peaks)
    for bucket in range(buckets):
        scratch.values[bucket] = scratch.peaks[bucket]
    peak, _ = kth_highest(scratch.values, buckets, rule.top_k, scratch.spare)
    # A product of vectors no longer than 1 is off by at most (w + 2) · 2⁻²⁴, and so is the peak.
    slack = (len(scratch.query) + 4) * 2.0**-22
    count = list_above(scores, len(feed.pool), np.float32(peak - slack), scratch.rows)
    for c in range(count if len(feed.pool) < len(feed.styles) else 0):
        scratch.rows[c] = feed.pool[scratch.rows[c]]
    return count


@routine
def _score_tile(feed: Feed, source: int, first_user: int, scratch: Scratch) -> None:
    """Score TILE users at once, so that each creator is fetched once for them all."""
    tastes = feed.tastes if source == ORACLE else feed.embeddings.users[source]
    blocks = feed.single_blocks if source == ORACLE else feed.embeddings.single_blocks[source]
    queries, scores, width = scratch.tile_queries, scratch.tile_scores, tastes.shape[1]
    pool, scratch.tile[TILE] = feed.user_pool, source
    start = first_user if len(pool) == len(feed.tastes) else place_in(pool, first_user)
    for place in range(TILE):
        user = pool[min(start + place, len(pool) - 1)] if place and len(pool) else first_user
        scratch.tile[place] = user
        for k in range(width):
            queries[k, place] = tastes[user, k]
    for first in range(0, len(feed.mask), LANES):
        a = b = c = d = load(feed.mask, first)
        for k in range(width):
            column = load(blocks, first * width + k * LANES)
            a, b = fused(a, repeated(queries[k, 0]), column), fused(b, repeated(queries[k, 1]), column)
            c, d = fused(c, repeated(queries[k, 2]), column), fused(d, repeated(queries[k, 3]), column)
        store(scores[0], first, a)
        store(scores[1], first, b)
        store(scores[2], first, c)
        store(scores[3], first, d)
