"""The parts of a feed that bypass the ranking: reserved slots, follows, friends and promotions.

`above` holds the records of the slots above the one that is being filled.
"""

import math
from typing import Any

import numpy as np

from abm.arrays import Floats, Ints, Records
from abm.kernels.compiling import inline, routine
from abm.kernels.feed.seen import is_hidden
from abm.kernels.layout import NO_CREATOR, NO_ITEM, Feed, Scratch
from abm.kernels.numeric.vectors import place_in


@inline
def is_above(feed: Feed, above: Records, item: int) -> bool:
    found = False
    for slot in range(len(above)):
        found |= above[slot].item == item + feed.shift
    return found


@inline
def can_show(feed: Feed, item: int, above: Records, scratch: Scratch) -> bool:
    return bool(
        item >= 0
        and feed.offsets[item] > -math.inf
        and not is_hidden(scratch, item)
        and not is_above(feed, above, item)
    )


@inline
def show(feed: Feed, slot: Any, item: int) -> None:
    """Put an item in a slot, or NO_ITEM."""
    slot.item = item + feed.shift
    slot.creator = feed.items[item].author if feed.has_posts and item >= 0 else item


@inline
def newest_item_of(feed: Feed, creator: Any, before: int, above: Records, scratch: Scratch) -> int:
    """The creator's newest item that can be shown, among the rows under `before`, or else NO_ITEM."""
    item: Any = np.int64(feed.newest[creator] if feed.has_posts else creator)
    while 0 <= item < before:
        if can_show(feed, item, above, scratch):
            return int(item)
        item = np.int64(feed.items[item].older if feed.has_posts else NO_ITEM)
    return NO_ITEM


@inline
def reserved_item(feed: Feed, user: int, above: Records, scratch: Scratch) -> int:
    """An item of the first creator for whom this user's slate has a slot reserved, and who has not had it."""
    if len(feed.reserved) and feed.reserved_at[user] == feed.users[user].exposure:
        for creator in feed.reserved[user]:
            if creator == NO_CREATOR:
                break
            had_it = False
            for slot in above:
                had_it |= slot.creator == creator
            item = NO_ITEM if had_it else newest_item_of(feed, creator, len(feed.items), above, scratch)
            if item != NO_ITEM:
                return item
    return NO_ITEM


@inline
def latest_to_act(feed: Feed, user: int, above: Records, scratch: Scratch) -> tuple[float, int]:
    """Without posts: when a followed creator who can be shown last acted, and how many did then."""
    newest = -math.inf
    count = 0
    for creator in feed.follows[user]:
        if can_show(feed, creator, above, scratch):
            posted = feed.creators[creator].posted
            count = 1 if posted > newest else count + (posted == newest)
            newest = max(newest, posted)
    return newest, count


@inline
def newest_followed_post(feed: Feed, user: int, above: Records, scratch: Scratch) -> int:
    newest = len(feed.items)
    for creator in feed.follows[user]:
        if creator != NO_CREATOR:
            post = newest_item_of(feed, creator, newest, above, scratch)
            newest = newest if post == NO_ITEM else post
    return newest if newest < len(feed.items) else NO_ITEM


@inline
def passed_on_post(feed: Feed, user: int, above: Records, scratch: Scratch) -> int:
    """The first post in the user's inbox that can be shown, or NO_ITEM."""
    if user + 1 < len(feed.inbox_starts):
        for mark in feed.inbox[feed.inbox_starts[user] : feed.inbox_starts[user + 1]]:
            post = int(np.int64(mark) - feed.shift)
            if post < len(feed.items) and can_show(feed, post, above, scratch):
                return post
    return NO_ITEM


@inline
def last_like_of_friend(feed: Feed, tie: int) -> int:
    """Without posts: what the friend at this tie last liked, if it can still be shown."""
    creator = int(feed.users[feed.friends[tie]].last_liked)
    return creator if creator != NO_CREATOR and feed.offsets[creator] > -math.inf else NO_CREATOR


@inline
def from_a_friend(feed: Feed, user: int, draw: float) -> int:
    first = feed.ties[user, 0]
    count = feed.ties[user, 1] - feed.ties[user, 0]
    return last_like_of_friend(feed, first + int(draw * count)) if count else NO_CREATOR


@inline
def cold_start_chance(feed: Feed, policy: Any) -> float:
    """Enough to pay what is owed within one unit of time, but no more than the policy allows."""
    return float(min(policy.cold_start_share, feed.owed[-1]))


@routine
def promoted_item(pool: Ints, owed: Floats, draw: float) -> int:
    """An item drawn in proportion to what it is owed, by bisection."""
    return int(pool[place_in(owed, draw * owed[-1])])
