"""One user's candidates and their utilities: steps 1 and 2 of the policy, over the whole row."""

import math
from typing import Any

from abm.arrays import Floats
from abm.kernels.compiling import inline, routine
from abm.kernels.vectors import dot, score_row
from abm.kernels.world import ORACLE, Scratch, World


@inline
def seen_by(world: World, rule: Any, user: int) -> tuple[Floats, Floats, Floats]:
    """The platform's view: this user's vector (w,), the creators' (n, w), and their transpose."""
    if rule.source == ORACLE:
        return world.tastes[user], world.styles, world.columns
    views = world.views
    return views.users[rule.source, user], views.creators[rule.source], views.columns[rule.source]


@inline
def shift_query(world: World, rule: Any, user: int, query: Floats) -> None:
    """query ← u − ρ·Σ v_r. Its inner product with v is the utility, less a constant and the boost."""
    taste, styles, _ = seen_by(world, rule, user)
    ring = world.recent[user]
    for k in range(len(taste)):
        query[k] = taste[k]
    for age in range(1, rule.memory + 1):
        shown = ring[(world.users[user].exposure - age) & (len(ring) - 1)]
        if shown >= 0:
            for k in range(len(taste)):
                query[k] -= rule.diversity * styles[shown, k]


@routine
def list_candidates(world: World, user: int, scratch: Scratch) -> tuple[int, bool]:
    """Put the candidates in `scratch.rows`, in order, and their utilities in `scratch.values`.

    Returns their number, and False if there is none. The one row is then the best available creator.
    """
    rule = world.user_rules[world.users[user].segment]
    taste, styles, columns = seen_by(world, rule, user)
    scores, rows, values = scratch.scores, scratch.rows, scratch.values
    score_row(taste, columns, len(styles), scores)
    count = 0
    for i in range(len(styles)):
        rows[count], values[count] = i, scores[i]
        count += (scores[i] >= rule.threshold) & (world.offsets[i] > -math.inf)
    if count == 0:
        rows[0], best = 0, -math.inf
        for i in range(len(styles)):
            if scores[i] > best and world.offsets[i] > -math.inf:
                rows[0], best = i, scores[i]
        return 1, False
    if count > rule.top_k:
        count = _keep_highest(scratch, count, rule.top_k)
    if rule.diversity > 0:
        query = scratch.query[: len(taste)]
        shift_query(world, rule, user, query)
        for c in range(count):
            values[c] = dot(query, styles[rows[c]])
    for c in range(count):
        values[c] += world.offsets[rows[c]]
    return count, True


@inline
def _keep_highest(scratch: Scratch, count: int, k: int) -> int:
    """Keep the k highest values, with ties going to the earlier row."""
    rows, values = scratch.rows, scratch.values
    cutoff, ties = kth_highest(values, count, k, scratch.spare)
    kept = 0
    for c in range(count):
        value = values[c]
        rows[kept], values[kept] = rows[c], value
        ties -= value == cutoff
        kept += (value > cutoff) | ((value == cutoff) & (ties >= 0))
    return kept


@routine
def kth_highest(values: Floats, count: int, k: int, spare: Floats) -> tuple[float, int]:
    """The k-th highest of values[:count], and how many of the top k equal it.

    Quickselect that copies instead of swapping, so that its inner loop has no branch to mispredict.
    """
    above, below = spare[0], spare[1]
    source = values
    while True:
        first, middle, last = source[0], source[count // 2], source[count - 1]
        pivot = max(min(first, middle), min(max(first, middle), last))
        higher = lower = 0
        for c in range(count):
            value = source[c]
            above[higher] = below[lower] = value
            higher += value > pivot
            lower += value < pivot
        if k <= higher:
            source, count = above, higher
        elif k <= count - lower:
            return pivot, k - higher
        else:
            source, count, k = below, lower, k - (count - lower)
