"""A short list that is sure to hold a user's top k, from a blocked product in single precision.

The list is then scored exactly, so the rounding here changes no result.
"""

from typing import Any

import numpy as np

from abm.kernels.compiling import inline, routine
from abm.kernels.layout import ORACLE, TILE, Scratch, World
from abm.kernels.selection import kth_highest
from abm.kernels.simd import LANES, fused, larger, load, repeated, store
from abm.kernels.vectors import list_above, place_in


@inline
def worth_screening(world: World, rule: Any) -> bool:
    return bool(max(rule.top_k, LANES // 2) <= len(world.pool) // 8)


@inline
def forget_tile(scratch: Scratch) -> None:
    """To be called before `screen` whenever anybody may have moved."""
    scratch.tile[TILE] = ORACLE - 1


@routine
def screen(world: World, rule: Any, user: int, scratch: Scratch) -> int:
    """Put the short list in `scratch.rows`, in order, and return its length.

    Deal the scores into 4k piles: the k-th highest of the piles' peaks is at most the k-th highest score.
    """
    place = 0
    while place < TILE and scratch.tile[place] != user:
        place += 1
    if place == TILE or scratch.tile[TILE] != rule.source:
        _score_tile(world, rule.source, user, scratch)
        place = 0
    scores, piles = (
        scratch.rough_scores[place],
        (4 * rule.top_k + LANES - 1) // LANES * LANES,
    )
    for pile in range(0, piles, LANES):
        peaks = load(scores, pile)
        for first in range(pile + piles, len(scores), piles):
            peaks = larger(peaks, load(scores, first))
        store(scratch.peaks, pile, peaks)
    for pile in range(piles):
        scratch.values[pile] = scratch.peaks[pile]
    peak, _ = kth_highest(scratch.values, piles, rule.top_k, scratch.spare)
    # A product of vectors no longer than 1 is off by at most (w + 2) · 2⁻²⁴, and so is the peak.
    slack = (len(scratch.query) + 4) * 2.0**-22
    count = list_above(scores, len(world.pool), np.float32(peak - slack), scratch.rows)
    for c in range(count if len(world.pool) < len(world.styles) else 0):
        scratch.rows[c] = world.pool[scratch.rows[c]]
    return count


@routine
def _score_tile(world: World, source: int, first_user: int, scratch: Scratch) -> None:
    """Score TILE users at once, so that each creator is fetched once for them all."""
    tastes = world.tastes if source == ORACLE else world.views.users[source]
    rough = world.rough if source == ORACLE else world.views.rough[source]
    queries, scores, width = scratch.rough_queries, scratch.rough_scores, tastes.shape[1]
    pool, scratch.tile[TILE] = world.user_pool, source
    start = first_user if len(pool) == len(world.tastes) else place_in(pool, first_user)
    for place in range(TILE):
        user = pool[min(start + place, len(pool) - 1)] if place and len(pool) else first_user
        scratch.tile[place] = user
        for k in range(width):
            queries[k, place] = tastes[user, k]
    for first in range(0, len(world.veil), LANES):
        a = b = c = d = load(world.veil, first)
        for k in range(width):
            column = load(rough, first * width + k * LANES)
            a, b = fused(a, repeated(queries[k, 0]), column), fused(b, repeated(queries[k, 1]), column)
            c, d = fused(c, repeated(queries[k, 2]), column), fused(d, repeated(queries[k, 3]), column)
        store(scores[0], first, a)
        store(scores[1], first, b)
        store(scores[2], first, c)
        store(scores[3], first, d)
