"""How likely it is that the feed showed what it did.

A feed may know something of a user's taste that the log does not hold, and then what it shows is evidence of
that taste. It may also just follow the log. The model lets it do both. A slot shows creator i with a weight
of

    exp(⟨q, k_i⟩ + reach_i)        q = c₀ · u(0) + c₁ · (u − u(0)) + c₂ · S(likes) + c₃ · S(shown)
                                   k = v(0) + follows · (v − v(0)) + error

`likes` is the sum of the styles that the user has liked, less those disliked. `shown` is a fading sum of
those that it was shown. S(x) = x / √(1 + ‖x‖²). Each creator's reach changes along the log, and so do the
weights c.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from abm.arrays import Bools, Floats, Ints, Singles
from abm.kernels.compiling import inline, kernel
from abm.kernels.fit.log_arrays import Rounds, Tape, add, knot_of, lanes, product
from abm.kernels.numeric.simd import LANES, fused, larger, largest, load, store, summed

TERMS = 4
FADING = 0.85
"""What is left of `shown` after each of a user's rounds."""
_ABSENT = -1e4


class Blocks(NamedTuple):
    """The users of a round, in blocks. Each has its candidates, or none if its rows do not count."""

    round_starts: Ints  # round r has the blocks round_starts[r]:round_starts[r + 1]
    row_starts: Ints  # block b has the rows row_starts[b]:row_starts[b + 1]
    starts: Ints  # likewise its candidates
    candidates: Ints  # their sightings
    offsets: Floats  # what each adds to its log weight
    places: Ints  # (rows,): the place of the creator shown among its block's candidates
    counted: Bools  # (rows,): whether it is evidence. A user's rounds that are come before its others.
    stages: Floats  # (rows,): where it stands among the knots of the weights c


class Feed(NamedTuple):
    """The model's numbers, or the derivatives by them."""

    weights: Floats  # (KNOTS, TERMS): c
    reach: Floats  # (creators,)
    reach_shifts: Floats  # (creators, KNOTS)
    errors: Floats  # (creators, d)


class Room(NamedTuple):
    histories: Singles  # (users, 2, LANES): `likes` and `shown`, and then the derivatives by them
    by_histories: Singles  # (sightings, 2, LANES)
    keys: Singles  # (d + 1, padded candidates), with the offsets last
    by_keys: Singles
    powers: Singles  # (padded candidates,)
    query: Singles  # (2, LANES): q, and the derivative by it


@kernel
def judge_exposures(
    log: Rounds, blocks: Blocks, feed: Feed, follows: float, tape: Tape, room: Room, by: Feed, losses: Floats
) -> float:
    """Add to `by`, `tape.by_seen` and `tape.by_origin`, and return the derivative by `follows`.

    `losses` gets each row's, unless it is empty.
    """
    _clear(room.histories)
    by_follows = 0.0
    for number in range(len(log.places)):
        knot, weight = knot_of(log.places[number])
        for block in range(blocks.round_starts[number], blocks.round_starts[number + 1]):
            if blocks.starts[block] == blocks.starts[block + 1]:
                continue
            count = _gather_keys(log, blocks, block, feed, follows, knot, weight, tape, room)
            first = blocks.row_starts[block]
            while first < blocks.row_starts[block + 1]:
                end = first + 1
                while end < blocks.row_starts[block + 1] and log.viewers[end] == log.viewers[first]:
                    end += 1
                if blocks.counted[first]:
                    _judge_user(log, blocks, first, end, count, feed.weights, tape, room, by.weights, losses)
                first = end
            by_follows += _scatter_keys(log, blocks, block, follows, knot, weight, tape, room, by)
    _histories_backwards(log, blocks, tape, room)
    return by_follows


@inline
def _clear(array: Singles) -> None:
    for at in range(0, array.size, LANES):
        store(array, at, lanes(0))


