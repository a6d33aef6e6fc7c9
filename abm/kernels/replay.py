"""Replays a log's exposures through the drift rule, and takes the gradient back through that replay.

`abm.fitting.statement` says the same in PyTorch. Users and creators are rows of one (agents, LANES)
array, with the users first. A vector keeps its length, which is 1 for an agent whose direction is certain.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from abm.arrays import Floats, Ints, Singles
from abm.kernels.compiling import inline, kernel
from abm.kernels.numeric.simd import LANES, fused, load, repeated, store, summed
from abm.kernels.visits.impacts import Impact, cubic_jump, stock_impact

TINY = 1e-18
"""Added to a squared length, so that a vector of zeros stays one."""


class Rule(NamedTuple):
    """One side's drift rule, as far as a log can replay it. By default nobody moves."""

    impact: Impact = Impact()
    stubbornness: float = 0.0


class Rounds(NamedTuple):
    """A log in rounds. Round r has the rows `starts[r]:starts[r + 1]`."""

    starts: Ints
    users: Ints
    creators: Ints
    """Numbered after the users."""
    shares: Singles
    """For each row, 1 over the size of its creator's audience in that round."""
    mover_starts: Ints
    movers: Ints
    """The agents who have a row in round r, once each, are `movers[mover_starts[r]:mover_starts[r + 1]]`."""
    user_count: int


class Tape(NamedTuple):
    """What a replay works in, and what it leaves for the gradient."""

    origins: Singles
    """(agents, LANES): the starting vectors, padded with zeros."""
    lengths: Floats
    vectors: Singles
    """(agents, LANES): after a replay, the vectors at the end."""
    pulls: Singles
    before: Singles
    """(movers, LANES): each vector before its move."""
    scales: Singles
    """(movers,): the factor that brought it back to its length."""
    affinities: Floats
    """(rows,)"""


@inline
def _smooth_jump(x: float, below: float, at_zero: float, above: float, steepness: float) -> tuple[Any, Any]:
    """A jump that is spread over 1 / steepness on either side of 0."""
    return cubic_jump(min(1.0, max(-1.0, x * steepness)), below, above, steepness)


@inline
def _impact(rule: Rule, affinity: float, liked: float, steepness: float) -> tuple[float, float]:
    """f(a) and f′(a)."""
    return stock_impact(rule.impact, affinity, liked, _smooth_jump, steepness)


@inline
def _lanes(number: float) -> Any:
    return repeated(np.float32(number))


@inline
def _dot(left: Any, right: Any) -> float:
    return float(summed(fused(_lanes(0), left, right)))


@inline
def _add(array: Singles, at: int, factor: float, vector: Any) -> None:
    store(array, at, fused(load(array, at), _lanes(factor), vector))


@kernel
def replay(
    log: Rounds,
    order: Ints,
    rules: tuple[Rule, Rule],
    rates: tuple[float, float],
    steepness: float,
    liked: Floats,
    thresholds: Floats,
    tape: Tape,
) -> None:
    """Play the rounds in `order`: x ← ‖x‖ · P(x + rate · (pull + stubbornness · x(0))).

    With `thresholds`, (rows,), it also decides `liked`: a row is liked if its affinity is above its own.
    """
    vectors = tape.vectors
    pulls = tape.pulls
    zero = _lanes(0)
    for at in range(0, vectors.size, LANES):
        store(vectors, at, load(tape.origins, at))
        store(pulls, at, zero)
    for number in order:
        for row in range(log.starts[number], log.starts[number + 1]):
            user, creator = log.users[row] * LANES, log.creators[row] * LANES
            taste, style = load(vectors, user), load(vectors, creator)
            tape.affinities[row] = affinity = _dot(taste, style)
            if len(thresholds):
                liked[row] = affinity > thresholds[row]
            _add(pulls, user, _impact(rules[0], affinity, liked[row], steepness)[0], style)
            _add(
                pulls, creator, log.shares[row] * _impact(rules[1], affinity, liked[row], steepness)[0], taste
            )
        for move in range(log.mover_starts[number], log.mover_starts[number + 1]):
            agent = log.movers[move]
            at = agent * LANES
            is_user = agent < log.user_count
            anchor = rules[0].stubbornness if is_user else rules[1].stubbornness
            vector, pull = load(vectors, at), load(pulls, at)
            if anchor != 0:
                pull = fused(pull, _lanes(anchor), load(tape.origins, at))
            moved = fused(vector, _lanes(rates[0] if is_user else rates[1]), pull)
            tape.scales[move] = scale = tape.lengths[agent] / math.sqrt(_dot(moved, moved) + TINY)
            store(tape.before, move * LANES, vector)
            store(vectors, at, fused(zero, _lanes(scale), moved))
            store(pulls, at, zero)


