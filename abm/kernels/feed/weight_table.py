"""Proposals for a sharp or narrow feed, where nearly all uniform ones would be rejected.

Every item gets a rough weight, from single precision and a crude exponential, that is never below its true
one. An item is proposed in proportion to that, and accepted with the ratio of the two. So the draws are
exact, and about 24 of 25 proposals pass.

The table has a column for each lane, with the running sums of its weights. A proposal picks a column, and
then finds its row by bisection.
"""

import math
from typing import Any

import numpy as np

from abm.arrays import Floats, Records, Singles
from abm.kernels.compiling import inline, routine
from abm.kernels.feed.screening import MANY_ITEMS, fill_buckets, margin_under, score_roughly
from abm.kernels.feed.top_lists import LARGEST_K
from abm.kernels.feed.utilities import item_at, place_of, platform_vectors
from abm.kernels.layout import Feed, Scratch, row_shown
from abm.kernels.numeric.affinity import affinity_of
from abm.kernels.numeric.draws import JUDGE, PROPOSALS, Word, uniform
from abm.kernels.numeric.elementary import exp_or_more
from abm.kernels.numeric.selection import count_above, highest_of, keep_highest
from abm.kernels.numeric.simd import LANES, above, load, ones, plus, repeated, store, where_above, widened
from abm.kernels.numeric.vectors import lowest_bit

_MANY_POSTS = 128
"""The table pays from about here. A small fixed catalogue goes without, and keeps its published draws."""
_SHARP = 8
"""Up to this β, uniform proposals fill a single slot sooner."""
_SHARPEST = 1000.0
"""At a larger β, the rounding of the rough scores would cost many proposals."""
_ITEMS_FOR_A_PROPOSAL = 32
"""So many items cost as much in a table as one uniform proposal does."""
_FEW_IN_DOUBT = 8


@inline
def may_need_a_table(policy: Any, items: int, are_posts: bool) -> Any:
    """For one POLICY, or an array of them. For a small k, a short list is quicker.

    It goes by a user's own policy alone, so that a change for some users leaves the others' draws alone.
    """
    is_narrow = (policy["threshold"] > 0) | (policy["top_k"] < items)
    rejects_much = is_narrow | (policy["beta"] > _SHARP) | (policy["slate"] > 1)
    has_rough_utilities = (policy["beta"] <= _SHARPEST) & (policy["diversity"] == 0) & ~policy["by_likes"]
    are_many = items >= (_MANY_POSTS if are_posts else MANY_ITEMS)
    return are_many & (policy["top_k"] > LARGEST_K) & rejects_much & has_rough_utilities


@inline
def table_is_cheaper(feed: Feed, needed: int, attempts: int, chances: float) -> bool:
    """Than going on with uniform proposals, of which `attempts` had these `chances` in all."""
    cost = len(feed.pool) // _ITEMS_FOR_A_PROPOSAL + 2 * needed
    return needed * attempts > cost * (chances + 0.5)


@routine
def list_rough_utilities(feed: Feed, policy: Any, user: int, left: int, scratch: Scratch) -> None:
    """Into `scratch.peaks`, by place. Only an item that is surely no candidate gets −∞."""
    scores = scratch.tile_scores[score_roughly(feed, policy, user, scratch)]
    margin = margin_under(feed, policy, scratch)
    utilities = scratch.peaks
    floor = np.float32(policy.threshold - margin)
    doubtful = 0
    if policy.top_k < left:
        low, high = _around_the_kth(feed, scores, policy.top_k, margin, scratch)
        floor = max(floor, np.float32(high + margin))
        doubtful = _best_in_doubt(feed, policy, user, scores, low - margin, high + margin, scratch)
    for first in range(0, len(scores), LANES):
        own = load(scores, first)
        store(utilities, first, where_above(own, repeated(floor), own, repeated(np.float32(-math.inf))))
    for c in range(doubtful):
        if scratch.values[c] >= policy.threshold:
            utilities[scratch.rows[c]] = scratch.values[c]
    if feed.boosted or policy.has_bonus:
        _add_boosts_and_bonuses(feed, user, scratch)


@inline
def _around_the_kth(feed: Feed, scores: Singles, k: int, margin: float, scratch: Scratch) -> tuple[Any, Any]:
    """At least k scores are above the first number, and fewer than k above the second.

    The maxima of 4k buckets are quicker to count, and come near. Under the k-th of them are k scores or more.
    """
    peaks = scratch.peaks[: fill_buckets(scores, 4 * k, scratch.peaks)]
    highest = highest_of(peaks)
    low, _, high = _bisect(peaks, k, np.float32(-1.0 - feed.embeddings.longest), highest, len(peaks), margin)
    above_high = count_above(scores, high)
    if above_high >= k:
        low, high, above_high = high, highest, 0
    low, high, _ = _bisect(scores, k, low, high, count_above(scores, low) - above_high, margin)
    return low, high