@inline
def _gather_keys(
    log: Rounds,
    blocks: Blocks,
    block: int,
    feed: Feed,
    follows: float,
    knot: int,
    weight: float,
    tape: Tape,
    room: Room,
) -> int:
    """Returns the number of candidates, padded."""
    width = feed.errors.shape[1]
    count = blocks.starts[block + 1] - blocks.starts[block]
    padded = (count + LANES - 1) // LANES * LANES
    for place in range(padded):
        for k in range(width + 1):
            room.keys[k, place] = room.by_keys[k, place] = 0.0
        room.keys[width, place] = _ABSENT
    for place in range(count):
        sighting = blocks.candidates[blocks.starts[block] + place]
        agent = log.agents[sighting]
        creator = agent - log.user_count
        for k in range(width):
            start = tape.origins[agent, k]
            room.keys[k, place] = start + follows * (tape.seen[sighting, k] - start) + feed.errors[creator, k]
        shifts = feed.reach_shifts[creator]
        reach = feed.reach[creator] + (1 - weight) * shifts[knot] + weight * shifts[knot + 1]
        room.keys[width, place] = reach + blocks.offsets[blocks.starts[block] + place]
    return int(padded)


@inline
def _scatter_keys(
    log: Rounds,
    blocks: Blocks,
    block: int,
    follows: float,
    knot: int,
    weight: float,
    tape: Tape,
    room: Room,
    by: Feed,
) -> float:
    width = by.errors.shape[1]
    by_follows = 0.0
    for place in range(blocks.starts[block + 1] - blocks.starts[block]):
        sighting = blocks.candidates[blocks.starts[block] + place]
        agent = log.agents[sighting]
        creator = agent - log.user_count
        for k in range(width):
            gradient = room.by_keys[k, place]
            by.errors[creator, k] += gradient
            tape.by_seen[sighting, k] += follows * gradient
            tape.by_origin[agent, k] += (1 - follows) * gradient
            by_follows += gradient * (tape.seen[sighting, k] - tape.origins[agent, k])
        by.reach[creator] += room.by_keys[width, place]
        by.reach_shifts[creator, knot] += (1 - weight) * room.by_keys[width, place]
        by.reach_shifts[creator, knot + 1] += weight * room.by_keys[width, place]
    return by_follows


@inline
def _judge_user(
    log: Rounds,
    blocks: Blocks,
    first: int,
    end: int,
    count: int,
    weights: Floats,
    tape: Tape,
    room: Room,
    by_weights: Floats,
    losses: Floats,
) -> None:
    """The rows from `first` to `end` are one user's in one round."""
    knot, weight = knot_of(blocks.stages[first])
    sighting = log.viewers[first]
    user = log.agents[sighting]
    zero = lanes(0)
    likes, shown = load(room.histories, 2 * user * LANES), load(room.histories, (2 * user + 1) * LANES)
    scales = 1 / math.sqrt(1 + product(likes, likes)), 1 / math.sqrt(1 + product(shown, shown))
    origin = load(tape.origins, user * LANES)
    terms = (
        origin,
        fused(load(tape.seen, sighting * LANES), lanes(-1), origin),
        fused(zero, lanes(scales[0]), likes),
        fused(zero, lanes(scales[1]), shown),
    )
    query = zero
    for term in range(TERMS):
        query = fused(query, lanes(_between(weights, knot, weight, term)), terms[term])
    store(room.query, 0, query)
    _softmax(blocks, first, end, count, room, losses)

    by_query = load(room.query, LANES)
    for term in range(TERMS):
        along = product(by_query, terms[term])
        by_weights[knot, term] += (1 - weight) * along
        by_weights[knot + 1, term] += weight * along
        factor = _between(weights, knot, weight, term)
        if term == 0:
            add(tape.by_origin, user * LANES, factor, by_query)
        elif term == 1:
            add(tape.by_seen, sighting * LANES, factor, by_query)
            add(tape.by_origin, user * LANES, -factor, by_query)
        else:
            across = fused(by_query, lanes(-along), terms[term])
            store(
                room.by_histories,
                (2 * sighting + term - 2) * LANES,
                fused(zero, lanes(factor * scales[term - 2]), across),
            )

    shown = fused(zero, lanes(FADING), shown)
    for row in range(first, end):
        style = load(tape.seen, log.shown[row] * LANES)
        likes = fused(likes, lanes(2 * log.liked[row] - log.consumed[row]), style)
        shown = fused(shown, lanes(1), style)
    store(room.histories, 2 * user * LANES, likes)
    store(room.histories, (2 * user + 1) * LANES, shown)


