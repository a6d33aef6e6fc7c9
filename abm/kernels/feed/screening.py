"""A short list that is sure to hold a user's top k, from a blocked product in single precision.

The list is then scored exactly, so the rounding here changes no result.
"""

import math
from typing import Any

import numpy as np
from llvmlite.binding import get_host_cpu_features

from abm.arrays import Singles
from abm.kernels.compiling import inline, routine
from abm.kernels.feed.seen import LENGTH, START
from abm.kernels.layout import ORACLE, STOCK_SCORES, TILE, Feed, Scratch
from abm.kernels.numeric.selection import count_above, highest_of, kth_highest
from abm.kernels.numeric.simd import LANES, fused, larger, load, repeated, store
from abm.kernels.numeric.vectors import list_above, place_in

MANY_ITEMS = 512
"""From so many items on, a feed that rejects most proposals is drawn in other ways."""
_NO_SOURCE = ORACLE - 1
_HAS_MANY_REGISTERS = bool(get_host_cpu_features().get("avx512f"))


@inline
def worth_screening(feed: Feed, policy: Any) -> bool:
    return bool(max(policy.top_k, LANES // 2) <= len(feed.pool) // 8)


@inline
def reset(scratch: Scratch) -> None:
    """Forget the scores in `scratch`. Call it before choosing, whenever anybody may have moved."""
    state = scratch.state[0]
    state.kind = STOCK_SCORES
    state.listed = False
    state.hidden = 0
    state.tile_source = _NO_SOURCE


@inline
def rounding_margin(feed: Feed, scratch: Scratch) -> float:
    """A product of vectors no longer than 1 is off by at most (w + 2) · 2⁻²⁴. This covers two such errors."""
    return feed.embeddings.longest * (len(scratch.query) + 4) * 2.0**-22


@inline
def margin_under(feed: Feed, policy: Any, scratch: Scratch) -> float:
    """In a flat space the coordinates' rounding counts in units of D."""
    return float(rounding_margin(feed, scratch) * (1.0 + math.sqrt(policy.falloff)))


@routine
def score_roughly(feed: Feed, policy: Any, user: int, scratch: Scratch) -> int:
    """In single precision, with −∞ for what the user cannot be shown. Returns its line of `tile_scores`."""
    place = 0
    if policy.falloff:
        _score_flat(feed, policy.falloff, user, scratch)
    else:
        place = _place_in_tile(feed, policy, user, scratch)
    if scratch.state[0].hidden:
        _rule_out_seen(feed, user, scratch.tile_scores[place])
    return place


@routine
def screen(feed: Feed, policy: Any, user: int, scratch: Scratch) -> int:
    """Put the short list in `scratch.rows`, in order, and return its length."""
    scores = scratch.tile_scores[score_roughly(feed, policy, user, scratch)]
    margin = margin_under(feed, policy, scratch)
    count, _ = list_best(scores, len(feed.pool), policy.top_k, 4 * policy.top_k, margin, scratch)
    _places_to_rows(feed, count, scratch)
    return count


@routine
def screen_by_threshold(feed: Feed, policy: Any, user: int, scratch: Scratch) -> int:
    """The same for those that may reach the threshold, and the best. It is 0 if they are too many to gain."""
    scores = scratch.tile_scores[score_roughly(feed, policy, user, scratch)]
    cutoff = np.float32(min(policy.threshold, highest_of(scores)) - margin_under(feed, policy, scratch))
    if count_above(scores, cutoff) > len(feed.pool) // 8:
        return 0
    count = list_above(scores, len(feed.pool), cutoff, scratch.rows)
    _places_to_rows(feed, count, scratch)
    return count


@routine
def screen_given(feed: Feed, policy: Any, scratch: Scratch) -> int:
    """As `screen`, by a platform's own scores, which go to `scratch.values`. Every item must be available."""
    scores = scratch.scores
    buckets = fill_buckets(scores[: len(feed.pool) // LANES * LANES], 4 * policy.top_k, scratch.values)
    peak, _ = kth_highest(scratch.values, buckets, policy.top_k, scratch.spare)
    count = list_above(scores, len(feed.pool), np.nextafter(peak, -math.inf), scratch.rows)
    for c in range(count):
        scratch.values[c] = scores[scratch.rows[c]]
    _places_to_rows(feed, count, scratch)
    return count


@inline
def _places_to_rows(feed: Feed, count: int, scratch: Scratch) -> None:
    if len(feed.pool) < len(feed.styles):
        for c in range(count):
            scratch.rows[c] = feed.pool[scratch.rows[c]]


@inline
def _rule_out_seen(feed: Feed, user: int, scores: Singles) -> None:
    start = feed.seen.spans[user, START]
    for mark in feed.seen.marks[start : start + feed.seen.spans[user, LENGTH]]:
        row = mark - feed.shift
        if row < len(feed.items) and feed.offsets[row] > -math.inf:
            scores[row if len(feed.pool) == len(feed.styles) else place_in(feed.pool, row)] = -math.inf


@inline
def _score_flat(feed: Feed, falloff: float, user: int, scratch: Scratch) -> None:
    """Into the first line of `scratch.tile_scores`. With so few axes, a tile would save nothing."""
    taste = feed.tastes[user]
    scores = scratch.tile_scores[0]
    scratch.state[0].tile_source = _NO_SOURCE
    one = repeated(np.float32(1.0))
    minus_one = repeated(np.float32(-1.0))
    slope = repeated(np.float32(-falloff))
    for first in range(0, len(feed.mask), LANES):
        total = repeated(np.float32(0.0))
        for k in range(len(taste)):
            column = load(feed.single_blocks, first * len(taste) + k * LANES)
            apart = fused(repeated(np.float32(taste[k])), minus_one, column)
            total = fused(total, apart, apart)
        store(scores, first, fused(load(feed.mask, first), one, larger(fused(one, slope, total), minus_one)))


@inline
def _place_in_tile(feed: Feed, policy: Any, user: int, scratch: Scratch) -> int:
    """Score the user, with those who come after it, unless that is done."""
    place = 0
    while place < TILE and scratch.tile[place] != user:
        place += 1
    if place == TILE or scratch.state[0].tile_source != policy.source:
        pool = feed.user_pool
        place = 0
        start = user if len(pool) == len(feed.tastes) else place_in(pool, user)
        for other in range(TILE):
            scratch.tile[other] = pool[min(start + other, len(pool) - 1)] if other and len(pool) else user
        score_tile(feed, policy.source, scratch)
    return place


@routine
def list_best(
    scores: Singles, count: int, k: int, buckets: int, margin: float, scratch: Scratch
) -> tuple[int, float]:
    """Put the places of at least the best k of `scores` in `scratch.rows`.

    Returns their number, and the score that they exceed. The scores are dealt into so many buckets: the
    k-th highest of the buckets' maxima is at most the k-th highest score.
    """
    buckets = fill_buckets(scores, buckets, scratch.peaks)
    for bucket in range(buckets):
        scratch.values[bucket] = scratch.peaks[bucket]
    peak, _ = kth_highest(scratch.values, buckets, k, scratch.spare)
    cutoff = np.float32(peak - margin)
    return list_above(scores, count, cutoff, scratch.rows), float(cutoff)


@inline
def fill_buckets(scores: Any, wanted: int, maxima: Any) -> int:
    """Deal the scores, which fill whole lanes, into about so many buckets. Returns how many."""
    buckets = min(len(scores), (wanted + LANES - 1) // LANES * LANES)
    for bucket in range(0, buckets, LANES):
        peaks = load(scores, bucket)
        for first in range(bucket + buckets, len(scores), buckets):
            peaks = larger(peaks, load(scores, first))
        store(maxima, bucket, peaks)
    return buckets


@routine
def score_tile(feed: Feed, source: int, scratch: Scratch) -> None:
    """Score the TILE users in `scratch.tile` at once, so that each item is fetched once for them all."""
    tastes = feed.tastes if source == ORACLE else feed.embeddings.users[source]
    blocks = feed.single_blocks if source == ORACLE else feed.embeddings.single_blocks[source]
    queries = scratch.tile_queries
    width = tastes.shape[1]
    scratch.state[0].tile_source = source
    for place in range(TILE):
        for k in range(width):
            queries[k, place] = tastes[scratch.tile[place], k]
    done = 0
    while _HAS_MANY_REGISTERS and done + 2 * LANES <= len(feed.mask):
        _score_two_blocks(feed, blocks, width, done, scratch)
        done += 2 * LANES
    for first in range(done, len(feed.mask), LANES):
        mask = load(feed.mask, first)
        sums = mask, mask, mask, mask
        for k in range(width):
            sums = with_column(sums, queries[k], load(blocks, first * width + k * LANES))
        _store_tile(scratch.tile_scores, first, sums)


@inline
def _score_two_blocks(feed: Feed, blocks: Singles, width: int, first: int, scratch: Scratch) -> None:
    """Eight sums at once keep the processor's multipliers busy."""
    mask, next_mask = load(feed.mask, first), load(feed.mask, first + LANES)
    sums, next_sums = (mask, mask, mask, mask), (next_mask, next_mask, next_mask, next_mask)
    for k in range(width):
        queries = scratch.tile_queries[k]
        sums = with_column(sums, queries, load(blocks, first * width + k * LANES))
        next_sums = with_column(next_sums, queries, load(blocks, (first + LANES) * width + k * LANES))
    _store_tile(scratch.tile_scores, first, sums)
    _store_tile(scratch.tile_scores, first + LANES, next_sums)


@inline
def with_column(sums: Any, queries: Singles, column: Any) -> Any:
    """Four sums of lanes, each plus `column` times one of the first four `queries`."""
    a, b, c, d = sums
    return (
        fused(a, repeated(queries[0]), column),
        fused(b, repeated(queries[1]), column),
        fused(c, repeated(queries[2]), column),
        fused(d, repeated(queries[3]), column),
    )


@inline
def _store_tile(scores: Singles, first: int, sums: Any) -> None:
    store(scores[0], first, sums[0])
    store(scores[1], first, sums[1])
    store(scores[2], first, sums[2])
    store(scores[3], first, sums[3])