@kernel
def replay_backwards(
    log: Rounds,
    order: Ints,
    rules: tuple[Rule, Rule],
    rates: tuple[float, float],
    steepness: float,
    liked: Floats,
    tape: Tape,
    by_affinity: Floats,
    by_vector: Singles,
    by_anchor: Singles,
    by_length: Floats,
) -> tuple[float, float]:
    """Undo `replay`. Given a loss's derivative by each row's affinity, return those by the two rates.

    The derivative by the starting vectors is left as `by_vector + by_anchor`, both (agents, LANES). That by
    the logarithm of each length, which the moves keep, is added to `by_length`.
    """
    vectors = tape.vectors
    by_moved = tape.pulls
    zero = _lanes(0)
    by_user_rate = by_creator_rate = 0.0
    for at in range(0, vectors.size, LANES):
        store(by_vector, at, zero)
        store(by_anchor, at, zero)
    for number in order[::-1]:
        for move in range(log.mover_starts[number], log.mover_starts[number + 1]):
            agent = log.movers[move]
            at = agent * LANES
            is_user = agent < log.user_count
            vector, gradient = load(vectors, at), load(by_vector, at)
            along = _dot(vector, gradient)
            by_length[agent] += along
            across = fused(gradient, _lanes(-along / (tape.lengths[agent] ** 2 + TINY)), vector)
            gradient = fused(zero, _lanes(tape.scales[move]), across)
            store(by_moved, at, gradient)
            store(by_vector, at, gradient)
            store(vectors, at, load(tape.before, move * LANES))
            anchor = rules[0].stubbornness if is_user else rules[1].stubbornness
            if anchor != 0:
                _add(by_anchor, at, anchor * (rates[0] if is_user else rates[1]), gradient)
                term = anchor * _dot(gradient, load(tape.origins, at))
                if is_user:
                    by_user_rate += term
                else:
                    by_creator_rate += term
        for row in range(log.starts[number], log.starts[number + 1]):
            user, creator = log.users[row] * LANES, log.creators[row] * LANES
            taste, style = load(vectors, user), load(vectors, creator)
            of_user, of_creator = load(by_moved, user), load(by_moved, creator)
            user_pull, user_slope = _impact(rules[0], tape.affinities[row], liked[row], steepness)
            creator_pull, creator_slope = _impact(rules[1], tape.affinities[row], liked[row], steepness)
            by_user_pull = _dot(of_user, style)
            by_creator_pull = log.shares[row] * _dot(of_creator, taste)
            by_user_rate += user_pull * by_user_pull
            by_creator_rate += creator_pull * by_creator_pull
            total = by_affinity[row] + rates[0] * user_slope * by_user_pull
            both = _lanes(total + rates[1] * creator_slope * by_creator_pull)
            moved_creator = _lanes(rates[1] * log.shares[row] * creator_pull)
            store(
                by_vector, user, fused(fused(load(by_vector, user), both, style), moved_creator, of_creator)
            )
            moved_user = _lanes(rates[0] * user_pull)
            store(
                by_vector, creator, fused(fused(load(by_vector, creator), both, taste), moved_user, of_user)
            )
    return by_user_rate, by_creator_rate
