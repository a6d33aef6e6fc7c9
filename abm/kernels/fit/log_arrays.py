"""The arrays that a fit's kernels read and write.

Users and creators are *agents*, numbered with the users first. A *sighting* is one agent in one round.
Vectors are in single precision, and padded with zeros to LANES numbers.
"""

from typing import Any, NamedTuple

import numpy as np

from abm.arrays import Floats, Ints, Singles
from abm.kernels.compiling import inline
from abm.kernels.numeric.simd import fused, load, repeated, store, summed

KNOTS = 8
"""What changes along a log does so in straight lines between so many points, with equal rows between them."""


class Rounds(NamedTuple):
    """A log in rounds.

    A row is one slot that showed a creator, and a user's rows of one round lie together.
    """

    row_starts: Ints  # round r has the rows row_starts[r]:row_starts[r + 1]
    sighting_starts: Ints  # likewise its sightings, with those of users first
    places: Floats  # (rounds,): from 0 to KNOTS − 1
    agents: Ints  # (sightings,)
    user_count: int
    viewers: Ints  # (rows,): the user's sighting
    shown: Ints  # (rows,): the creator's sighting
    consumed: Floats  # (rows,): 1 or 0, or the chance of it where the log does not say
    liked: Floats
    shares: Floats  # (rows,): `consumed`, over the creator's audience in that round


class Tape(NamedTuple):
    """What a replay works in, and what it leaves for the gradient. `by_x` is a loss's derivative by x."""

    origins: Singles  # (agents, LANES): the starting vectors
    vectors: Singles  # the same at the end of a replay
    pulls: Singles
    by_origin: Singles
    by_vector: Singles
    seen: Singles  # (sightings, LANES): the vector before that round
    by_seen: Singles
    scales: Singles  # (sightings,): the factor that brought the vector back to length 1
    affinities: Floats  # (rows,)
    by_affinity: Floats


@inline
def lanes(number: float) -> Any:
    return repeated(np.float32(number))


@inline
def product(left: Any, right: Any) -> float:
    return float(summed(fused(lanes(0), left, right)))


@inline
def add(array: Singles, at: Any, factor: float, vector: Any) -> None:
    store(array, at, fused(load(array, at), lanes(factor), vector))


@inline
def knot_of(place: float) -> tuple[int, float]:
    """The knot before this place, and the weight of the next."""
    knot = min(int(place), KNOTS - 2)
    return knot, place - knot
