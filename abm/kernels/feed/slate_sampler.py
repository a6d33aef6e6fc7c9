"""A fast path of chances.py for a whole slate: exact, and usually without scoring every item.

Proposals that pass the rejection sampler's test are independent draws from the softmax. Dropping those that
are already in the slate makes them draws without replacement. The top slot gets the item that
`sampler.choose` would give it, so that arms with and without slates stay paired.
"""

import math
from typing import Any

import numpy as np

from abm.arrays import Floats, Records
from abm.kernels.compiling import inline, routine
from abm.kernels.feed.mixture import (
    can_show,
    cold_start_chance,
    from_a_friend,
    is_above,
    latest_to_act,
    newest_followed_post,
    passed_on_post,
    promoted_item,
    reserved_item,
    show,
)
from abm.kernels.feed.sampler import below_exp, propose, query_and_bound
from abm.kernels.feed.seen import hide_seen, is_hidden
from abm.kernels.feed.utilities import (
    item_at,
    largest_bonus,
    list_candidates,
    place_above,
    platform_vectors,
    proposed_utility,
    reaches_threshold,
    with_bonuses,
)
from abm.kernels.layout import (
    BEST,
    NO_ITEM,
    NO_VISIT,
    OWN_UTILITIES,
    UNIFORM,
    Feed,
    Scratch,
    policy_of,
    row_shown,
)
from abm.kernels.numeric.affinity import quick_affinity
from abm.kernels.numeric.draws import (
    COLD_START,
    FOLLOWED,
    FRIEND,
    RACE,
    SLOTS,
    TRAFFIC,
    UNLIKE,
    WHICH_FOLLOWED,
    WHICH_FRIEND,
    WHICH_NEWCOMER,
    Word,
    branch,
    uniform,
)
from abm.kernels.numeric.elementary import exp, log
from abm.kernels.numeric.selection import highest


@inline
def open_slots(slots: Records) -> None:
    """Give the further slots of a visit their records, from that of the first."""
    first = slots[0]
    first.fell_back = False
    for position in range(1, len(slots)):
        slot = slots[position]
        slot.time = first.time
        slot.user = first.user
        slot.stream = branch(first.stream, SLOTS + position)
        slot.creator = NO_VISIT
        slot.position = position
        slot.liked = slot.fell_back = slot.skipped = False


@inline
def draw_slate(feed: Feed, slots: Records, scratch: Scratch) -> None:
    """Fill a visit's slots, from the top. As a call, passing `feed` would cost as much as a short slate."""
    user: Any = np.int64(slots[0].user)
    policy = policy_of(feed, user)
    slots[0].creator = NO_ITEM
    left = hide_seen(feed, policy, user, scratch)
    slots[0].fell_back = left == 0 and policy.slate > 0
    query, bound = query_and_bound(feed, policy, user, scratch)
    bound += largest_bonus(feed, user) if policy.has_bonus else 0.0
    if scratch.state[0].kind == OWN_UTILITIES:
        bound = max(bound, scratch.state[0].bound)
    # The rejection sampler gives up once its attempts have cost about as much as scoring the whole row would.
    most = 0
    if policy.top_k >= left and policy.beta < math.inf and not policy.by_likes:
        most = 12 + 4 * policy.slate + len(feed.pool) // 2
    attempts = accepted = used = count = placed = 0
    found = racing = False
    for position in range(min(policy.slate, left)):
        above = slots[:position]
        stream = slots[position].stream
        item = _bypassing_the_ranking(feed, policy, user, above, stream, slots[0].time, scratch)
        while item == NO_ITEM and (used < accepted or attempts < most):
            if used == accepted:
                batch = min(most - attempts, 4 if policy.slate == position + 1 else 8)
                accepted = _accept(
                    feed, policy, user, query, bound, slots[0].stream, attempts, batch, scratch
                )
                attempts += batch
                used = 0
                continue
            proposed: Any = np.int64(scratch.waiting[0, used])
            used += 1
            if not is_above(feed, above, proposed) and _unlike(
                feed, policy, user, proposed, above, stream, 8 * attempts + used
            ):
                item = proposed
        if item == NO_ITEM:
            if count == 0:
                count, found = list_candidates(feed, user, scratch)
            if found:
                for slot in range(placed, position):
                    c = place_above(feed, user, row_shown(feed, slots[slot]), slot, count, scratch)
                    if c >= 0:
                        scratch.spare[0, c] = -math.inf
                if not racing or policy.similarity_weight > 0:
                    _start_race(policy.beta, stream, count, scratch)
                placed = position
                racing = True
                winner = highest(scratch.spare[0], count)
                item = scratch.rows[winner] if scratch.spare[0, winner] > -math.inf else NO_ITEM
            else:
                slots[0].fell_back = True
                if policy.fallback == UNIFORM:
                    item = _any_item(feed, above, stream, scratch)
                elif policy.fallback == BEST and can_show(feed, scratch.rows[0], above, scratch):
                    item = scratch.rows[0]
        if item == NO_ITEM:
            return
        show(feed, slots[position], item)


@inline
def reserved_or_followed(
    feed: Feed, policy: Any, user: int, above: Records, stream: Word, now: float, scratch: Scratch
) -> int:
    """The item that a reservation or a follow puts in this slot, or NO_ITEM."""
    item = reserved_item(feed, user, above, scratch)
    if item == NO_ITEM and policy.followed_share > 0 and uniform(stream, FOLLOWED) < policy.followed_share:
        if feed.has_posts:
            return newest_followed_post(feed, user, above, scratch)
        return _followed_creator(feed, user, above, branch(stream, WHICH_FOLLOWED), now, scratch)
    return item


