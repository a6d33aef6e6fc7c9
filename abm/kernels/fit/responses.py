"""How likely the users' responses are: their likes, and which slots they took.

A *loss* is −log of a chance.
"""

import math
from typing import NamedTuple

from abm.arrays import Floats, Ints
from abm.kernels.compiling import kernel
from abm.kernels.fit.log_arrays import Rounds, knot_of
from abm.kernels.numeric.elementary import exp

_LEAST = 1e-300


class Offsets(NamedTuple):
    """The terms of a like's log-odds that have nothing to do with taste, or the derivatives by them."""

    trend: Floats  # (KNOTS,)
    own: Floats  # (agents,): the users' leniency, and the creators' lasting popularity
    shifts: Floats  # (creators, KNOTS): their passing popularity


class Rows(NamedTuple):
    chances: Floats  # of a like, if the slot is consumed
    by_log_odds: Floats
    losses: Floats  # a choice's loss stands in the first row of its visit


class Visits(NamedTuple):
    starts: Ints  # visit v has the rows starts[v]:starts[v + 1], from the top of its slate
    positions: Ints  # (rows,)
    attention: Floats  # by position: log A_r
    by_attention: Floats


@kernel
def like_chances(
    log: Rounds,
    mean: float,
    sharpness: float,
    offsets: Offsets,
    affinities: Floats,
    of_sightings: Floats,
    chances: Floats,
) -> None:
    """sigmoid(sharpness · a + mean + offsets). `of_sightings` is room."""
    for number in range(len(log.places)):
        knot, weight = knot_of(log.places[number])
        trend = mean + (1 - weight) * offsets.trend[knot] + weight * offsets.trend[knot + 1]
        for sighting in range(log.sighting_starts[number], log.sighting_starts[number + 1]):
            agent = log.agents[sighting]
            passing = trend
            if agent >= log.user_count:
                shifts = offsets.shifts[agent - log.user_count]
                passing = (1 - weight) * shifts[knot] + weight * shifts[knot + 1]
            of_sightings[sighting] = offsets.own[agent] + passing
    for row in range(len(chances)):
        chances[row] = (
            sharpness * affinities[row] + of_sightings[log.viewers[row]] + of_sightings[log.shown[row]]
        )
    for row in range(len(chances)):  # in a loop of its own, which is vectorized
        small = exp(-min(abs(chances[row]), 30.0))
        chances[row] = (1.0 if chances[row] > 0 else small) / (1.0 + small)


@kernel
def offsets_backwards(log: Rounds, by_log_odds: Floats, of_sightings: Floats, by: Offsets) -> None:
    for sighting in range(len(of_sightings)):
        of_sightings[sighting] = 0.0
    for row in range(len(by_log_odds)):
        of_sightings[log.viewers[row]] += by_log_odds[row]
        of_sightings[log.shown[row]] += by_log_odds[row]
    for number in range(len(log.places)):
        knot, weight = knot_of(log.places[number])
        of_users = 0.0
        for sighting in range(log.sighting_starts[number], log.sighting_starts[number + 1]):
            agent = log.agents[sighting]
            by.own[agent] += of_sightings[sighting]
            if agent < log.user_count:
                of_users += of_sightings[sighting]
            else:
                by.shifts[agent - log.user_count, knot] += (1 - weight) * of_sightings[sighting]
                by.shifts[agent - log.user_count, knot + 1] += weight * of_sightings[sighting]
        by.trend[knot] += (1 - weight) * of_users
        by.trend[knot + 1] += weight * of_users


@kernel
def judge_likes(log: Rounds, rows: Rows, with_losses: bool) -> None:
    """Each consumed slot is liked or not."""
    for row in range(len(log.liked)):
        rows.by_log_odds[row] = log.consumed[row] * (rows.chances[row] - log.liked[row])
    for row in range(len(log.liked) if with_losses else 0):
        chance = rows.chances[row] if log.liked[row] else 1 - rows.chances[row]
        rows.losses[row] = -log.consumed[row] * math.log(chance)


