"""A fast path of chances.py for a whole slate: exact, and usually without scoring every item.

Proposals that pass the rejection sampler's test are independent draws from the softmax. Dropping those that
are already in the slate makes them draws without replacement. They are uniform or, where that would
cost more, come from a table of weights. Until then the top slot gets the item that `sampler.choose` would
give it, so that arms with and without slates stay paired.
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
from abm.kernels.feed.screening import MANY_ITEMS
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
from abm.kernels.feed.weight_table import (
    list_rough_utilities,
    may_need_a_table,
    propose_by_weight,
    table_is_cheaper,
    tabulate,
)
from abm.kernels.layout import (
    BEST,
    NO_ITEM,
    NO_VISIT,
    OWN_UTILITIES,
    STOCK_SCORES,
    UNIFORM,
    Feed,
    Scratch,
    policy_of,
    row_shown,
)
from abm.kernels.numeric.affinity import affinity_row, quick_affinity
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
from abm.kernels.numeric.selection import highest, highest_of
from abm.kernels.numeric.simd import LANES, repeated, store
from abm.kernels.numeric.vectors import quick_sum

_AT_ONCE = 8
_FEW_ABOVE = 10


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
    may_tabulate = scratch.state[0].kind == STOCK_SCORES and may_need_a_table(
        policy, len(feed.pool), feed.has_posts
    )
    # The rejection sampler gives up once its attempts have cost about as much as scoring the whole row would.
    patience = 12 + 4 * policy.slate + len(feed.pool) // 2
    can_reject = policy.top_k >= left and policy.beta < math.inf and not policy.by_likes
    most = patience if can_reject or may_tabulate else 0
    attempts = accepted = used = count = placed = 0
    chances = 0.0
    table_slot, table_attempts = -1, 0  # when the table was last made
    found = racing = False
    length = min(policy.slate, left)
    for position in range(length):
        above = slots[:position]
        stream = slots[position].stream
        if policy.similarity_weight > 0 and position:
            if length > _FEW_ABOVE:
                _add_to_the_slate(feed, policy, user, above, scratch)
            if attempts < most and len(feed.pool) >= MANY_ITEMS:  # each slot would score the row again
                most = attempts + patience
        item = _bypassing_the_ranking(feed, policy, user, above, stream, slots[0].time, scratch)
        while item == NO_ITEM and (used < accepted or attempts < most):
            if used == accepted:
                if table_slot >= 0:  # the items above may hold most of its weight
                    gained = position - table_slot
                    wants_table = gained > 0 and attempts - table_attempts > 2 * gained
                else:
                    wants_table = may_tabulate and (
                        not can_reject or table_is_cheaper(feed, length - position, attempts, chances)
                    )
                if wants_table:
                    if table_slot < 0:
                        list_rough_utilities(feed, policy, user, left, scratch)
                    bound = tabulate(feed, policy, above, scratch)
                    table_slot, table_attempts = position, attempts
                    if bound == -math.inf:
                        most = 0
                        break
                batch = min(most - attempts, 4 if policy.slate == position + 1 else _AT_ONCE)
                if table_slot >= 0:
                    batch = min(length - position + 2, 2 * _AT_ONCE)
                    propose_by_weight(feed, slots[0].stream, attempts, batch, scratch)
                else:
                    _propose_evenly(feed, slots[0].stream, attempts, batch, scratch)
                accepted = _accept(feed, policy, user, query, bound, batch, scratch)
                if may_tabulate:
                    chances += quick_sum(scratch.acceptance[1, :batch])
                attempts += batch
                used = 0
                continue
            proposed: Any = np.int64(scratch.waiting[0, used])
            used += 1
            is_unlike = _unlike(feed, policy, user, proposed, above, stream, 8 * attempts + used, scratch)
            if is_unlike and not is_above(feed, above, proposed):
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
def _propose_evenly(feed: Feed, stream: Word, first: int, count: int, scratch: Scratch) -> None:
    """As `propose_by_weight`, where every weight is 1."""
    for a in range(count):
        scratch.waiting[1, a], scratch.acceptance[0, a] = propose(stream, first + a, len(feed.pool))


@inline
def _accept(
    feed: Feed, policy: Any, user: int, query: Floats, bound: float, count: int, scratch: Scratch
) -> int:
    """Judge so many proposals by their true weights, exp(β · (utility − bound)).

    Those go to `scratch.acceptance[1]`, and the items that pass to `scratch.waiting[0]`. Returns how many do.
    """
    taste, styles, _ = platform_vectors(feed, policy, user)
    kind = scratch.state[0].kind
    items = scratch.waiting[0]
    draws, powers = scratch.acceptance[0], scratch.acceptance[1]
    for a in range(count):
        place: Any = np.int64(scratch.waiting[1, a])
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
    for first in range(0, count, _AT_ONCE):
        some = powers[first : first + _AT_ONCE]
        for a in range(_AT_ONCE):  # a loop of fixed length, which is vectorized
            some[a] = exp(some[a])
    accepted: Any = np.uint64(0)
    for a in range(count):
        items[accepted] = items[a]
        accepted += np.uint64(draws[a] < powers[a])
    return int(np.int64(accepted))


@routine
def _add_to_the_slate(feed: Feed, policy: Any, user: int, above: Records, scratch: Scratch) -> None:
    """Keep the vector of the last of `above`. It also fills the rest of a block that it opens."""
    block, lane = divmod(len(above) - 1, LANES)
    style = platform_vectors(feed, policy, user)[1][row_shown(feed, above[-1])]
    for k in range(len(style)):
        first = (block * len(style) + k) * LANES
        if lane:
            scratch.slate_blocks[first + lane] = style[k]
        else:
            store(scratch.slate_blocks, first, repeated(style[k]))


@inline
def _unlike(
    feed: Feed,
    policy: Any,
    user: int,
    item: int,
    above: Records,
    stream: Word,
    attempt: int,
    scratch: Scratch,
) -> bool:
    """A second test, with the chance exp(−β · λ · (1 + the largest similarity to the slots above))."""
    if policy.similarity_weight == 0 or len(above) == 0:
        return True
    styles = platform_vectors(feed, policy, user)[1]
    draw = uniform(stream, UNLIKE + attempt)
    slope = -policy.beta * policy.similarity_weight
    is_long = len(above) > _FEW_ABOVE
    nearest = -1.0
    for slot in above[:1] if is_long else above:
        nearest = max(nearest, quick_affinity(policy.falloff, styles[item], styles[row_shown(feed, slot)]))
    passes = below_exp(draw, slope * (1.0 + nearest))
    if not (is_long and passes):  # most proposals fail on the top slot alone
        return passes
    whole = (len(above) + LANES - 1) // LANES * LANES
    similarities = scratch.acceptance[0, :whole]  # the last batch has been judged
    affinity_row(policy.falloff, styles[item], scratch.slate_blocks, whole, similarities)
    return below_exp(draw, slope * (1.0 + max(nearest, highest_of(similarities))))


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
