"""A fast path of the plain softmax: the rejection sampler's first proposals, for many visits at once.

A visit that it decides gets the item that `sampler.choose` would give it. With no branch on a random
draw, the processor can work on many visits side by side.
"""

import math
from typing import Any

import numpy as np

from abm.arrays import Records
from abm.kernels.compiling import inline, routine
from abm.kernels.feed.sampler import propose
from abm.kernels.layout import ORACLE, UNDECIDED, Feed, Scratch
from abm.kernels.numeric.affinity import quick_affinity
from abm.kernels.numeric.elementary import exp

_ATTEMPTS = 8


@inline
def plain_softmax(feed: Feed) -> bool:
    """Whether all users have one feed, and it is a softmax over everybody and nothing else."""
    policy = feed.policies[0]
    return bool(
        len(feed.policies) == 1
        and 0 < feed.available <= policy["top_k"]
        and policy["beta"] < math.inf
        and policy["threshold"] == -math.inf
        and policy["diversity"] == policy["uniform_traffic"] == policy["friend_share"] == feed.owed[-1] == 0
    )


@routine
def sample_batch(feed: Feed, visits: Records, scratch: Scratch) -> None:
    """Give an item to most of those UNDECIDED among at most BATCH `visits`."""
    source = feed.policies[0].source
    beta = feed.policies[0].beta
    falloff = feed.policies[0].falloff
    bound = 1.0 + feed.largest_offset
    tastes = feed.tastes if source == ORACLE else feed.embeddings.users[source]
    styles = feed.styles if source == ORACLE else feed.embeddings.items[source]
    places = scratch.waiting[0]
    proposed = scratch.waiting[1]
    streams = scratch.waiting[2]
    draws, chances = scratch.acceptance[0], scratch.acceptance[1]
    waiting: Any = 0
    for place in range(len(visits)):
        places[waiting], streams[waiting] = place, visits[place].stream
        waiting += visits[place].creator == UNDECIDED
    for attempt in range(_ATTEMPTS):
        for w in range(waiting):
            proposed[w], draws[w] = propose(streams[w], attempt, len(feed.pool))
        if len(feed.pool) < len(feed.styles):
            for w in range(waiting):
                proposed[w] = feed.pool[proposed[w]]
        for w in range(waiting):
            user = np.uint64(visits[places[w]].user)
            item = proposed[w]
            chances[w] = quick_affinity(falloff, tastes[user], styles[item]) + feed.offsets[item]
        for w in range(waiting):
            chances[w] = exp(beta * (chances[w] - bound))
        left: Any = np.uint64(0)
        for w in range(waiting):
            rejected = draws[w] >= chances[w]
            visit = visits[places[w]]
            visit.creator = visit.item = UNDECIDED if rejected else np.int64(proposed[w])
            places[left], streams[left] = places[w], streams[w]
            left += np.uint64(rejected)
        waiting = np.int64(left)
