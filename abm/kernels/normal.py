"""Standard normal draws inside a kernel, by Marsaglia and Tsang's ziggurat. They are exact.

The density's right half is covered by 256 strips of equal area. A draw picks a strip and a point in it. In 99
cases of 100 the point lies under the strip above, and so under the curve, and one hash is all that it costs.
"""

import math
from typing import Any

import numpy as np

from abm.arrays import Floats
from abm.kernels.compiling import inline, kernel, routine
from abm.kernels.draws import NOISE, Word, branch, uniform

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


@inline
def _point(word: Word) -> tuple[Any, float]:
    """A strip from the word's low bits, and a signed point in it from its high ones."""
    strip = word & np.uint64(_STRIPS - 1)
    return strip, ((np.int64(word) >> 11) + 0.5) * 2.0**-52 * _WIDTHS[strip]


@inline
def normal(stream: Word, slot: int) -> float:
    word = branch(stream, slot)
    strip, x = _point(word)
    return x if abs(x) < _WIDTHS[strip + np.uint64(1)] else _near_the_curve(word)


@routine
def _near_the_curve(word: Word) -> float:
    while True:
        strip, x = _point(word)
        above = strip + np.uint64(1)
        if abs(x) < _WIDTHS[above]:
            return x
        if strip == 0:
            return math.copysign(_from_the_tail(word), x)
        if _HEIGHTS[strip] + uniform(word, 0) * (_HEIGHTS[above] - _HEIGHTS[strip]) < math.exp(-x * x / 2):
            return x
        word = branch(word, 1)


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
        noise[k] = normal(stream, NOISE + k)
