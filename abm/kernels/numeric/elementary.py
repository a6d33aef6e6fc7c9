"""Exponentials and logarithms without calls or branches, so that a loop over them vectorizes.

`exp` and `log` are good to 10⁻¹⁵.
"""

import math
from typing import Any

import numpy as np

from abm.kernels.compiling import inline, reassociating
from abm.kernels.numeric.simd import bits_raised, divided, fused, larger, plus, repeated, times, where_above

_LN2 = math.log(2)
_LN2_HEAD = 0.6931471803691238
_LN2_TAIL = 1.9082149292705877e-10
_ROUNDER = 1.5 * 2.0**52
"""Added to a number, it rounds it to a whole one, and leaves that in the lowest bits."""
_TO_FIXED_POINT = 1.5 * 2.0**15 + 127 + 2.0**-8
"""Added to a power of two's exponent in single precision, it rounds that up to 256ths, and leaves it in the
low bits with its bias."""
_SINGLE_ROUNDER = 1.5 * 2.0**23 + 127
_POWER_OF_TWO_TERMS = tuple(np.float32(_LN2**power / math.factorial(power)) for power in range(6, -1, -1))
_EXP_TERMS = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
_ATANH_TERMS = tuple(2 / (2 * power + 1) for power in range(10, -1, -1))
_SQRT_HALF, _ROUNDER_BITS = (int(np.float64(x).view(np.int64)) for x in (0.5**0.5, _ROUNDER))


@reassociating
def _polynomial(terms: tuple[float, ...], x: float) -> float:
    total = 0.0
    for term in terms:
        total = total * x + term
    return total


@inline
def exp(x: float) -> float:
    """For x ≤ 0: 2ᵏ · exp(r), with |r| ≤ ln 2 / 2. Under −708 it is 0."""
    rounded = np.float64(max(x, -708.0) * (1 / _LN2) + _ROUNDER)
    k = rounded - _ROUNDER
    power = np.int64((rounded.view(np.int64) + 1023) << 52).view(np.float64)
    value: float = _polynomial(_EXP_TERMS, x - k * _LN2_HEAD - k * _LN2_TAIL) * power
    return value if x >= -708.0 else 0.0


@inline
def log(x: float) -> float:
    """For 0 < x ≤ 1: k · ln 2 + 2 · atanh((m − 1) / (m + 1)), where x = 2ᵏ · m and √½ ≤ m < √2."""
    bits = np.float64(x).view(np.int64)
    k = (bits - _SQRT_HALF) >> 52
    m = np.int64(bits - (k << 52)).view(np.float64)
    s = (m - 1.0) / (m + 1.0)
    return float(
        (np.int64(k + _ROUNDER_BITS).view(np.float64) - _ROUNDER) * _LN2
        + s * _polynomial(_ATANH_TERMS, s * s)
    )


@inline
def exp_or_more(singles: Any, factor: float) -> Any:
    """At least exp(factor · x) in each lane, for x ≤ 0, and at most 7% more unless that is under 2⁻¹²⁰.

    2ʸ is taken along straight lines between whole y, which is what a number's own bits do.
    """
    offset = repeated(np.float32(_TO_FIXED_POINT))
    power = fused(offset, singles, repeated(np.float32(factor / _LN2)))
    return bits_raised(larger(power, repeated(np.float32(_TO_FIXED_POINT - 120))), np.int32(15))


@inline
def single_exp(singles: Any, factor: float) -> Any:
    """exp(factor · x) in each lane, in single precision, for −80 ≤ factor · x ≤ 0."""
    power = times(singles, repeated(np.float32(factor / _LN2)))
    rounded = plus(power, repeated(np.float32(_SINGLE_ROUNDER)))
    rest = fused(power, repeated(np.float32(-1)), plus(rounded, repeated(np.float32(-_SINGLE_ROUNDER))))
    value = repeated(np.float32(0))
    for term in _POWER_OF_TWO_TERMS:
        value = fused(repeated(term), value, rest)
    return times(value, bits_raised(rounded, np.int32(23)))


@inline
def single_sigmoid(singles: Any) -> Any:
    """1 / (1 + exp(−x)) in each lane, in single precision."""
    zero, one, most = repeated(np.float32(0)), repeated(np.float32(1)), repeated(np.float32(60))
    sizes = larger(singles, times(singles, repeated(np.float32(-1))))
    odds = single_exp(where_above(sizes, most, most, sizes), -1.0)
    return divided(where_above(singles, zero, one, odds), plus(one, odds))
