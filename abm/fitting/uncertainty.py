"""The estimates and their intervals, which span every theory and view of the feed that the log allows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.stats import norm
from scipy.stats import t as student

from abm.arrays import Floats
from abm.fitting.parameters import HIGHEST_RATE, KEYS, key_values, raw_values
from abm.fitting.posterior import Posterior

LOWEST, HIGHEST = raw_values([0, 0, 1e-3]), raw_values([HIGHEST_RATE, HIGHEST_RATE, 1e3])
_Z = float(norm.ppf(0.975))
_BATCHES = 5
_POINTS = 4000


class Spread(NamedTuple):
    """Of some numbers along one chain: their means, and how far their 95% intervals reach on either side."""

    centre: Floats
    reach: Floats

    @classmethod
    def of(cls, steps: Floats) -> Self:
        """Neighbouring steps are alike, so the means of batches say how many independent draws they are
        worth."""
        variances = steps.var(0)
        of_the_mean = (
            np.var([batch.mean(0) for batch in np.array_split(steps, _BATCHES)], 0, ddof=1) / _BATCHES
        )
        worth = np.divide(
            variances, of_the_mean, out=np.full_like(variances, math.inf), where=of_the_mean > 0
        )
        return cls(steps.mean(0), student.ppf(0.975, worth) * np.sqrt(variances + of_the_mean))


@dataclass(frozen=True)
class Uncertainty:
    """(3,) arrays, for the numbers that stand for KEYS."""

    centre: Floats
    low: Floats
    high: Floats
    correlation: Floats

    @classmethod
    def of(cls, posteriors: Sequence[Posterior], weights: Mapping[str, float]) -> Self:
        """The estimate lies midway between those under the first one's theory.

        The interval covers all of their intervals and, for each view of the feed, that of the theories'
        mixture.
        """
        steps = [each.numbers[:, : len(KEYS)] for each in posteriors]
        centres, reaches = np.moveaxis(np.array([Spread.of(each) for each in steps]), 1, 0)
        # A rate below 0 counts from 0, so that an interval never shrinks to a point.
        centres = centres.clip(LOWEST, HIGHEST)
        own = [place for place, each in enumerate(posteriors) if each.theory == posteriors[0].theory]
        ends = [*(centres - reaches)[own], *(centres + reaches)[own]]
        for view in own:
            mixture = [
                centre + reach * _normal_points(weights[each.theory])
                for each, centre, reach in zip(posteriors, centres, reaches, strict=True)
                if each.evidence == posteriors[view].evidence
            ]
            ends += list(np.quantile(np.concatenate(mixture), [0.025, 0.975], 0))
        low, high = np.min(ends, 0), np.max(ends, 0)
        covariance = np.cov(np.concatenate([steps[place] for place in own]).T)
        scale = np.sqrt(covariance.diagonal()) + 1e-12
        return cls(centres[own].mean(0), low, high, covariance / np.outer(scale, scale))

    def values(self) -> Floats:
        return _as_keys(self.centre)

    def lows(self) -> Floats:
        return _as_keys(self.low)

    def highs(self) -> Floats:
        return _as_keys(self.high)

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        """(count, 3) values of the keys. Of each, 2.5% lie beyond either end of its interval."""
        normal = rng.multivariate_normal(np.zeros(len(KEYS)), self.correlation, count, method="eigh") / _Z
        return _as_keys(
            self.centre + normal * np.where(normal < 0, self.centre - self.low, self.high - self.centre)
        )


def _normal_points(weight: float) -> Floats:
    """A column of as many points as this weight is due, spread normally with 95% of them within ±1."""
    count = math.ceil(weight * _POINTS)
    return np.asarray(norm.ppf((np.arange(count)[:, None] + 0.5) / max(1, count)) / _Z)


def _as_keys(numbers: Floats) -> Floats:
    return key_values(numbers.clip(LOWEST, HIGHEST))