@inline
def _bisect(
    values: Singles, k: int, low: Any, high: Any, between: int, margin: float
) -> tuple[Any, Any, Any]:
    """Narrow such bounds, with about so many values `between` them, until few are.

    The third number is the lowest bound that it met with clearly fewer than k above it.
    """
    well_above = high
    above_low, above_high = k + between // 2, k - between // 2
    while above_low - above_high > _FEW_IN_DOUBT and high - low > margin:
        middle = np.float32((low + high) / 2)
        count = count_above(values, middle)
        low, above_low = (middle, count) if count >= k else (low, above_low)
        high, above_high = (high, above_high) if count >= k else (middle, count)
        well_above = middle if 5 * count < 4 * k else well_above
    return low, high, well_above


@inline
def _best_in_doubt(
    feed: Feed, policy: Any, user: int, scores: Singles, low: float, high: float, scratch: Scratch
) -> int:
    """Score exactly those whose rough scores lie between, and keep the ones that fill up the top k.

    Their places go to `scratch.rows`, and their scores to `scratch.values`. Returns their number.
    """
    taste, styles, _ = platform_vectors(feed, policy, user)
    sure = count = 0
    for first in range(0, len(scores), LANES):
        own = load(scores, first)
        over = above(own, repeated(np.float32(high)))
        sure += ones(over)
        bits = above(own, repeated(np.float32(low))) & ~over
        while bits:
            scratch.rows[count] = first + lowest_bit(bits)
            count += 1
            bits &= bits - 1
    for c in range(count):
        scratch.values[c] = affinity_of(policy.falloff, taste, styles[item_at(feed, scratch.rows[c])])
    return keep_highest(scratch, count, policy.top_k - sure)


@inline
def _add_boosts_and_bonuses(feed: Feed, user: int, scratch: Scratch) -> None:
    """They are summed in double precision, so that the utility is rounded only once."""
    sums = scratch.scores
    for place in range(len(feed.pool)):
        sums[place] = scratch.peaks[place]
    if feed.boosted:
        _add_line(feed, feed.offsets, 1.0, sums)
    for number in range(len(feed.bonuses)):
        _add_line(feed, feed.bonuses[number], feed.bonus_weights[number, feed.users[user].rule], sums)
    for place in range(len(feed.pool)):
        scratch.peaks[place] = sums[place]


@inline
def _add_line(feed: Feed, line: Floats, weight: float, sums: Floats) -> None:
    if len(feed.pool) == len(feed.styles):
        for place in range(len(feed.pool)):
            sums[place] += weight * line[place]
    else:
        for place, item in enumerate(feed.pool):
            sums[place] += weight * line[item]


@routine
def tabulate(feed: Feed, policy: Any, slots_above: Records, scratch: Scratch) -> float:
    """Make the table in `scratch.values`, without the items above.

    Returns the utility whose true weight is 1, or −∞ if no candidate is left.
    """
    utilities = scratch.peaks
    for slot in slots_above:
        utilities[place_of(feed, row_shown(feed, slot))] = -math.inf
    peak = highest_of(utilities)
    if peak == -math.inf:
        return -math.inf
    totals, beta = repeated(0.0), policy.beta
    zero, nothing = repeated(np.float32(0)), repeated(np.float32(-math.inf))
    for first in range(0, len(utilities), LANES):
        own = load(utilities, first)
        weights = exp_or_more(plus(own, repeated(-peak)), beta)
        totals = plus(totals, widened(where_above(own, nothing, weights, zero)))
        store(scratch.values, first, totals)
    columns = scratch.column_sums
    store(columns, 1, totals)
    for lane in range(LANES):
        columns[lane + 1] += columns[lane]
    return float(peak + abs(peak) * 2.0**-23 + margin_under(feed, policy, scratch))


@routine
def propose_by_weight(feed: Feed, stream: Word, first: int, count: int, scratch: Scratch) -> None:
    """Put so many places in `scratch.waiting[1]`.

    `scratch.acceptance[0]` gets the numbers that their true weights must exceed.
    """
    sums, columns = scratch.values, scratch.column_sums
    places, targets = scratch.waiting[1], scratch.acceptance[0]
    for a in range(count):
        target = uniform(stream, PROPOSALS + first + a) * columns[LANES]
        lane = LANES - max(1, ones(above(load(columns, 1), repeated(target))))
        places[a] = lane
        targets[a] = target - columns[lane]
    size = len(sums) // LANES
    while size > 1:  # all side by side, and with no branch on a random number
        step = np.uint64(size // 2 * LANES)
        for a in range(count):
            places[a] += step * np.uint64(sums[places[a] + step - np.uint64(LANES)] <= targets[a])
        size -= size // 2
    for a in range(count):
        place = np.int64(places[a])
        weight = sums[place] - (sums[place - LANES] if place >= LANES else 0.0)
        targets[a] = uniform(stream, JUDGE + first + a) * weight if weight > 0 else math.inf
        places[a] = min(place, len(feed.pool) - 1)
