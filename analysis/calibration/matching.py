"""How well any setting meets the targets, as far as the runs so far show.

A target is taken to be the mean of some runs, plus its own error. So at the true setting

    target − emulated mean ~ N(0, error² + chance / runs + the emulator's error)

and the targets' chances are correlated, since they come from the same runs.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import chi2, norm

from abm.analysis.calibration.emulator import Emulator
from abm.arrays import Bools, Floats

IMPLAUSIBLE = 3.0
"""A setting that misses a target by more standard deviations than this does not meet it."""
_TRUST_IN_CORRELATIONS = 0.95
_NEIGHBOURS = 3
_LEAST_SUCCESS = 1e-12


class Goals(NamedTuple):
    """Each field has an entry for each target."""

    values: Floats
    errors: Floats
    runs: Floats
    needs_both: Bools
    """Whether it takes both runs of a setting to measure, as unpredictability does."""


class Tried(NamedTuple):
    shares: Floats
    """(settings, keys): how far along its range each key was."""
    outcomes: Floats
    """(settings, 2, quantities), with NaN where a run failed or had no value."""

    @property
    def succeeded(self) -> Bools:
        return np.asarray(np.isfinite(self.outcomes).all((1, 2)))

    @property
    def deviations(self) -> Floats:
        """(settings, quantities). Their variance is that between runs."""
        return np.asarray((self.outcomes[:, 0] - self.outcomes[:, 1]) / np.sqrt(2))


class Misses(NamedTuple):
    """Each field is by setting."""

    sizes: Floats
    """(settings, targets): the mean minus the target, in standard deviations."""
    together: Floats
    """The squared Mahalanobis distance from all targets."""
    log_likelihood: Floats

    @property
    def worst(self) -> Floats:
        """The largest miss, of one target or of all together, in standard deviations."""
        joint = norm.isf(chi2.sf(self.together, self.sizes.shape[1]).clip(min=1e-300) / 2)
        return np.asarray(np.maximum(abs(self.sizes).max(1), joint))


class Match:
    """`features` turns shares into the emulators' inputs."""

    def __init__(self, goals: Goals, tried: Tried, features: Callable[[Floats], Floats]) -> None:
        self.goals = goals
        self._features = features
        self._succeeded = tried.succeeded
        self._neighbours = KDTree(features(tried.shares))
        good = Tried(tried.shares[self._succeeded], tried.outcomes[self._succeeded])
        means = good.outcomes.mean(1)
        self.emulators = [
            Emulator(features(good.shares), means[:, n], None if needs_both else good.deviations[:, n])
            for n, needs_both in enumerate(goals.needs_both)
        ]
        self._shared_chance = self._correlations(means) / np.maximum.outer(goals.runs, goals.runs)

    def predict(self, shares: Floats) -> tuple[Floats, Floats, Floats]:
        """The fields of `Prediction`, each (settings, targets)."""
        features = self._features(shares)
        means, errors, chances = np.array([each.predict(features) for each in self.emulators]).transpose(
            1, 2, 0
        )
        return means, errors, chances

    def misses(self, shares: Floats) -> Misses:
        means, errors, chances = self.predict(shares)
        spreads = np.sqrt(chances)
        covariances = spreads[:, :, None] * spreads[:, None, :] * self._shared_chance
        diagonal = np.arange(len(self.emulators))
        covariances[:, diagonal, diagonal] += self.goals.errors**2 + errors
        gaps = means - self.goals.values
        together = (gaps * np.linalg.solve(covariances, gaps[:, :, None])[:, :, 0]).sum(1)
        log_density = -(together + np.linalg.slogdet(2 * np.pi * covariances)[1]) / 2
        sizes = gaps / np.sqrt(covariances[:, diagonal, diagonal])
        return Misses(sizes, together, log_density + np.log(self._success(shares)))

    def log_likelihood(self, shares: Floats) -> Floats:
        return self.misses(shares).log_likelihood

    def miss_of_one(self, target: int, shares: Floats) -> Floats:
        """By how many standard deviations each setting misses this target."""
        mean, error, chance = self.emulators[target].predict(self._features(shares))
        variance = self.goals.errors[target] ** 2 + chance / self.goals.runs[target] + error
        return np.asarray((mean - self.goals.values[target]) / np.sqrt(variance))

    def _success(self, shares: Floats) -> Floats:
        """The chance that a setting gives a value at all, as its nearest tried ones did."""
        if self._succeeded.all():
            return np.ones(len(shares))
        _, nearest = self._neighbours.query(self._features(shares), _NEIGHBOURS)
        return np.asarray(self._succeeded[nearest].mean(1).clip(min=_LEAST_SUCCESS))

    def _correlations(self, means: Floats) -> Floats:
        """Between the targets' chances, in the later half of the settings, which lie nearer the targets."""
        columns = []
        for emulator, own in zip(self.emulators, means.T, strict=True):
            spread = np.sqrt(emulator.chance(own))
            column = np.divide(emulator.deviations, spread, out=np.zeros(len(own)), where=spread > 0)
            later = column[len(own) // 2 :]
            columns.append(later / (np.linalg.norm(later) or 1))
        correlations: Floats = _TRUST_IN_CORRELATIONS * np.array(columns) @ np.array(columns).T
        np.fill_diagonal(correlations, 1)
        return correlations
