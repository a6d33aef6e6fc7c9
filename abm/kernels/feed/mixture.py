"""The parts of a feed that bypass the ranking: reserved slots, follows, friends' likes and promotions.

`above` holds the records of the slots above the one that is being filled.
"""

import math
from typing import Any

import numpy as np

from abm.arrays import Records
from abm.kernels.compiling import inline, routine
from abm.kernels.layout import NO_CREATOR, Feed
from abm.kernels.numeric.vectors import place_in


@inline
def is_above(above: Records, creator: int) -> bool:
    found = False
    for slot in range(len(above)):
        found |= above[slot].creator == creator
    return found


@inline
def can_show(feed: Feed, creator: int, above: Records) -> bool:
    return bool(creator >= 0 and feed.offsets[creator] > -math.inf and not is_above(above, creator))


@inline
def reserved_creator(feed: Feed, user: int, above: Records) -> int:
    """The first creator for whom this user's slate has a slot reserved, and who has not had it."""
    if len(feed.reserved) and feed.reserved_at[user] == feed.users[user].exposure:
        for slot in range(feed.reserved.shape[1]):
            creator = feed.reserved[user, slot]
            if creator < 0 or can_show(feed, creator, above):
                return int(np.int64(creator))
    return NO_CREATOR


@inline
def newest_posts(feed: Feed, user: int, above: Records) -> tuple[float, int]:
    """When the latest post by a followed creator who can be shown was made, and how many posted then."""
    newest = -math.inf
    count = 0
    for creator in feed.follows[user]:
        if can_show(feed, creator, above):
            posted = feed.creators[creator].posted
            count = 1 if posted > newest else count + (posted == newest)
            newest = max(newest, posted)
    return newest, count


@inline
def last_like_of_friend(feed: Feed, tie: int) -> int:
    """What the friend at this tie last liked, if it can still be shown."""
    creator = int(feed.users[feed.friends[tie]].last_liked)
    return creator if creator != NO_CREATOR and feed.offsets[creator] > -math.inf else NO_CREATOR


@routine
def from_a_friend(feed: Feed, user: int, draw: float) -> int:
    first = feed.ties[user, 0]
    count = feed.ties[user, 1] - feed.ties[user, 0]
    return last_like_of_friend(feed, first + int(draw * count)) if count else NO_CREATOR


@inline
def cold_start_chance(feed: Feed, policy: Any) -> float:
    """Enough to pay what is owed within one unit of time, but no more than the policy allows."""
    return float(min(policy.cold_start_share, feed.owed[-1]))


@routine
def promoted_creator(feed: Feed, draw: float) -> int:
    """A creator drawn in proportion to what it is owed, by bisection."""
    return int(feed.pool[place_in(feed.owed, draw * feed.owed[-1])])
