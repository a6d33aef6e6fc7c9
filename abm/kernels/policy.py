"""The policy: the chance p_ji that a visit by user j shows creator i.

This is its one statement. The measures and the inspector read it, and the samplers are its fast paths.

    p_ji = F_ji + (1 − Σ_k F_jk) · [τ/n + (1 − τ) · (c · o_i/Σo + (1 − c) · r_ji)]

F is what friends liked, τ the uniform traffic over the n available creators, c the share of visits that
goes to the promoted impressions o, and r the ranking: a softmax over the candidates, or else the fallback.
"""

import math
from typing import Any

from abm.arrays import Floats, Ints
from abm.kernels.candidates import list_candidates, place_of, use_scores
from abm.kernels.compiling import inline, kernel, routine
from abm.kernels.elementary import exp
from abm.kernels.layout import BEST, NO_CREATOR, UNIFORM, Feed, Scratch
from abm.kernels.mixture import cold_start_chance, last_like_of_friend
from abm.kernels.screening import reset
from abm.kernels.selection import highest
from abm.kernels.vectors import quick_sum


@routine
def feed_probabilities(feed: Feed, user: int, scratch: Scratch, chances: Floats) -> None:
    """Fill `chances` with p, by place. They sum to less than 1 where a visit can end with nothing shown."""
    rule = feed.rules[feed.users[user].rule]
    for i in range(len(chances)):
        chances[i] = 0.0
    if feed.available == 0:
        return
    rest = 1.0 - _add_friends_likes(feed, rule, user, chances)
    uniform, ranked = rest * rule.uniform_traffic, rest * (1.0 - rule.uniform_traffic)
    ranked -= _add_promotions(feed, ranked * cold_start_chance(feed, rule), chances)
    count, found = list_candidates(feed, user, scratch)
    if found:
        _add_softmax(feed, rule.beta, count, ranked, scratch, chances)
    elif rule.fallback == UNIFORM:
        uniform += ranked
    elif rule.fallback == BEST:
        chances[place_of(feed, scratch.rows[0])] += ranked
    for i in range(len(chances) if uniform > 0 else 0):
        if feed.offsets[feed.pool[i]] > -math.inf:
            chances[i] += uniform / feed.available


@inline
def _add_friends_likes(feed: Feed, rule: Any, user: int, chances: Floats) -> float:
    """F_ji = φ · (friends of j whose last like is i) / (friends of j). Returns Σ_i F_ji."""
    if rule.friend_share == 0:
        return 0.0
    first, last, found = feed.ties[user, 0], feed.ties[user, 1], 0
    for tie in range(first, last):
        creator = last_like_of_friend(feed, tie)
        if creator != NO_CREATOR:
            chances[place_of(feed, creator)] += rule.friend_share / (last - first)
            found += 1
    return float(rule.friend_share * found / max(1, last - first))


@inline
def _add_promotions(feed: Feed, share: float, chances: Floats) -> float:
    """Spread `share` over the creators in proportion to the impressions that they are owed."""
    for i in range(len(chances) if feed.owed[-1] > 0 else 0):
        chances[i] += share * (feed.owed[i] - (feed.owed[i - 1] if i else 0.0)) / feed.owed[-1]
    return share


@inline
def _add_softmax(
    feed: Feed, beta: float, count: int, share: float, scratch: Scratch, chances: Floats
) -> None:
    """Spread `share` over the candidates in proportion to exp(β · utility)."""
    rows, values = scratch.rows, scratch.values
    best = highest(values, count)
    if beta == math.inf:
        chances[place_of(feed, rows[best])] += share
        return
    most = values[best]
    for c in range(count):
        values[c] = exp(beta * (values[c] - most))
    scale = share / quick_sum(values[:count])
    for c in range(count):
        chances[c if count == len(chances) else place_of(feed, rows[c])] += values[c] * scale


@kernel
def fill_probabilities(feed: Feed, users: Ints, scores: Floats, scratch: Scratch, chances: Floats) -> None:
    """Fill `chances` (users, pool) with p. `scores` is (users, n), or has no rows for the stock scores."""
    reset(scratch)
    for row, user in enumerate(users):
        use_scores(feed, scores, row, scratch)
        feed_probabilities(feed, user, scratch, chances[row, : len(feed.pool)])
