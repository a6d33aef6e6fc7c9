"""Drawing from a likelihood over the unit cube by sequential Monte Carlo, which also gives the evidence.

Particles start evenly spread. The likelihood is then raised to ever higher powers, and at each one the
particles are drawn anew by their weights and moved by Metropolis's rule (Del Moral, Doucet and Jasra, 2006).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp, softmax

from abm.arrays import Floats

LogLikelihood = Callable[[Floats], Floats]

_MOST_STEPS = 100
_SHORTEST_STRIDE, _LONGEST_STRIDE = np.log([0.05, 1.2])
"""A move is this multiple of the difference between two other particles, so it follows a ridge."""
_JITTER = 1e-4


class Particles(NamedTuple):
    shares: Floats
    """(particles, keys), of equal weight."""
    log_evidence: float
    """The log of the likelihood's mean over the cube."""


def spread_evenly(count: int, keys: int, generator: np.random.Generator) -> Floats:
    """The first points of a scrambled Sobol sequence."""
    from scipy.stats import qmc  # which every report would otherwise wait for

    points: Floats = qmc.Sobol(keys, seed=generator).random_base2(int(np.ceil(np.log2(count))))
    return points[:count]


def temper(
    log_likelihood: LogLikelihood, count: int, keys: int, generator: np.random.Generator, power: float = 1.0
) -> Particles:
    """A `power` below 1 gives a wider cloud."""
    shares = spread_evenly(count, keys, generator)
    heights = log_likelihood(shares)
    reached = log_evidence = 0.0
    for steps_left in range(_MOST_STEPS, 0, -1):
        left = power - reached
        rise = _safe_rise(heights, left) if steps_left > 1 else left
        log_evidence += float(logsumexp(rise * heights)) - np.log(count)
        reached += rise
        lots = (np.arange(count) + generator.random()) / count
        kept = np.cumsum(softmax(rise * heights)).searchsorted(lots).clip(max=count - 1)
        shares, heights = shares[kept], heights[kept]
        is_last = rise == left
        for _ in range((keys + 3) * (3 if is_last else 1)):
            _move(shares, heights, log_likelihood, reached, generator)
        if is_last:
            break
    return Particles(generator.permutation(shares), float(log_evidence))


def _safe_rise(heights: Floats, most: float) -> float:
    """The rise in the power after which the weights are worth half as many particles."""

    def surplus(rise: float) -> float:
        return float(1 / (softmax(rise * heights) ** 2).sum() - len(heights) / 2)

    return (
        most if surplus(most) >= 0 else float(brentq(surplus, 0, most, xtol=1e-300, rtol=1e-3, maxiter=2000))
    )


def _move(
    shares: Floats,
    heights: Floats,
    log_likelihood: LogLikelihood,
    power: float,
    generator: np.random.Generator,
) -> None:
    """One step of differential evolution for every particle, in place."""
    count = len(shares)
    one, other = generator.integers(count, size=(2, count))
    strides = np.exp(generator.uniform(_SHORTEST_STRIDE, _LONGEST_STRIDE, size=(count, 1)))
    offered = shares + strides * (shares[one] - shares[other]) + _JITTER * generator.normal(size=shares.shape)
    thresholds = np.log(generator.random(count))
    inside = np.flatnonzero(((offered > 0) & (offered < 1)).all(1))
    if len(inside):
        new = log_likelihood(offered[inside])
        taken = power * (new - heights[inside]) > thresholds[inside]
        shares[inside[taken]] = offered[inside[taken]]
        heights[inside[taken]] = new[taken]
