"""One step of Langevin dynamics with momentum, by Leimkuhler and Matthews's splitting.

Its points come to be spread as exp(−loss). Each number has a `scale`, about its standard deviation given all
the others, in whose units its momentum is standard normal. The last numbers are unit vectors, which stay so.
"""

import math
from typing import NamedTuple

from abm.arrays import Floats
from abm.kernels.compiling import inline, kernel
from abm.kernels.numeric.draws import Word
from abm.kernels.numeric.normal import add_normals

STEP = 0.6
_LARGEST_FORCE = 5.0
"""In units of the scale. A chain that has settled almost never meets it."""


class Motion(NamedTuple):
    point: Floats
    momenta: Floats
    scales: Floats  # 0 for a number that is held
    moves: Floats  # the last step
    width: int
    vectors_from: int


@kernel
def advance(motion: Motion, gradient: Floats, kept: float, stream: Word) -> None:
    """`kept` is the share of the momentum that friction leaves."""
    point, momenta, scales, moves = motion.point, motion.momenta, motion.scales, motion.moves
    for i in range(len(point)):
        momenta[i] -= STEP * min(_LARGEST_FORCE, max(-_LARGEST_FORCE, scales[i] * gradient[i]))
        moves[i] = -point[i]
    _glide(motion)
    for i in range(len(point)):
        momenta[i] *= kept
    add_normals(stream, math.sqrt(1 - kept * kept), momenta)
    _glide(motion)
    for i in range(len(point)):
        moves[i] += point[i]


@inline
def _glide(motion: Motion) -> None:
    """For half a step with no force. A unit vector follows a great circle, and its momentum turns with it."""
    point, momenta, scales = motion.point, motion.momenta, motion.scales
    for i in range(motion.vectors_from):
        point[i] += STEP / 2 * scales[i] * momenta[i]
    for first in range(motion.vectors_from, len(point), motion.width):
        own = range(first, first + motion.width)
        along = length = 0.0
        for i in own:
            along += momenta[i] * point[i]
            length += point[i] ** 2
        speed = 1e-300
        for i in own:
            momenta[i] -= along * point[i]
            speed += momenta[i] ** 2
        speed = math.sqrt(speed)
        angle = STEP / 2 * scales[first] * speed
        cosine, sine = math.cos(angle), math.sin(angle)
        for i in own:
            unit = point[i] * (1.5 - 0.5 * length)  # so that rounding errors cannot grow
            point[i] = cosine * unit + sine / speed * momenta[i]
            momenta[i] = cosine * momenta[i] - sine * speed * unit
