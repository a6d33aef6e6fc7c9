"""One user's candidates and their utilities: steps 1 and 2 of the policy, over the whole row."""

import math
from typing import Any

from abm.arrays import Floats
from abm.kernels.compiling import inline, routine
from abm.kernels.layout import ORACLE, Scratch, World
from abm.kernels.screening import screen, worth_screening
from abm.kernels.selection import keep_highest
from abm.kernels.vectors import dot, score_row


@inline
def seen_by(world: World, rule: Any, user: int) -> tuple[Floats, Floats, Floats]:
    """The platform's view: this user's vector (w,), the creators' (n, w), and theirs in blocks."""
    if rule.source == ORACLE:
        return world.tastes[user], world.styles, world.blocks
    views = world.views
    return views.users[rule.source, user], views.creators[rule.source], views.blocks[rule.source]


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
    taste, styles, blocks = seen_by(world, rule, user)
    rows, values, count = scratch.rows, scratch.values, len(world.pool)
    if worth_screening(world, rule):
        count = screen(world, rule, user, scratch)
        for c in range(count):
            values[c] = dot(taste, styles[rows[c]])
    else:
        score_row(taste, blocks, count, values)
        for c in range(count):
            rows[c] = world.pool[c]
    if rule.threshold > -math.inf or world.available < len(world.pool):
        count = _keep_allowed(world, rule.threshold, count, scratch)
        if count == 0:
            return 1, False
    if count > rule.top_k:
        count = keep_highest(scratch, count, rule.top_k)
    if rule.diversity > 0:
        query = scratch.query[: len(taste)]
        shift_query(world, rule, user, query)
        for c in range(count):
            values[c] = dot(query, styles[rows[c]])
    for c in range(count if world.boosted else 0):
        values[c] += world.offsets[rows[c]]
    return count, True


@inline
def _keep_allowed(world: World, threshold: float, count: int, scratch: Scratch) -> int:
    """Keep the available creators who reach the threshold or, if none does, put the best of them first."""
    rows, values = scratch.rows, scratch.values
    kept, best, most = 0, 0, -math.inf
    for c in range(count):
        row, value = rows[c], values[c]
        available = world.offsets[row] > -math.inf
        if value > most and available:
            best, most = row, value
        rows[kept], values[kept] = row, value
        kept += (value >= threshold) & available
    if kept == 0:
        rows[0] = best
    return kept