@kernel
def judge_clicks(log: Rounds, visits: Visits, rows: Rows) -> None:
    """A slot is clicked with the chance A_r · p. Nothing says whether another was passed over or disliked."""
    for row in range(len(log.liked)):
        position = visits.positions[row]
        chance = math.exp(visits.attention[position]) * rows.chances[row]
        by_log_chance = -1.0 if log.liked[row] else chance / (1 - chance)
        rows.losses[row] = -math.log(max(_LEAST, chance if log.liked[row] else 1 - chance))
        rows.by_log_odds[row] = by_log_chance * (1 - rows.chances[row])
        visits.by_attention[position] += by_log_chance


@kernel
def judge_cascades(log: Rounds, visits: Visits, rows: Rows) -> None:
    """A user reads as far as slot r with the chance A_r, and takes the first that it likes."""
    for visit in range(len(visits.starts) - 1):
        first = visits.starts[visit]
        end = visits.starts[visit + 1]
        taken = first
        while taken < end and not log.consumed[taken]:
            taken += 1
        unliked = 1.0  # the chance of liking none of the slots so far
        for row in range(first, end):
            rows.losses[row] = rows.by_log_odds[row] = 0.0
        if taken < end:
            for row in range(first, taken):
                unliked *= 1 - rows.chances[row]
                rows.by_log_odds[row] = rows.chances[row]
            rows.by_log_odds[taken] = rows.chances[taken] - 1
            visits.by_attention[visits.positions[taken]] -= 1
            chance = unliked * rows.chances[taken]
            rows.losses[first] = -math.log(max(_LEAST, chance)) - visits.attention[visits.positions[taken]]
            continue
        # Taking nothing has the chance 1 − Σ_r A_r · p_r · Π_{j<r} (1 − p_j).
        # At first, by_log_odds holds those terms.
        nothing = 1.0
        for row in range(first, end):
            rows.by_log_odds[row] = (
                math.exp(visits.attention[visits.positions[row]]) * rows.chances[row] * unliked
            )
            nothing -= rows.by_log_odds[row]
            unliked *= 1 - rows.chances[row]
        nothing = max(nothing, 1e-14)
        rows.losses[first] = -math.log(nothing)
        later = 0.0
        for row in range(end - 1, first - 1, -1):
            term = rows.by_log_odds[row] / nothing
            visits.by_attention[visits.positions[row]] += term
            rows.by_log_odds[row] = term * (1 - rows.chances[row]) - later * rows.chances[row]
            later += term


@kernel
def judge_choices(
    log: Rounds,
    visits: Visits,
    sharpness: float,
    outside: float,
    affinities: Floats,
    by_affinity: Floats,
    losses: Floats,
) -> tuple[float, float]:
    """A user takes one slot, with the weight A_r · exp(sharpness · a), or none, with the weight exp(outside).

    It adds to `by_affinity` and `losses`, and returns the derivatives by `sharpness` and `outside`.
    """
    by_sharpness = by_outside = 0.0
    of_none = math.exp(outside)
    for visit in range(len(visits.starts) - 1):
        first = visits.starts[visit]
        end = visits.starts[visit + 1]
        total = of_none
        chosen = outside
        took_none = 1.0
        for row in range(first, end):
            power = sharpness * affinities[row] + visits.attention[visits.positions[row]]
            total += math.exp(power)
            if log.consumed[row]:
                chosen = power
                took_none = 0.0
        losses[first] += math.log(total) - chosen
        by_outside += of_none / total - took_none
        for row in range(first, end):
            position = visits.positions[row]
            excess = (
                math.exp(sharpness * affinities[row] + visits.attention[position]) / total - log.consumed[row]
            )
            by_affinity[row] += sharpness * excess
            by_sharpness += affinities[row] * excess
            visits.by_attention[position] += excess
    return by_sharpness, by_outside
