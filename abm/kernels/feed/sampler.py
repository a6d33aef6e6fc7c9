"""A fast path of chances.py for a slate of one: an exact draw, usually without scoring every item."""

import math
from typing import Any

from abm.arrays import Floats
from abm.kernels.compiling import inline, routine
from abm.kernels.feed.mixture import cold_start_chance, from_a_friend, promoted_item
from abm.kernels.feed.utilities import (
    item_at,
    list_candidates,
    platform_vectors,
    proposed_utility,
    reaches_threshold,
    shift_query,
)
from abm.kernels.layout import BEST, NO_ITEM, OWN_SCORES, UNIFORM, Feed, Scratch, policy_of
from abm.kernels.numeric.draws import (
    COLD_START,
    FRIEND,
    PROPOSALS,
    RACE,
    TRAFFIC,
    WHICH_FRIEND,
    WHICH_NEWCOMER,
    Word,
    uniform,
)
from abm.kernels.numeric.elementary import exp, log
from abm.kernels.numeric.selection import highest
from abm.kernels.numeric.vectors import distance, dot

_AT_ONCE = 4
"""Proposals scored before any is judged, so that the processor can work on them side by side."""


@inline
def choose(feed: Feed, user: int, stream: Word, scratch: Scratch) -> tuple[int, bool]:
    """The item shown on this visit, or NO_ITEM, and whether the fallback decided."""
    policy = policy_of(feed, user)
    if feed.available == 0:
        return NO_ITEM, True
    if policy.friend_share > 0 and uniform(stream, FRIEND) < policy.friend_share:
        item = from_a_friend(feed, user, uniform(stream, WHICH_FRIEND))
        if item != NO_ITEM:
            return item, False
    if policy.uniform_traffic > 0 and uniform(stream, TRAFFIC) < policy.uniform_traffic:
        return _any_item(feed, stream), False
    if feed.owed[-1] > 0 and uniform(stream, COLD_START) < cold_start_chance(feed, policy):
        return promoted_item(feed.pool, feed.owed, uniform(stream, WHICH_NEWCOMER)), False
    if policy.top_k >= feed.available and policy.beta < math.inf:
        item = _by_rejection(feed, policy, user, stream, scratch)
        if item != NO_ITEM:
            return item, False
    count, found = list_candidates(feed, user, scratch)
    if found:
        return _by_race(policy.beta, stream, count, scratch), False
    if policy.fallback == UNIFORM:
        return _any_item(feed, stream), True
    return (scratch.rows[0] if policy.fallback == BEST else NO_ITEM), True


@inline
def propose(stream: Word, attempt: int, items: int) -> tuple[int, float]:
    """A uniform place in the pool, and from the draw's remaining bits a uniform number to judge it by."""
    position = uniform(stream, PROPOSALS + attempt) * items
    return int(position), position - int(position)


@inline
def _any_item(feed: Feed, stream: Word) -> int:
    attempt = 0
    while True:
        item = item_at(feed, propose(stream, attempt, len(feed.pool))[0])
        if feed.offsets[item] > -math.inf:
            return item
        attempt += 1


@inline
def _by_rejection(feed: Feed, policy: Any, user: int, stream: Word, scratch: Scratch) -> int:
    """Propose uniformly and accept with probability exp(β·(utility − bound)).

    Gives up once the attempts have cost about as much as scoring the whole row would.
    """
    taste, styles, _ = platform_vectors(feed, policy, user)
    query, bound = query_and_bound(feed, policy, user, scratch)
    places = scratch.rows
    utilities = scratch.values
    draws = scratch.spare[0]
    most = 16 + len(feed.pool) // 2
    for first in range(0, most, _AT_ONCE):
        for a in range(_AT_ONCE):
            places[a], draws[a] = propose(stream, first + a, len(feed.pool))
            utilities[a] = proposed_utility(feed, policy, user, query, styles, places[a], scratch)
        for a in range(min(_AT_ONCE, most - first)):
            if (
                utilities[a] > -math.inf
                and below_exp(draws[a], policy.beta * (utilities[a] - bound))
                and reaches_threshold(feed, policy, taste, styles, places[a], scratch)
            ):
                return item_at(feed, places[a])
    return NO_ITEM


@inline
def query_and_bound(feed: Feed, policy: Any, user: int, scratch: Scratch) -> tuple[Floats, float]:
    """The vector whose affinities give the user's utilities, and a number that none of those exceeds."""
    query = platform_vectors(feed, policy, user)[0]
    bound = 1.0
    kind = scratch.state[0].kind
    shifted = policy.diversity > 0 and policy.falloff == 0
    if shifted:
        query = scratch.query[: len(query)]
        shift_query(feed, policy, user, kind == OWN_SCORES, query)
        bound = math.sqrt(dot(query, query))
        if (
            kind != OWN_SCORES and feed.embeddings.longest > 1.0 + 1e-9
        ):  # a long vector still scores at most 1
            bound = min(bound, 1.0 + distance(query, platform_vectors(feed, policy, user)[0]))
    if kind == OWN_SCORES:
        bound = scratch.state[0].bound + (bound if shifted else 0.0)
    return query, bound + feed.largest_offset


@inline
def below_exp(draw: float, power: float) -> bool:
    """draw < exp(power), for power ≤ 0. Taylor's bounds settle most cases without the exponential."""
    even = 1.0 + 0.5 * power * power
    odd = power * (1.0 + power * power * (1.0 / 6.0))
    if draw * (even - odd) >= 1.0:
        return False
    return draw < even + odd or draw < math.exp(power)


@routine
def _by_race(beta: float, stream: Word, count: int, scratch: Scratch) -> int:
    """The candidate with the least E_i / exp(β·utility_i), for exponential E_i: a draw from the softmax.

    Each item has its own E_i, so taking away one that did not win never changes the winner.
    """
    rows = scratch.rows
    values = scratch.values
    speeds = scratch.spare[0]
    best = highest(values, count)
    if beta == math.inf:
        return int(rows[best])
    most = values[best]
    for c in range(count):
        speeds[c] = exp(beta * (values[c] - most)) / -log(1.0 - uniform(stream, RACE + rows[c]))
    return int(rows[highest(speeds, count)])
