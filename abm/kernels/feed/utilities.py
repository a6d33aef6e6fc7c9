"""One user's candidates and their utilities: the first two steps of the policy, over every item."""

import math
from typing import Any

import numpy as np

from abm.arrays import Floats, Ints
from abm.kernels.compiling import inline, kernel, routine
from abm.kernels.feed.screening import (
    MANY_ITEMS,
    reset,
    screen,
    screen_by_threshold,
    screen_given,
    worth_screening,
)
from abm.kernels.feed.seen import hide_seen, is_hidden
from abm.kernels.feed.top_lists import from_top_list
from abm.kernels.layout import (
    NO_ITEM,
    ORACLE,
    OWN_SCORES,
    OWN_UTILITIES,
    STOCK_SCORES,
    Feed,
    Ranking,
    Scratch,
    likes_of,
    policy_of,
)
from abm.kernels.numeric.affinity import affinity_of, affinity_row, flat_affinity, quick_affinity
from abm.kernels.numeric.selection import keep_highest
from abm.kernels.numeric.vectors import dot, place_in, quick_dot


@inline
def item_at(feed: Feed, place: int) -> int:
    return place if len(feed.pool) == len(feed.styles) else int(feed.pool[place])


@inline
def place_of(feed: Feed, item: int) -> int:
    return item if len(feed.pool) == len(feed.styles) else place_in(feed.pool, item)


@inline
def platform_vectors(feed: Feed, policy: Any, user: int) -> tuple[Floats, Floats, Floats]:
    """What the platform ranks by: this user's vector (w,), the items' (n, w), and theirs in blocks."""
    if policy.source == ORACLE:
        return feed.tastes[user], feed.styles, feed.blocks
    embeddings = feed.embeddings
    return (
        embeddings.users[policy.source, user],
        embeddings.items[policy.source],
        embeddings.blocks[policy.source],
    )


@inline
def use_ranking(feed: Feed, ranking: Ranking, row: int, scratch: Scratch) -> None:
    """Let this row of `ranking` stand in for the stock scores."""
    scratch.state[0].kind = ranking.kind
    if ranking.kind != STOCK_SCORES:
        bound = 0.0
        for place, item in enumerate(feed.pool):
            scratch.scores[place] = ranking.values[row, item]
            bound = max(bound, ranking.values[row, item])
        # Scores in the stock range get the stock bound, and so the same draws.
        scratch.state[0].bound = bound if bound > 1.0 + 1e-12 else 1.0
    if ranking.kind == OWN_UTILITIES:
        scratch.state[0].best = ranking.best[row]


@inline
def shift_query(feed: Feed, policy: Any, user: int, given: bool, query: Floats) -> None:
    """query ← u − ρ·Σ v_r. Its inner product with v is the utility, less a constant and the boost.

    The v_r are the items last shown, but for posts that have expired. Where the scores are `given`, u is left
    out.
    """
    taste, styles, _ = platform_vectors(feed, policy, user)
    ring = feed.recent[user]
    for k in range(len(taste)):
        query[k] = 0.0 if given else taste[k]
    for age in range(1, policy.diversity_memory + 1):
        shown = ring[(feed.users[user].exposure - age) & (len(ring) - 1)] - feed.shift
        if 0 <= shown < len(feed.items):
            for k in range(len(taste)):
                query[k] -= policy.diversity * styles[shown, k]


@inline
def flat_sameness(feed: Feed, policy: Any, user: int, item: Any) -> float:
    """ρ · Σ (a(v_r, v) + 1) in a flat space, where no one vector stands for the v_r. It is at least 0."""
    ring = feed.recent[user]
    total = 0.0
    for age in range(1, policy.diversity_memory + 1):
        shown = ring[(feed.users[user].exposure - age) & (len(ring) - 1)] - feed.shift
        if 0 <= shown < len(feed.items):
            total += 1.0 + flat_affinity(policy.falloff, feed.styles[shown], feed.styles[item])
    return float(policy.diversity * total)


