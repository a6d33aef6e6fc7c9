"""Correcting a fit's bias, and finding its intervals, by simulating logs from it and fitting them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import norm
from scipy.stats import t as student

from abm.arrays import Floats
from abm.fitting.estimation import Estimate, Estimator, descend
from abm.fitting.likelihood import Likelihood
from abm.fitting.parameters import SHARPNESS, Parameters

LOWEST, HIGHEST = np.array([0, 0, math.log(1e-3)]), np.array([1, 1, math.log(1e3)])
"""The ranges of the two rates and of the sharpness's logarithm."""
_PILOT_SHARE = 0.2
_Z = float(norm.ppf(0.975))


@dataclass(frozen=True)
class Uncertainty:
    """(3,) arrays, for the two rates and the logarithm of the sharpness."""

    centre: Floats
    """The estimate less its bias. It may lie out of range."""
    below: Floats
    above: Floats
    """How far the 95% interval reaches on either side."""
    correlation: Floats
    unconverged: int = 0

    def values(self) -> Floats:
        return _as_keys(self.centre)

    def lows(self) -> Floats:
        return _as_keys(np.minimum(self.centre, HIGHEST) - self.below)

    def highs(self) -> Floats:
        """Counted from 0 for a negative rate, so that an interval never shrinks to a point."""
        return _as_keys(np.maximum(self.centre, LOWEST) + self.above)

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        """(count, 3) values of the keys. Of each, 2.5% lie beyond either end of its interval."""
        normal = rng.multivariate_normal(np.zeros(3), self.correlation, count, method="eigh") / _Z
        return _as_keys(
            self.centre.clip(LOWEST, HIGHEST) + normal * np.where(normal < 0, self.below, self.above)
        )


def measure_uncertainty(
    estimator: Estimator,
    likelihood: Likelihood,
    found: Estimate,
    refits: int,
    rng: np.random.Generator,
    advance: Callable[[], None],
) -> Uncertainty:
    """The first refits correct the estimate roughly, and the rest measure the bias at that better value."""
    free = estimator.free
    raw = found.parameters.flat[:3]
    centre = raw
    deviations = []
    unconverged = 0
    pilots = round(_PILOT_SHARE * refits)
    for count in (pilots, refits - pilots):
        truth = centre.clip(LOWEST, HIGHEST)
        errors = np.zeros((count, 3))
        for error in errors:
            again = _refit(estimator, likelihood, found, truth, rng)
            error[free] = (again.parameters.flat[:3] - truth)[free]
            unconverged += not again.converged
            advance()
        centre = raw - errors.mean(0)
        deviations.append(errors - errors.mean(0))
    pooled = np.concatenate(deviations)
    covariance = pooled.T @ pooled / (refits - 2)
    spread = np.sqrt(covariance.diagonal())
    reach = student.ppf(0.975, refits - 2) * spread * math.sqrt(1 + 1 / (refits - pilots))
    below, above = reach.copy(), reach.copy()
    for place in free:
        room = centre[place] - LOWEST[place], HIGHEST[place] - max(centre[place], LOWEST[place])
        below[place] = -_widened(likelihood, found, free, place, -reach[place], room[0])
        above[place] = _widened(likelihood, found, free, place, reach[place], room[1])
    scale = np.where(spread > 0, spread, 1)
    return Uncertainty(centre, below, above, covariance / np.outer(scale, scale), unconverged)


def drawn_directions(vectors: Floats, rng: np.random.Generator) -> Floats:
    """For each vector, a unit vector from the cloud that it stands for."""
    doubt = np.maximum(0, 1 - (vectors**2).sum(1, keepdims=True))
    drawn = vectors + np.sqrt(doubt / vectors.shape[1]) * rng.normal(size=vectors.shape)
    return np.asarray(drawn / np.linalg.norm(drawn, axis=1, keepdims=True))


def _refit(
    estimator: Estimator, likelihood: Likelihood, found: Estimate, truth: Floats, rng: np.random.Generator
) -> Estimate:
    """Draw a platform that could have made the log, give it the same exposures, and fit its likes."""
    world: Parameters = found.parameters.with_values(dict(enumerate(truth)))
    parts = world.offsets, likelihood.information(found.parameters).offsets, found.spreads
    for values, information, spread in zip(*parts, strict=True):
        values += rng.normal(size=values.shape) / np.sqrt(information + 1 / spread**2)
    liked = likelihood.simulate(world, drawn_directions(world.starts, rng), rng)
    again = estimator.kind(replace(likelihood.log, liked=liked), likelihood.rules)
    again.tilt = likelihood.tilt
    return descend(again, found, estimator.free)


def _widened(
    likelihood: Likelihood, found: Estimate, free: list[int], place: int, step: float, room: float
) -> float:
    """`step`, lengthened until the log itself rules out a value that far away, or up to `room`.

    Refits alone would give a narrow interval where the loss is flat, since none of them would move.
    """
    step = math.copysign(max(abs(step), 1e-4), step)
    while abs(step) < room:
        moved = found.parameters.with_values({place: found.parameters.flat[place] + step})
        rest = [other for other in free if other != place]
        rise = descend(likelihood, found._replace(parameters=moved), rest).loss - found.loss
        factor = math.sqrt(_Z**2 / 2 / max(rise, 0.2))  # exact if the loss is a parabola
        step *= max(1, factor)
        if factor < 1.5:
            break
    return step


def _as_keys(numbers: Floats) -> Floats:
    values = numbers.clip(LOWEST, HIGHEST)
    values[..., SHARPNESS] = np.exp(values[..., SHARPNESS])
    return values
