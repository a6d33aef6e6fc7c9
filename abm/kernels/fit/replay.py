"""Replays what a log's users consumed through the drift rule, and takes the gradient back through that."""

import math
from typing import Any, NamedTuple

from abm.kernels.compiling import inline, kernel
from abm.kernels.fit.log_arrays import Rounds, Tape, add, lanes, product
from abm.kernels.numeric.simd import LANES, fused, load, store
from abm.kernels.visits.impacts import Impact, cubic_jump, stock_impact

SMOOTHING = 0.2
"""A jump in an impact is spread over this distance in affinity on either side, so that it has a gradient."""
TINY = 1e-18
"""Added to a squared length, so that a vector of zeros stays one."""


class Rule(NamedTuple):
    """One side's drift rule, as far as a log can replay it. By default nobody moves."""

    impact: Impact = Impact()
    stubbornness: float = 0.0


@inline
def _smooth_jump(x: float, below: float, at_zero: float, above: float, steepness: float) -> tuple[Any, Any]:
    return cubic_jump(min(1.0, max(-1.0, x * steepness)), below, above, steepness)


@inline
def _impact(rule: Rule, affinity: float, liked: float) -> tuple[float, float]:
    """f(a) and f′(a)."""
    return stock_impact(rule.impact, affinity, liked, _smooth_jump, 1 / SMOOTHING)


@kernel
def replay(log: Rounds, rules: tuple[Rule, Rule], rates: tuple[float, float], tape: Tape) -> None:
    """Play the rounds: x ← P(x + rate · (pull + stubbornness · x(0))). It also clears `by_seen`."""
    vectors = tape.vectors
    pulls = tape.pulls
    zero = lanes(0)
    for at in range(0, vectors.size, LANES):
        store(vectors, at, load(tape.origins, at))
        store(pulls, at, zero)
    for number in range(len(log.places)):
        for row in range(log.row_starts[number], log.row_starts[number + 1]):
            user = log.agents[log.viewers[row]] * LANES
            creator = log.agents[log.shown[row]] * LANES
            taste, style = load(vectors, user), load(vectors, creator)
            tape.affinities[row] = affinity = product(taste, style)
            if log.consumed[row]:
                add(pulls, user, log.consumed[row] * _impact(rules[0], affinity, log.liked[row])[0], style)
                add(pulls, creator, log.shares[row] * _impact(rules[1], affinity, log.liked[row])[0], taste)
        for sighting in range(log.sighting_starts[number], log.sighting_starts[number + 1]):
            at = log.agents[sighting] * LANES
            is_user = log.agents[sighting] < log.user_count
            anchor = rules[0].stubbornness if is_user else rules[1].stubbornness
            vector, pull = load(vectors, at), load(pulls, at)
            if anchor != 0:
                pull = fused(pull, lanes(anchor), load(tape.origins, at))
            moved = fused(vector, lanes(rates[0] if is_user else rates[1]), pull)
            tape.scales[sighting] = scale = 1 / math.sqrt(product(moved, moved) + TINY)
            store(tape.seen, sighting * LANES, vector)
            store(tape.by_seen, sighting * LANES, zero)
            store(vectors, at, fused(zero, lanes(scale), moved))
            store(pulls, at, zero)


@kernel
def replay_backwards(
    log: Rounds, rules: tuple[Rule, Rule], rates: tuple[float, float], tape: Tape
) -> tuple[float, float]:
    """Undo `replay`.

    From `by_affinity` and `by_seen`, add to `by_origin`, and return the derivatives by the rates.
    """
    vectors = tape.vectors
    by_vector = tape.by_vector
    by_moved = tape.pulls
    zero = lanes(0)
    by_user_rate = by_creator_rate = 0.0
    for at in range(0, vectors.size, LANES):
        store(by_vector, at, zero)
    for number in range(len(log.places) - 1, -1, -1):
        for sighting in range(log.sighting_starts[number], log.sighting_starts[number + 1]):
            at = log.agents[sighting] * LANES
            is_user = log.agents[sighting] < log.user_count
            vector, gradient = load(vectors, at), load(by_vector, at)
            across = fused(gradient, lanes(-product(vector, gradient)), vector)
            gradient = fused(zero, lanes(tape.scales[sighting]), across)
            store(by_moved, at, gradient)
            store(by_vector, at, fused(gradient, lanes(1), load(tape.by_seen, sighting * LANES)))
            store(vectors, at, load(tape.seen, sighting * LANES))
            anchor = rules[0].stubbornness if is_user else rules[1].stubbornness
            if anchor != 0:
                add(tape.by_origin, at, anchor * (rates[0] if is_user else rates[1]), gradient)
                term = anchor * product(gradient, load(tape.origins, at))
                if is_user:
                    by_user_rate += term
                else:
                    by_creator_rate += term
        for row in range(log.row_starts[number], log.row_starts[number + 1]):
            user = log.agents[log.viewers[row]] * LANES
            creator = log.agents[log.shown[row]] * LANES
            taste, style = load(vectors, user), load(vectors, creator)
            total = tape.by_affinity[row]
            if log.consumed[row]:
                of_user, of_creator = load(by_moved, user), load(by_moved, creator)
                user_pull, user_slope = _impact(rules[0], tape.affinities[row], log.liked[row])
                creator_pull, creator_slope = _impact(rules[1], tape.affinities[row], log.liked[row])
                by_user_pull = log.consumed[row] * product(of_user, style)
                by_creator_pull = log.shares[row] * product(of_creator, taste)
                by_user_rate += user_pull * by_user_pull
                by_creator_rate += creator_pull * by_creator_pull
                total += rates[0] * user_slope * by_user_pull + rates[1] * creator_slope * by_creator_pull
                add(by_vector, user, rates[1] * log.shares[row] * creator_pull, of_creator)
                add(by_vector, creator, rates[0] * log.consumed[row] * user_pull, of_user)
            add(by_vector, user, total, style)
            add(by_vector, creator, total, taste)
    for at in range(0, vectors.size, LANES):
        add(tape.by_origin, at, 1.0, load(by_vector, at))
    return by_user_rate, by_creator_rate