@inline
def proposed_utility(
    feed: Feed, policy: Any, user: int, query: Floats, styles: Floats, place: int, scratch: Scratch
) -> float:
    """The utility of the item at this place, without any bonus. `query` is that of `query_and_bound`."""
    item = np.uint64(item_at(feed, place))
    given = scratch.state[0].kind == OWN_SCORES
    if policy.falloff:
        utility = scratch.scores[place] if given else flat_affinity(policy.falloff, query, styles[item])
        if policy.diversity > 0:
            utility -= flat_sameness(feed, policy, user, item)
    else:
        utility = quick_dot(query, styles[item])
        if given:
            utility = scratch.scores[place] + (utility if policy.diversity > 0 else 0.0)
    return float(utility + feed.offsets[item])


@inline
def reaches_threshold(
    feed: Feed, policy: Any, taste: Floats, styles: Floats, place: int, scratch: Scratch
) -> bool:
    if policy.threshold == -math.inf:
        return True
    if scratch.state[0].kind == OWN_SCORES:
        return bool(scratch.scores[place] >= policy.threshold)
    return bool(affinity_of(policy.falloff, taste, styles[item_at(feed, place)]) >= policy.threshold)


@routine
def list_candidates(feed: Feed, user: int, scratch: Scratch) -> tuple[int, bool]:
    """Put the candidates in `scratch.rows`, in order, and their utilities in `scratch.values`.

    Returns their number, and False if there is none. The one row is then the best available item.
    """
    policy = policy_of(feed, user)
    taste, styles, _ = platform_vectors(feed, policy, user)
    rows = scratch.rows
    values = scratch.values
    if scratch.state[0].kind == OWN_UTILITIES:
        return _list_reranked(feed, scratch)
    given = scratch.state[0].kind == OWN_SCORES
    all_available = feed.available - scratch.state[0].hidden == len(feed.pool)
    if given:
        count = _list_given(feed, policy, all_available, scratch)
    else:
        count = _list_scored(feed, policy, user, scratch)
    if given or policy.threshold > -math.inf or not all_available:
        count = _keep_allowed(feed, policy.threshold, count, scratch)
        if count == 0:
            return 1, False
    if count > policy.top_k:
        count = keep_highest(scratch, count, policy.top_k)
    if policy.by_likes:
        for c in range(count):
            values[c] = likes_of(feed.items[rows[c]])
        return count, True
    if policy.diversity > 0 and policy.falloff:
        for c in range(count):
            values[c] -= flat_sameness(feed, policy, user, rows[c])
    elif policy.diversity > 0:
        query = scratch.query[: len(taste)]
        shift_query(feed, policy, user, given, query)
        for c in range(count):
            values[c] = dot(query, styles[rows[c]]) + (values[c] if given else 0.0)
    if feed.boosted:
        for c in range(count):
            values[c] += feed.offsets[rows[c]]
    if policy.has_bonus:
        for c in range(count):
            values[c] = with_bonuses(feed, user, rows[c], values[c])
    return count, True


@inline
def _list_given(feed: Feed, policy: Any, all_available: bool, scratch: Scratch) -> int:
    """List at least every candidate, with a platform's own scores, and return their number."""
    count = screen_given(feed, policy, scratch) if all_available and worth_screening(feed, policy) else 0
    if count:
        return count
    for c in range(len(feed.pool)):
        scratch.rows[c], scratch.values[c] = feed.pool[c], scratch.scores[c]
    return len(feed.pool)


@inline
def _list_scored(feed: Feed, policy: Any, user: int, scratch: Scratch) -> int:
    """The same with the stock scores."""
    taste, styles, blocks = platform_vectors(feed, policy, user)
    rows, values = scratch.rows, scratch.values
    count = _short_list(feed, policy, user, scratch)
    if count:
        for c in range(count):
            values[c] = affinity_of(policy.falloff, taste, styles[rows[c]])
        return count
    affinity_row(policy.falloff, taste, blocks, len(feed.pool), values)
    for c in range(len(feed.pool)):
        rows[c] = feed.pool[c]
    return len(feed.pool)


