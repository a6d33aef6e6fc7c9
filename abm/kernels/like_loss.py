"""The loss of a fit to a log's likes, apart from the replay. `abm.fitting.statement` states it."""

import math
from typing import NamedTuple

from abm.arrays import Floats, Singles
from abm.kernels.compiling import kernel
from abm.kernels.numeric.elementary import exp, log
from abm.kernels.replay import TINY, Rounds, Tape


class Offsets(NamedTuple):
    """The terms of a like's log-odds that have nothing to do with taste, or a derivative by each."""

    trend: Floats
    """(knots,): everybody's, at each knot in time."""
    own: Floats
    """(agents,): a user's leniency, or a creator's lasting popularity."""
    shifts: Floats
    """(creators, knots): a creator's passing popularity."""


class Rows(NamedTuple):
    """(rows,) arrays of what the loss works out on its way."""

    offsets: Floats
    doubt: Floats
    """1 − ‖u‖²‖v‖²: how uncertain the affinity is."""
    ignorance: Floats
    """(1 − ‖u‖²)(1 − ‖v‖²): the part of that for which neither side is known."""
    chances: Floats
    losses: Floats
    by_log_odds: Floats
    by_doubt: Floats
    """The loss's derivative by blur · doubt."""
    by_ignorance: Floats


@kernel
def shrink(raw: Floats, tape: Tape) -> float:
    """Start each agent at m = x / √(1 + ‖x‖²), for x in `raw`, (agents, d). Return the cost of certainty."""
    cost = 0.0
    width = raw.shape[1]
    for agent in range(len(raw)):
        square = 0.0
        for k in range(width):
            square += raw[agent, k] ** 2
        doubt = 1 / (1 + square)
        root = math.sqrt(doubt)
        for k in range(width):
            tape.origins[agent, k] = raw[agent, k] * root
        tape.lengths[agent] = math.sqrt(square * doubt)
        cost += square * doubt - (width - 1) * log(doubt)
    return cost / 2


@kernel
def shrink_backwards(
    raw: Floats, by_vector: Singles, by_anchor: Singles, by_length: Floats, by_raw: Floats
) -> None:
    """The derivative by x, from those by m and by log ‖m‖, with that of the cost of certainty."""
    width = raw.shape[1]
    for agent in range(len(raw)):
        square = along = 0.0
        for k in range(width):
            square += raw[agent, k] ** 2
            along += raw[agent, k] * (by_vector[agent, k] + by_anchor[agent, k])
        doubt = 1 / (1 + square)
        root = math.sqrt(doubt)
        radial = doubt * (by_length[agent] / (square + TINY) - root * along + doubt + width - 1)
        for k in range(width):
            by_raw[agent, k] = root * (by_vector[agent, k] + by_anchor[agent, k]) + radial * raw[agent, k]


@kernel
def gather(rounds: Rounds, places: Floats, offsets: Offsets, lengths: Floats, rows: Rows) -> None:
    """Fill in each row's `offsets`, `doubt` and `ignorance`. `places` has each round's among the knots."""
    for number in range(len(places)):
        knot = min(int(places[number]), len(offsets.trend) - 2)
        late = places[number] - knot
        trend = (1 - late) * offsets.trend[knot] + late * offsets.trend[knot + 1]
        for row in range(rounds.starts[number], rounds.starts[number + 1]):
            user, creator = rounds.users[row], rounds.creators[row]
            at = creator - rounds.user_count
            shift = (1 - late) * offsets.shifts[at, knot] + late * offsets.shifts[at, knot + 1]
            rows.offsets[row] = trend + offsets.own[user] + offsets.own[creator] + shift
            of_user, of_creator = lengths[user] ** 2, lengths[creator] ** 2
            rows.doubt[row] = 1 - of_user * of_creator
            rows.ignorance[row] = (1 - of_user) * (1 - of_creator)


@kernel
def scatter(rounds: Rounds, places: Floats, by_row: Floats, by_offsets: Offsets) -> None:
    """Add each row's number to the offsets that it has a part in."""
    for number in range(len(places)):
        knot = min(int(places[number]), len(by_offsets.trend) - 2)
        late = places[number] - knot
        total = 0.0
        for row in range(rounds.starts[number], rounds.starts[number + 1]):
            creator = rounds.creators[row]
            term = by_row[row]
            total += term
            by_offsets.own[rounds.users[row]] += term
            by_offsets.own[creator] += term
            by_offsets.shifts[creator - rounds.user_count, knot] += (1 - late) * term
            by_offsets.shifts[creator - rounds.user_count, knot + 1] += late * term
        by_offsets.trend[knot] += (1 - late) * total
        by_offsets.trend[knot + 1] += late * total


@kernel
def scatter_to_lengths(rounds: Rounds, rows: Rows, lengths: Floats, by_square: Floats) -> None:
    """Add to `by_square`, (agents,), the loss's derivative by each squared length, divided by the blur."""
    for row in range(len(rows.losses)):
        user, creator = rounds.users[row], rounds.creators[row]
        ignorance = rows.by_ignorance[row]
        slope = rows.by_doubt[row] - ignorance
        by_square[user] -= ignorance + slope * lengths[creator] ** 2
        by_square[creator] -= ignorance + slope * lengths[user] ** 2


@kernel
def row_losses(sharpness: float, blur: float, liked: Floats, affinities: Floats, rows: Rows) -> None:
    """(c · softplus(z / c) − liked · z) / c₀ and its derivatives, for z = sharpness · a + offsets.

    c = √(1 + blur · doubt), and c₀ = √(1 + blur · ignorance).
    """
    offsets, doubt, ignorance, chances, losses, by_log_odds, by_doubt, by_ignorance = rows
    # Each loop has few enough arrays to be vectorized.
    for row in range(len(losses)):
        log_odds = sharpness * affinities[row] + offsets[row]
        spread = math.sqrt(1 + blur * doubt[row])
        inverse = 1 / spread
        size = abs(log_odds) * inverse
        likelier = 1 / (1 + exp(-size))
        tail = -log(likelier)
        losses[row] = spread * tail + max(log_odds, 0.0) - liked[row] * log_odds
        chances[row] = likelier if log_odds > 0 else 1 - likelier
        by_doubt[row] = (tail + size * (1 - likelier)) * 0.5 * inverse
    for row in range(len(losses)):
        weight = 1 / math.sqrt(1 + blur * ignorance[row])
        losses[row] *= weight
        by_log_odds[row] = (chances[row] - liked[row]) * weight
        by_doubt[row] *= weight
        by_ignorance[row] = -0.5 * losses[row] * weight * weight