@inline
def _bypassing_the_ranking(
    feed: Feed, policy: Any, user: int, above: Records, stream: Word, now: float, scratch: Scratch
) -> int:
    """The item that something other than the ranking puts in this slot, or NO_ITEM."""
    item = reserved_or_followed(feed, policy, user, above, stream, now, scratch)
    if item != NO_ITEM:
        return item
    if policy.friend_share > 0 and uniform(stream, FRIEND) < policy.friend_share:
        if feed.has_posts:
            item = passed_on_post(feed, user, above, scratch)
        else:
            item = from_a_friend(feed, user, uniform(stream, WHICH_FRIEND))
        if can_show(feed, item, above, scratch):
            return item
    if policy.uniform_traffic > 0 and uniform(stream, TRAFFIC) < policy.uniform_traffic:
        return _any_item(feed, above, stream, scratch)
    if feed.owed[-1] > 0 and uniform(stream, COLD_START) < cold_start_chance(feed, policy):
        item = promoted_item(feed.pool, feed.owed, uniform(stream, WHICH_NEWCOMER))
        if can_show(feed, item, above, scratch):
            return item
    return NO_ITEM


@inline
def _followed_creator(
    feed: Feed, user: int, above: Records, stream: Word, now: float, scratch: Scratch
) -> int:
    """One of the followed creators who acted last. One who acted at this very instant needs no search."""
    follows = feed.follows[user]
    if follows[0] < 0:
        return NO_ITEM
    for attempt in range(1, 4):
        creator = follows[int(uniform(stream, attempt) * len(follows))]
        if can_show(feed, creator, above, scratch) and feed.creators[creator].posted == now:
            return int(np.int64(creator))
    newest, count = latest_to_act(feed, user, above, scratch)
    skip = int(uniform(stream, 0) * count)
    for creator in follows:
        if can_show(feed, creator, above, scratch) and feed.creators[creator].posted == newest:
            if skip == 0:
                return int(np.int64(creator))
            skip -= 1
    return NO_ITEM


@routine
def _any_item(feed: Feed, above: Records, stream: Word, scratch: Scratch) -> int:
    attempt = 0
    while True:
        item = item_at(feed, propose(stream, attempt, len(feed.pool))[0])
        if can_show(feed, item, above, scratch):
            return item
        attempt += 1


@inline
def _accept(
    feed: Feed,
    policy: Any,
    user: int,
    query: Floats,
    bound: float,
    stream: Word,
    first: int,
    count: int,
    scratch: Scratch,
) -> int:
    """Judge so many proposals, each with the chance exp(β · (utility − bound)).

    The items that pass go to `scratch.waiting[0]`. Returns their number.
    """
    taste, styles, _ = platform_vectors(feed, policy, user)
    kind = scratch.state[0].kind
    items = scratch.waiting[0]
    draws, powers = scratch.acceptance[0], scratch.acceptance[1]
    for a in range(count):
        place, draws[a] = propose(stream, first + a, len(feed.pool))
        items[a] = item = np.uint64(item_at(feed, place))
        utility = proposed_utility(feed, policy, user, query, styles, place, scratch)
        if policy.has_bonus:
            utility = with_bonuses(feed, user, item, utility)
        if not reaches_threshold(feed, policy, taste, styles, place, scratch):
            utility = -math.inf
        if kind == OWN_UTILITIES:
            utility = scratch.scores[place]
        if is_hidden(scratch, item):
            utility = -math.inf
        powers[a] = policy.beta * (utility - bound) if utility > -math.inf else -math.inf
    for a in range(count):  # in a loop of its own, which is vectorized
        powers[a] = exp(powers[a])
    accepted: Any = np.uint64(0)
    for a in range(count):
        items[accepted] = items[a]
        accepted += np.uint64(draws[a] < powers[a])
    return int(np.int64(accepted))


@inline
def _unlike(
    feed: Feed, policy: Any, user: int, item: int, above: Records, stream: Word, attempt: int
) -> bool:
    """A second test, with the chance exp(−β · λ · (1 + the largest similarity to the slots above))."""
    if policy.similarity_weight == 0 or len(above) == 0:
        return True
    styles = platform_vectors(feed, policy, user)[1]
    nearest = -1.0
    for slot in above:
        nearest = max(nearest, quick_affinity(policy.falloff, styles[item], styles[row_shown(feed, slot)]))
    power = -policy.beta * policy.similarity_weight * (1.0 + nearest)
    return below_exp(uniform(stream, UNLIKE + attempt), power)


@routine
def _start_race(beta: float, stream: Word, count: int, scratch: Scratch) -> None:
    """Give each candidate β · utility plus its own Gumbel noise, in `scratch.spare[0]`.

    In the order of those, the candidates are drawn from the softmax without replacement.
    """
    rows = scratch.rows
    values = scratch.values
    keys = scratch.spare[0]
    if beta == math.inf:
        for c in range(count):
            keys[c] = values[c]
        return
    for c in range(count):
        noise = -log(-log(1.0 - uniform(stream, RACE + rows[c])))
        keys[c] = min(beta, 1e12) * values[c] + noise if values[c] > -math.inf else -math.inf
