"""The parts of a feed that pass the ranking by: friends' likes, and the cold start of newcomers."""

import math
from typing import Any

from abm.kernels.compiling import inline, routine
from abm.kernels.layout import NO_CREATOR, World
from abm.kernels.vectors import place_in


@inline
def passed_on(world: World, tie: int) -> int:
    """What the friend at this tie last liked, if it can still be shown."""
    creator = int(world.users[world.friends[tie]].last_liked)
    return creator if creator != NO_CREATOR and world.offsets[creator] > -math.inf else NO_CREATOR


@routine
def from_a_friend(world: World, user: int, luck: float) -> int:
    first, count = world.ties[user, 0], world.ties[user, 1] - world.ties[user, 0]
    return passed_on(world, first + int(luck * count)) if count else NO_CREATOR


@inline
def cold_start_chance(world: World, rule: Any) -> float:
    """Enough to pay what is owed within one unit of time, but no more than the policy allows."""
    return float(min(rule.cold_start_share, world.owed[-1]))


@routine
def owed_newcomer(world: World, luck: float) -> int:
    """A creator drawn in proportion to what it is owed, by bisection."""
    return int(world.pool[place_in(world.owed, luck * world.owed[-1])])