@inline
def _short_list(feed: Feed, policy: Any, user: int, scratch: Scratch) -> int:
    """The length of a list in `scratch.rows` that holds every candidate, or 0 if all must be scored."""
    if worth_screening(feed, policy):
        return from_top_list(feed, policy, user, scratch) or screen(feed, policy, user, scratch)
    if policy.threshold > -math.inf and len(feed.pool) >= MANY_ITEMS:
        return screen_by_threshold(feed, policy, user, scratch)
    return 0


@inline
def with_bonuses(feed: Feed, user: int, item: Any, utility: float) -> float:
    """utility + Σ_b w_b · bonus_b[item], with this user's weights w."""
    for number in range(len(feed.bonuses)):
        weight = feed.bonus_weights[number, feed.users[user].rule]
        utility += weight * feed.bonuses[number, item]
    return utility


@inline
def largest_bonus(feed: Feed, user: int) -> float:
    """No item's weighted bonuses add up to more."""
    total = 0.0
    for number in range(len(feed.bonuses)):
        total += feed.bonus_weights[number, feed.users[user].rule] * feed.bonus_peaks[number]
    return total


@kernel
def fill_candidates(
    feed: Feed, users: Ints, ranking: Ranking, scratch: Scratch, rows: Ints, utilities: Floats, best: Ints
) -> None:
    """Put each user's candidates at the front of its line of `rows`, and of `utilities`.

    For a user with none, `best` gets the best available item.
    """
    reset(scratch)
    for line, user in enumerate(users):
        if hide_seen(feed, policy_of(feed, user), user, scratch) == 0:
            continue
        use_ranking(feed, ranking, line, scratch)
        count, found = list_candidates(feed, user, scratch)
        if found:
            best[line] = NO_ITEM
            for c in range(count):
                rows[line, c], utilities[line, c] = scratch.rows[c], scratch.values[c]
        else:
            best[line] = scratch.rows[0]


@inline
def _list_reranked(feed: Feed, scratch: Scratch) -> tuple[int, bool]:
    count = 0
    for place, item in enumerate(feed.pool):
        scratch.rows[count], scratch.values[count] = item, scratch.scores[place]
        count += scratch.scores[place] > -math.inf
    if count == 0:
        scratch.rows[0] = scratch.state[0].best
    return max(1, count), count > 0


@routine
def place_above(feed: Feed, user: int, item: int, slot: int, count: int, scratch: Scratch) -> int:
    """Update the listed candidates for the slots below this one, which shows `item`.

    Its utility becomes −∞. Each other loses λ times its largest similarity to the slots so far, which
    `scratch.spare[1]` keeps. Returns the item's place among the candidates, or −1.
    """
    policy = policy_of(feed, user)
    rows = scratch.rows
    values = scratch.values
    styles = platform_vectors(feed, policy, user)[1]
    nearest = scratch.spare[1]
    if policy.similarity_weight > 0:
        for c in range(count):
            before = nearest[c] if slot else 0.0
            similarity = quick_affinity(policy.falloff, styles[rows[c]], styles[item])
            nearest[c] = max(before, similarity) if slot else similarity
            values[c] -= policy.similarity_weight * (nearest[c] - before)
    c = place_in(rows[:count], item)
    if rows[c] != item:
        return -1
    values[c] = -math.inf
    return c


@inline
def _keep_allowed(feed: Feed, threshold: float, count: int, scratch: Scratch) -> int:
    """Keep the available items that reach the threshold or, if none does, put the best of them first."""
    rows, values = scratch.rows, scratch.values
    kept = 0
    best = -1
    most = -math.inf
    for c in range(count):
        row, value = rows[c], values[c]
        available = feed.offsets[row] > -math.inf and not is_hidden(scratch, row)
        if (value > most or best < 0) and available:
            best, most = row, value
        rows[kept], values[kept] = row, value
        kept += (value >= threshold) & (value > -math.inf) & available
    if kept == 0:
        rows[0] = best
    return kept
