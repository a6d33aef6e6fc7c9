"""The policy: the chance p_i that a slot of a user's slate shows item i, given the slots above it.

This is its one statement. The measures, the inspector and the impression log read it, and the samplers are
its fast paths. No item appears twice in a slate. A slot that is reserved shows its item. For any other,

    p_i = L_i + (1 − ΣL) · [F_i + (1 − ΣF) · [τ/n + (1 − τ) · (O_i + (1 − ΣO) · r_i)]]

L is the newest posts of followed creators, F what comes from friends, τ the uniform traffic over the n items
that can be shown, O the promotions, and r the ranking: a softmax over the candidates, or else the fallback.
With the chance 1 − Σp the slot stays empty, and the slate ends there.
"""

import math
from typing import Any

import numpy as np

from abm.arrays import Bools, Floats, Ints, Records
from abm.kernels.compiling import inline, kernel, routine
from abm.kernels.feed.mixture import (
    can_show,
    cold_start_chance,
    last_like_of_friend,
    latest_to_act,
    newest_followed_post,
    passed_on_post,
    reserved_item,
)
from abm.kernels.feed.screening import reset
from abm.kernels.feed.seen import hide_seen, is_hidden
from abm.kernels.feed.utilities import list_candidates, place_above, place_of, use_ranking
from abm.kernels.layout import BEST, NO_ITEM, NO_VISIT, UNIFORM, Feed, Ranking, Scratch, policy_of, row_shown
from abm.kernels.numeric.elementary import exp
from abm.kernels.numeric.selection import highest
from abm.kernels.numeric.vectors import quick_sum


