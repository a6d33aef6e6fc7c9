"""p_ji, the probability that the policy in force shows creator i to user j."""

import math

from abm.arrays import Floats
from abm.kernels.candidates import list_candidates
from abm.kernels.compiling import inline, kernel
from abm.kernels.elementary import exp
from abm.kernels.layout import BEST, NO_CREATOR, UNIFORM, Scratch, World
from abm.kernels.mixture import cold_start_chance, passed_on
from abm.kernels.screening import forget_tile
from abm.kernels.selection import highest
from abm.kernels.vectors import place_in, quick_sum


@inline
def _place(world: World, creator: int) -> int:
    return creator if len(world.pool) == len(world.styles) else place_in(world.pool, creator)


@kernel
def feed_probabilities(world: World, user: int, scratch: Scratch, chances: Floats) -> None:
    """Fill `chances`, by place, with the mixture of friends' likes, uniform traffic, cold start and ranking.

    They sum to less than 1 where a visit can end with nothing shown.
    """
    rule = world.user_rules[world.users[user].segment]
    for i in range(len(chances)):
        chances[i] = 0.0
    if world.available == 0:
        return
    feed = 1.0
    if rule.friend_share > 0:
        first, last, passed = world.ties[user, 0], world.ties[user, 1], 0
        for tie in range(first, last):
            if passed_on(world, tie) != NO_CREATOR:
                chances[_place(world, passed_on(world, tie))] += rule.friend_share / (last - first)
                passed += 1
        feed -= rule.friend_share * passed / max(1, last - first)
    spread, ranked = feed * rule.uniform_traffic, feed * (1.0 - rule.uniform_traffic)
    if world.owed[-1] > 0:
        promoted = ranked * cold_start_chance(world, rule)
        ranked -= promoted
        for i in range(len(chances)):
            chances[i] += promoted * (world.owed[i] - (world.owed[i - 1] if i else 0.0)) / world.owed[-1]
    forget_tile(scratch)
    count, found = list_candidates(world, user, scratch)
    rows, values = scratch.rows, scratch.values
    if found:
        best = highest(values, count)
        if rule.beta == math.inf:
            chances[_place(world, rows[best])] += ranked
        else:
            beta, most = rule.beta, values[best]
            for c in range(count):
                values[c] = exp(beta * (values[c] - most))
            scale = ranked / quick_sum(values[:count])
            for c in range(count):
                chances[c if count == len(chances) else _place(world, rows[c])] += values[c] * scale
    elif rule.fallback == UNIFORM:
        spread += ranked
    elif rule.fallback == BEST:
        chances[_place(world, rows[0])] += ranked
    for i in range(len(chances) if spread > 0 else 0):
        if world.offsets[world.pool[i]] > -math.inf:
            chances[i] += spread / world.available
