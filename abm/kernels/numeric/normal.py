"""Standard normal draws inside a kernel, by Marsaglia and Tsang's ziggurat, on a grid of about 10⁻⁷.

The density's right half is covered by 256 strips of equal area. A draw picks a strip and a point in it. In 99
cases of 100 the point lies under the strip above, and so under the curve, and half a hash is all that it
costs.
"""

import math
from typing import Any

import numpy as np

from abm.arrays import Floats
from abm.kernels.compiling import inline, kernel, routine
from abm.kernels.numeric.draws import NOISE, Word, branch, uniform

_STRIPS, _TAIL = 256, 3.6541528853610088
"""The lowest strip holds all that lies beyond _TAIL."""


def _strip_widths() -> Floats:
    height = math.exp(-(_TAIL**2) / 2)
    area = _TAIL * height + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))
    widths = [area / height, _TAIL]
    while len(widths) < _STRIPS:
        height += area / widths[-1]
        widths.append(math.sqrt(-2 * math.log(height)))
    return np.array([*widths, 0.0])


_WIDTHS = _strip_widths()
_HEIGHTS = np.exp(-(_WIDTHS**2) / 2)
_UNITS = _WIDTHS * 2.0**-24


@inline
def add_normals(stream: Word, size: float, vector: Floats) -> None:
    """vector ← vector + size · z, for the z ~ N(0, I) of the action that has this stream."""
    for pair in range(len(vector) // 2):
        word = branch(stream, NOISE + pair)
        vector[2 * pair] += size * _normal(word, 0)
        vector[2 * pair + 1] += size * _normal(word, 32)
    if len(vector) % 2:
        vector[len(vector) - 1] += size * _normal(branch(stream, NOISE + len(vector) // 2), 0)


@inline
def _point(bits: Word) -> tuple[Any, float]:
    """A strip from the lowest 8 bits, and a signed point in it from the next 24."""
    strip = bits & np.uint64(_STRIPS - 1)
    return strip, ((np.int32(bits) >> 7) | 1) * _UNITS[strip]


@inline
def _normal(word: Word, shift: int) -> float:
    bits = word >> np.uint64(shift)
    strip, x = _point(bits)
    return x if abs(x) < _WIDTHS[strip + np.uint64(1)] else _near_the_curve(bits, branch(word, shift))


@routine
def _near_the_curve(bits: Word, word: Word) -> float:
    """`word` is the stream of any further draws."""
    while True:
        strip, x = _point(bits)
        above = strip + np.uint64(1)
        if abs(x) < _WIDTHS[above]:
            return x
        if strip == 0:
            return math.copysign(_from_the_tail(word), x)
        if _HEIGHTS[strip] + uniform(word, 0) * (_HEIGHTS[above] - _HEIGHTS[strip]) < math.exp(-x * x / 2):
            return x
        bits, word = branch(word, 1), branch(word, 2)


@inline
def _from_the_tail(word: Word) -> float:
    slot = 0
    while True:
        beyond = -math.log(uniform(word, slot)) / _TAIL
        if -2 * math.log(uniform(word, slot + 1)) > beyond * beyond:
            return _TAIL + beyond
        slot += 2


@kernel
def fill_noise(stream: Word, noise: Floats) -> None:
    """The z of the action that has this stream."""
    for k in range(len(noise)):
        noise[k] = 0.0
    add_normals(stream, 1.0, noise)