@kernel
def fill_probabilities(
    feed: Feed, visits: Records, ranking: Ranking, scratch: Scratch, chances: Floats, propensities: Floats
) -> None:
    """`add_probabilities` for each visit. `chances` is (visits, pool), or one row if nobody reads it."""
    reset(scratch)
    for row in range(len(visits) // feed.width):
        first = row * feed.width
        if visits[first].creator != NO_VISIT:
            use_ranking(feed, ranking, row, scratch)
            slots = visits[first : first + feed.width]
            own = chances[row % len(chances)]
            add_probabilities(feed, slots, scratch, own, propensities[first:])


@routine
def add_probabilities(
    feed: Feed, slots: Records, scratch: Scratch, chances: Floats, propensities: Floats
) -> None:
    """Add the p of each slot of this slate to `chances`, by place. A slot's propensity is its item's p."""
    user: Any = np.int64(slots[0].user)
    policy = policy_of(feed, user)
    chances = chances[: len(feed.pool)]
    left = hide_seen(feed, policy, user, scratch)
    if left == 0:
        return
    count, found = list_candidates(feed, user, scratch)
    for slot in range(min(policy.slate, left)):
        above = slots[:slot]
        item = row_shown(feed, slots[slot]) if slots[slot].creator >= 0 else NO_ITEM
        place = place_of(feed, max(0, item))
        earlier = chances[place]
        chances[place] = 0.0
        reserved = reserved_item(feed, user, above, scratch)
        if reserved != NO_ITEM:
            chances[place_of(feed, reserved)] += 1.0
        else:
            _add_slot(feed, policy, user, above, count if found else 0, scratch, chances)
        propensities[slot] = chances[place]
        chances[place] += earlier
        if item < 0:
            return
        if found and slot + 1 < policy.slate:
            place_above(feed, user, item, slot, count, scratch)


@inline
def _add_slot(
    feed: Feed, policy: Any, user: int, above: Records, count: int, scratch: Scratch, chances: Floats
) -> None:
    """`count` is the number of candidates in `scratch`."""
    rest = 1.0 - _add_followed(feed, policy, user, above, scratch, chances)
    rest *= 1.0 - _add_from_friends(feed, policy, user, above, rest, scratch, chances)
    uniform = rest * policy.uniform_traffic
    ranked = rest * (1.0 - policy.uniform_traffic)
    ranked -= _add_promotions(feed, ranked * cold_start_chance(feed, policy), above, scratch, chances)
    if count:
        _add_softmax(feed, policy.beta, count, ranked, scratch, chances)
    elif policy.fallback == UNIFORM:
        uniform += ranked
    elif policy.fallback == BEST and can_show(feed, scratch.rows[0], above, scratch):
        chances[place_of(feed, scratch.rows[0])] += ranked
    if uniform > 0:
        left = feed.available - scratch.state[0].hidden - len(above)
        for i in range(len(chances)):
            if can_show(feed, feed.pool[i], above, scratch):
                chances[i] += uniform / left


@inline
def _add_followed(
    feed: Feed, policy: Any, user: int, above: Records, scratch: Scratch, chances: Floats
) -> float:
    """L: `followed_share`, for the newest followed post, or among the creators who acted last. Returns ΣL."""
    if policy.followed_share == 0:
        return 0.0
    if feed.has_posts:
        post = newest_followed_post(feed, user, above, scratch)
        if post == NO_ITEM:
            return 0.0
        chances[post] += policy.followed_share
        return float(policy.followed_share)
    newest, count = latest_to_act(feed, user, above, scratch)
    for creator in feed.follows[user]:
        if can_show(feed, creator, above, scratch) and feed.creators[creator].posted == newest:
            chances[place_of(feed, creator)] += policy.followed_share / count
    return float(policy.followed_share if count else 0.0)


@inline
def _add_from_friends(
    feed: Feed, policy: Any, user: int, above: Records, share: float, scratch: Scratch, chances: Floats
) -> float:
    """Add `share` times F, and return ΣF.

    F is φ for the first post that was passed on or, without posts, φ · (friends whose last like is i) /
    friends.
    """
    if policy.friend_share == 0:
        return 0.0
    if feed.has_posts:
        post = passed_on_post(feed, user, above, scratch)
        if post == NO_ITEM:
            return 0.0
        chances[post] += share * policy.friend_share
        return float(policy.friend_share)
    first = feed.ties[user, 0]
    last = feed.ties[user, 1]
    found = 0
    for tie in range(first, last):
        creator = last_like_of_friend(feed, tie)
        if can_show(feed, creator, above, scratch):
            chances[place_of(feed, creator)] += share * policy.friend_share / (last - first)
            found += 1
    return float(policy.friend_share * found / max(1, last - first))


@inline
def _add_promotions(feed: Feed, share: float, above: Records, scratch: Scratch, chances: Floats) -> float:
    """Spread `share` over the items in proportion to what they are owed. Returns how much was taken."""
    taken = share
    if feed.owed[-1] == 0:
        return taken
    for i in range(len(chances)):
        own = share * (feed.owed[i] - (feed.owed[i - 1] if i else 0.0)) / feed.owed[-1]
        if own > 0 and not can_show(feed, feed.pool[i], above, scratch):
            taken -= own
        else:
            chances[i] += own
    return taken


@inline
def _add_softmax(
    feed: Feed, beta: float, count: int, share: float, scratch: Scratch, chances: Floats
) -> None:
    """Spread `share` over the candidates that are left, in proportion to exp(β · utility)."""
    rows = scratch.rows
    values = scratch.values
    weights = scratch.spare[0]
    best = highest(values, count)
    most = values[best]
    if most == -math.inf:
        return
    if beta == math.inf:
        chances[place_of(feed, rows[best])] += share
        return
    for c in range(count):
        weights[c] = exp(beta * (values[c] - most)) if values[c] > -math.inf else 0.0
    scale = share / quick_sum(weights[:count])
    if count == len(chances):
        for c in range(count):
            chances[c] += weights[c] * scale
    else:
        for c in range(count):
            chances[place_of(feed, rows[c])] += weights[c] * scale


@kernel
def fill_showable(feed: Feed, users: Ints, scratch: Scratch, showable: Bools) -> None:
    """(users, items): whether each user may be shown each item."""
    for line, user in enumerate(users):
        hide_seen(feed, policy_of(feed, user), user, scratch)
        for item in range(showable.shape[1]):
            showable[line, item] = feed.offsets[item] > -math.inf and not is_hidden(scratch, item)
