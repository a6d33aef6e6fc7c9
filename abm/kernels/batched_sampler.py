"""The sampler's first proposals, judged for a crowd of visits at once.

It is only a short cut: a visit that it settles gets the creator whom `choose` would give it. With no branch
on anybody's luck, the processor can work on many visits side by side.
"""

import math
from typing import Any

import numpy as np

from abm.arrays import Records
from abm.kernels.compiling import inline, routine
from abm.kernels.elementary import exp
from abm.kernels.layout import NO_VISIT, ORACLE, UNSETTLED, Scratch, World
from abm.kernels.sampler import propose
from abm.kernels.vectors import quick_dot

_ATTEMPTS = 8


@inline
def plain_softmax(world: World) -> bool:
    """Whether all users have one feed, and it is a softmax over everybody and nothing else."""
    rule = world.user_rules[0]
    return bool(
        len(world.user_rules) == 1
        and 0 < world.available <= rule["top_k"]
        and rule["beta"] < math.inf
        and rule["threshold"] == -math.inf
        and rule["diversity"] == rule["uniform_traffic"] == rule["friend_share"] == world.owed[-1] == 0
    )


@routine
def settle(world: World, visits: Records, scratch: Scratch) -> None:
    """Give a creator to most of `visits`, which number at most CROWD, and leave the rest UNSETTLED."""
    source, beta, bound = world.user_rules[0].source, world.user_rules[0].beta, 1.0 + world.largest_offset
    tastes = world.tastes if source == ORACLE else world.views.users[source]
    styles = world.styles if source == ORACLE else world.views.creators[source]
    places, proposed, streams = scratch.crowd[0], scratch.crowd[1], scratch.crowd[2]
    lucks, chances = scratch.crowd_odds[0], scratch.crowd_odds[1]
    waiting: Any = 0
    for place in range(len(visits)):
        places[waiting], streams[waiting] = place, visits[place].stream
        waiting += visits[place].creator != NO_VISIT
    for attempt in range(_ATTEMPTS):
        for w in range(waiting):
            proposed[w], lucks[w] = propose(streams[w], attempt, len(world.pool))
        for w in range(waiting if len(world.pool) < len(world.styles) else 0):
            proposed[w] = world.pool[proposed[w]]
        for w in range(waiting):
            user, creator = np.uint64(visits[places[w]].user), proposed[w]
            chances[w] = quick_dot(tastes[user], styles[creator]) + world.offsets[creator]
        for w in range(waiting):
            chances[w] = exp(beta * (chances[w] - bound))
        left: Any = np.uint64(0)
        for w in range(waiting):
            rejected = lucks[w] >= chances[w]
            visits[places[w]].creator = UNSETTLED if rejected else np.int64(proposed[w])
            places[left], streams[left] = places[w], streams[w]
            left += np.uint64(rejected)
        waiting = np.int64(left)