@inline
def _between(weights: Floats, knot: int, weight: float, term: int) -> float:
    return float((1 - weight) * weights[knot, term] + weight * weights[knot + 1, term])


@inline
def _softmax(blocks: Blocks, first: int, end: int, count: int, room: Room, losses: Floats) -> None:
    """From q, add to `by_keys`, and give the derivative by q."""
    keys = room.keys
    width = len(keys) - 1
    line = keys.shape[1]
    peaks = lanes(_ABSENT)
    for at in range(0, count, LANES):
        power = load(keys, width * line + at)
        for k in range(width):
            power = fused(power, lanes(room.query[0, k]), load(keys, k * line + at))
        store(room.powers, at, power)
        peaks = larger(peaks, power)
    peak = largest(peaks)
    for row in range(first, end if len(losses) else first):
        losses[row] = peak - room.powers[blocks.places[row]]
    totals = lanes(0)
    for at in range(0, count, LANES):
        weight = _exp(fused(load(room.powers, at), lanes(-1), lanes(peak)))
        store(room.powers, at, weight)
        totals = fused(totals, lanes(1), weight)
    total = summed(totals)
    for row in range(first, end if len(losses) else first):
        losses[row] += math.log(total)
    share = np.float32(end - first) / total
    for at in range(0, count, LANES):
        add(room.by_keys, width * line + at, share, load(room.powers, at))
    for k in range(width):
        sums = lanes(0)
        for at in range(0, count, LANES):
            weight = load(room.powers, at)
            sums = fused(sums, weight, load(keys, k * line + at))
            add(room.by_keys, k * line + at, share * room.query[0, k], weight)
        room.query[1, k] = share * summed(sums)
    for row in range(first, end):
        place = blocks.places[row]
        room.by_keys[width, place] -= 1
        for k in range(width):
            room.query[1, k] -= keys[k, place]
            room.by_keys[k, place] -= room.query[0, k]


@inline
def _exp(x: Any) -> Any:
    """For lanes of x ≤ 0, as exp(x / 16)¹⁶. It is good to 10⁻⁶ of exp(0)."""
    small = fused(lanes(0), lanes(1 / 16), larger(x, lanes(-24)))
    value = lanes(1 / 720)
    for term in (1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        value = fused(lanes(term), value, small)
    for _ in range(4):
        value = fused(lanes(0), value, value)
    return value


@inline
def _histories_backwards(log: Rounds, blocks: Blocks, tape: Tape, room: Room) -> None:
    _clear(room.histories)
    end = len(log.viewers)
    while end:
        if not blocks.counted[end - 1]:
            end -= 1
            continue
        sighting = log.viewers[end - 1]
        user = log.agents[sighting]
        by_likes, by_shown = (
            load(room.histories, 2 * user * LANES),
            load(room.histories, (2 * user + 1) * LANES),
        )
        while end and log.viewers[end - 1] == sighting:
            end -= 1
            gradient = fused(by_shown, lanes(2 * log.liked[end] - log.consumed[end]), by_likes)
            add(tape.by_seen, log.shown[end] * LANES, 1.0, gradient)
        own = 2 * sighting * LANES
        store(room.histories, 2 * user * LANES, fused(load(room.by_histories, own), lanes(1), by_likes))
        store(
            room.histories,
            (2 * user + 1) * LANES,
            fused(load(room.by_histories, own + LANES), lanes(FADING), by_shown),
        )
