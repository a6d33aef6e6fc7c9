"""A fast path of chances.py for a whole slate: exact, and usually without scoring every creator.

Proposals that pass the rejection sampler's test are independent draws from the softmax. Dropping those that
are already in the slate makes them draws without replacement. The top slot gets the creator whom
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
    newest_posts,
    promoted_creator,
    reserved_creator,
)
from abm.kernels.feed.sampler import below_exp, propose, query_and_bound
from abm.kernels.feed.utilities import (
    creator_at,
    list_candidates,
    place_above,
    platform_vectors,
    proposed_utility,
    reaches_threshold,
    with_bonuses,
)
from abm.kernels.layout import (
    BEST,
    NO_CREATOR,
    NO_VISIT,
    OWN_UTILITIES,
    UNIFORM,
    Feed,
    Scratch,
    policy_of,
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
    slots[0].creator = NO_CREATOR
    slots[0].fell_back = feed.available == 0 and policy.slate > 0
    query, bound = query_and_bound(feed, policy, user, scratch)
    bound += policy.largest_bonus
    if scratch.state[0].kind == OWN_UTILITIES:
        bound = max(bound, scratch.state[0].bound)
    # The rejection sampler gives up once its attempts have cost about as much as scoring the whole row would.
    most = 0
    if policy.top_k >= feed.available and policy.beta < math.inf:
        most = 12 + 4 * policy.slate + len(feed.pool) // 2
    attempts = accepted = used = count = placed = 0
    found = racing = False
    for position in range(min(policy.slate, feed.available)):
        above = slots[:position]
        stream = slots[position].stream
        creator = _bypassing_the_ranking(feed, policy, user, above, stream, slots[0].time)
        while creator == NO_CREATOR and (used < accepted or attempts < most):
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
            if not is_above(above, proposed) and _unlike(
                feed, policy, user, proposed, above, stream, 8 * attempts + used
            ):
                creator = proposed
        if creator == NO_CREATOR:
            if count == 0:
                count, found = list_candidates(feed, user, scratch)
            if found:
                for slot in range(placed, position):
                    c = place_above(feed, user, int(np.int64(slots[slot].creator)), slot, count, scratch)
                    if c >= 0:
                        scratch.spare[0, c] = -math.inf
                if not racing or policy.similarity_weight > 0:
                    _start_race(policy.beta, stream, count, scratch)
                placed = position
                racing = True
                winner = highest(scratch.spare[0], count)
                creator = scratch.rows[winner] if scratch.spare[0, winner] > -math.inf else NO_CREATOR
            else:
                slots[0].fell_back = True
                if policy.fallback == UNIFORM:
                    creator = _any_creator(feed, above, stream)
                elif policy.fallback == BEST and can_show(feed, scratch.rows[0], above):
                    creator = scratch.rows[0]
        if creator == NO_CREATOR:
            return
        slots[position].creator = creator


@inline
def reserved_or_followed(feed: Feed, policy: Any, user: int, above: Records, stream: Word, now: float) -> int:
    """The creator whom a reservation or a follow puts in this slot, or NO_CREATOR."""
    creator = reserved_creator(feed, user, above)
    if (
        creator == NO_CREATOR
        and policy.followed_share > 0
        and uniform(stream, FOLLOWED) < policy.followed_share
    ):
        creator = _newest_post(feed, user, above, branch(stream, WHICH_FOLLOWED), now)
    return creator


@inline
def _bypassing_the_ranking(
    feed: Feed, policy: Any, user: int, above: Records, stream: Word, now: float
) -> int:
    """The creator whom something other than the ranking puts in this slot, or NO_CREATOR."""
    creator = reserved_or_followed(feed, policy, user, above, stream, now)
    if creator != NO_CREATOR:
        return creator
    if policy.friend_share > 0 and uniform(stream, FRIEND) < policy.friend_share:
        creator = from_a_friend(feed, user, uniform(stream, WHICH_FRIEND))
        if can_show(feed, creator, above):
            return creator
    if policy.uniform_traffic > 0 and uniform(stream, TRAFFIC) < policy.uniform_traffic:
        return _any_creator(feed, above, stream)
    if feed.owed[-1] > 0 and uniform(stream, COLD_START) < cold_start_chance(feed, policy):
        creator = promoted_creator(feed, uniform(stream, WHICH_NEWCOMER))
        if not is_above(above, creator):
            return creator
    return NO_CREATOR


@inline
def _newest_post(feed: Feed, user: int, above: Records, stream: Word, now: float) -> int:
    """One of the followed creators who posted last. A post of this very instant needs no search."""
    follows = feed.follows[user]
    if follows[0] < 0:
        return NO_CREATOR
    for attempt in range(1, 4):
        creator = follows[int(uniform(stream, attempt) * len(follows))]
        if can_show(feed, creator, above) and feed.creators[creator].posted == now:
            return int(np.int64(creator))
    newest, count = newest_posts(feed, user, above)
    skip = int(uniform(stream, 0) * count)
    for creator in follows:
        if can_show(feed, creator, above) and feed.creators[creator].posted == newest:
            if skip == 0:
                return int(np.int64(creator))
            skip -= 1
    return NO_CREATOR


@routine
def _any_creator(feed: Feed, above: Records, stream: Word) -> int:
    attempt = 0
    while True:
        creator = creator_at(feed, propose(stream, attempt, len(feed.pool))[0])
        if can_show(feed, creator, above):
            return creator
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

    The creators who pass go to `scratch.waiting[0]`. Returns their number.
    """
    taste, styles, _ = platform_vectors(feed, policy, user)
    kind = scratch.state[0].kind
    creators = scratch.waiting[0]
    draws, powers = scratch.acceptance[0], scratch.acceptance[1]
    for a in range(count):
        place, draws[a] = propose(stream, first + a, len(feed.pool))
        creators[a] = creator = np.uint64(creator_at(feed, place))
        utility = proposed_utility(feed, policy, user, query, styles, place, scratch)
        if policy.has_bonus:
            utility = with_bonuses(feed, user, creator, utility)
        if not reaches_threshold(feed, policy, taste, styles, place, scratch):
            utility = -math.inf
        if kind == OWN_UTILITIES:
            utility = scratch.scores[place]
        powers[a] = policy.beta * (utility - bound) if utility > -math.inf else -math.inf
    for a in range(count):  # in a loop of its own, which is vectorized
        powers[a] = exp(powers[a])
    accepted: Any = np.uint64(0)
    for a in range(count):
        creators[accepted] = creators[a]
        accepted += np.uint64(draws[a] < powers[a])
    return int(np.int64(accepted))


@inline
def _unlike(
    feed: Feed, policy: Any, user: int, creator: int, above: Records, stream: Word, attempt: int
) -> bool:
    """A second test, with the chance exp(−β · λ · (1 + the largest similarity to the slots above))."""
    if policy.similarity_weight == 0 or len(above) == 0:
        return True
    styles = platform_vectors(feed, policy, user)[1]
    nearest = -1.0
    for slot in above:
        nearest = max(nearest, quick_affinity(policy.falloff, styles[creator], styles[slot.creator]))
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
