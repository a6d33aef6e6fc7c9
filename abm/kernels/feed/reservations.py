"""Reserving slots for creators with the users whom they suit best."""

import math
from typing import Any

import numpy as np

from abm.arrays import Floats, Ints, Records
from abm.kernels.compiling import inline, kernel
from abm.kernels.feed.mixture import newest_item_of
from abm.kernels.feed.seen import hide_seen
from abm.kernels.feed.utilities import platform_vectors
from abm.kernels.layout import NO_CREATOR, NO_ITEM, STOCK_SCORES, Feed, Ranking, Scratch, policy_of
from abm.kernels.numeric.affinity import affinity_row, quick_affinity
from abm.kernels.numeric.selection import highest
from abm.kernels.numeric.simd import LANES


@kernel
def reserve_slots(
    feed: Feed,
    hosts: Ints,
    creators: Ints,
    blocks: int,
    first: int,
    ranking: Ranking,
    scores: Floats,
    tastes: Floats,
    no_slots: Records,
    scratch: Scratch,
) -> None:
    """Give each of `creators` in turn a slot with the host in its block who scores it highest and has room.

    Both are dealt round into so many blocks, the creators from the block `first` on. A `ranking` of one's own
    has a row for each host of the one block. `scores` is room for a block, and `tastes` for its vectors, laid
    out for `affinity_row`. With posts, a creator is scored by its newest.
    """
    for number in range(min(blocks, len(creators))):
        block = hosts[(first + number) % blocks :: blocks]
        previous = NO_CREATOR
        if ranking.kind == STOCK_SCORES and len(feed.embeddings.users) == 0:
            for place, host in enumerate(block):
                for k in range(tastes.shape[1]):
                    tastes[place // LANES, k, place % LANES] = feed.tastes[host, k]
        for creator in creators[number::blocks]:
            item: Any = np.int64(feed.newest[creator] if feed.has_posts else creator)
            if item == NO_ITEM:
                continue
            if creator != previous:
                _score(feed, block, tastes, item, ranking, scores)
            previous = creator
            placed = False
            while not placed:
                best = highest(scores, len(block))
                if scores[best] == -math.inf:
                    break
                scores[best] = -math.inf
                host = block[best]
                has_seen_some = hide_seen(feed, policy_of(feed, host), host, scratch) < feed.available
                if (
                    has_seen_some
                    and newest_item_of(feed, creator, len(feed.items), no_slots, scratch) == NO_ITEM
                ):
                    continue
                placed = _take_slot(feed, host, creator)


@inline
def _score(feed: Feed, hosts: Ints, tastes: Floats, item: int, ranking: Ranking, scores: Floats) -> None:
    if ranking.kind != STOCK_SCORES:
        for place in range(len(hosts)):
            scores[place] = ranking.values[place, item]
    elif len(feed.embeddings.users) == 0:
        affinity_row(feed.policies[0].falloff, feed.styles[item], tastes, len(hosts), scores)
    else:
        for place, host in enumerate(hosts):
            policy = policy_of(feed, host)
            taste, styles, _ = platform_vectors(feed, policy, host)
            scores[place] = quick_affinity(policy.falloff, taste, styles[item])


@inline
def _take_slot(feed: Feed, host: int, creator: int) -> bool:
    """False if the host's slate is full, or has a slot for this creator already."""
    slots = feed.reserved[host]
    for slot in range(policy_of(feed, host).slate):
        if slots[slot] == creator:
            return False
        if slots[slot] == NO_CREATOR:
            slots[slot] = creator
            return True
    return False
