"""Drawing one creator for one visit, exactly, and usually without scoring them all."""

import math
from typing import Any

from abm.kernels.candidates import list_candidates, seen_by, shift_query
from abm.kernels.compiling import inline, routine
from abm.kernels.draws import (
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
from abm.kernels.elementary import exp, log
from abm.kernels.layout import BEST, NO_CREATOR, UNIFORM, Scratch, World
from abm.kernels.mixture import cold_start_chance, from_a_friend, owed_newcomer
from abm.kernels.selection import highest
from abm.kernels.vectors import dot, quick_dot

_AT_ONCE = 4
"""Proposals scored before any is judged, so that the processor can work on them side by side."""


@inline
def choose(world: World, user: int, stream: Word, scratch: Scratch) -> tuple[int, bool]:
    """The creator shown on this visit, or NO_CREATOR, and whether the fallback decided."""
    rule = world.user_rules[world.users[user].segment]
    if world.available == 0:
        return NO_CREATOR, True
    if rule.friend_share > 0 and uniform(stream, FRIEND) < rule.friend_share:
        creator = from_a_friend(world, user, uniform(stream, WHICH_FRIEND))
        if creator != NO_CREATOR:
            return creator, False
    if rule.uniform_traffic > 0 and uniform(stream, TRAFFIC) < rule.uniform_traffic:
        return _any_creator(world, stream), False
    if world.owed[-1] > 0 and uniform(stream, COLD_START) < cold_start_chance(world, rule):
        return owed_newcomer(world, uniform(stream, WHICH_NEWCOMER)), False
    if rule.top_k >= world.available and rule.beta < math.inf:
        creator = _by_rejection(world, rule, user, stream, scratch)
        if creator != NO_CREATOR:
            return creator, False
    count, found = list_candidates(world, user, scratch)
    if found:
        return _by_race(rule.beta, stream, count, scratch), False
    if rule.fallback == UNIFORM:
        return _any_creator(world, stream), True
    return (scratch.rows[0] if rule.fallback == BEST else NO_CREATOR), True


@inline
def propose(stream: Word, attempt: int, creators: int) -> tuple[int, float]:
    """A uniform place in the pool, and from the draw's remaining bits a uniform number to judge it by."""
    position = uniform(stream, PROPOSALS + attempt) * creators
    return int(position), position - int(position)


@inline
def _any_creator(world: World, stream: Word) -> int:
    attempt = 0
    while True:
        creator = int(world.pool[propose(stream, attempt, len(world.pool))[0]])
        if world.offsets[creator] > -math.inf:
            return creator
        attempt += 1


@inline
def _by_rejection(world: World, rule: Any, user: int, stream: Word, scratch: Scratch) -> int:
    """Propose uniformly and accept with probability exp(β·(utility − bound)).

    Gives up once the attempts have cost about as much as scoring the whole row would.
    """
    taste, styles, _ = seen_by(world, rule, user)
    query, bound = taste, 1.0 + world.largest_offset
    if rule.diversity > 0:
        query = scratch.query[: len(taste)]
        shift_query(world, rule, user, query)
        bound = math.sqrt(dot(query, query)) + world.largest_offset
    creators, utilities, lucks, most = (
        scratch.rows,
        scratch.values,
        scratch.spare[0],
        16 + len(world.pool) // 2,
    )
    for first in range(0, most, _AT_ONCE):
        for a in range(_AT_ONCE):
            place, lucks[a] = propose(stream, first + a, len(world.pool))
            creator = world.pool[place] if len(world.pool) < len(styles) else place
            creators[a], utilities[a] = creator, quick_dot(query, styles[creator]) + world.offsets[creator]
        for a in range(min(_AT_ONCE, most - first)):
            if (
                utilities[a] > -math.inf
                and below_exp(lucks[a], rule.beta * (utilities[a] - bound))
                and (rule.threshold == -math.inf or dot(taste, styles[creators[a]]) >= rule.threshold)
            ):
                return int(creators[a])
    return NO_CREATOR


@inline
def below_exp(luck: float, power: float) -> bool:
    """luck < exp(power), for power ≤ 0. Taylor's bounds settle most cases without the exponential."""
    even, odd = 1.0 + 0.5 * power * power, power * (1.0 + power * power * (1.0 / 6.0))
    if luck * (even - odd) >= 1.0:
        return False
    return luck < even + odd or luck < math.exp(power)


@routine
def _by_race(beta: float, stream: Word, count: int, scratch: Scratch) -> int:
    """The candidate with the least E_i / exp(β·utility_i), for exponential E_i: a draw from the softmax.

    Each creator has its own E_i, so taking away one that did not win never changes the winner.
    """
    rows, values, speeds = scratch.rows, scratch.values, scratch.spare[0]
    best = highest(values, count)
    if beta == math.inf:
        return int(rows[best])
    most = values[best]
    for c in range(count):
        speeds[c] = exp(beta * (values[c] - most)) / -log(1.0 - uniform(stream, RACE + rows[c]))
    return int(rows[highest(speeds, count)])
