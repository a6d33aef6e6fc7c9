"""The parts of a feed that bypass the ranking: friends' likes, and promoted creators."""

import math
from typing import Any

from abm.kernels.compiling import inline, routine
from abm.kernels.layout import NO_CREATOR, Feed
from abm.kernels.vectors import place_in


@inline
def last_like_of_friend(feed: Feed, tie: int) -> int:
    """What the friend at this tie last liked, if it can still be shown."""
    creator = int(feed.users[feed.friends[tie]].last_liked)
    return creator if creator != NO_CREATOR and feed.offsets[creator] > -math.inf else NO_CREATOR


@routine
def from_a_friend(feed: Feed, user: int, draw: float) -> int:
    first, count = feed.ties[user, 0], feed.ties[user, 1] - feed.ties[user, 0]
    return last_like_of_friend(feed, first + int(draw * count)) if count else NO_CREATOR


@inline
def cold_start_chance(feed: Feed, rule: Any) -> float:
    """Enough to pay what is owed within one unit of time, but no more than the policy allows."""
    return float(min(rule.cold_start_share, feed.owed[-1]))


@routine
def promoted_creator(feed: Feed, draw: float) -> int:
    """A creator drawn in proportion to what it is owed, by bisection."""
    return int(feed.pool[place_in(feed.owed, draw * feed.owed[-1])])
