"""A quick stand-in for the simulation: what one quantity comes to at any setting, and how much chance
adds."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.linalg.blas import dtrmm
from scipy.ndimage import uniform_filter1d
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from abm.arrays import Floats

_MOST_FOR_TUNING = 240
"""The kernel's few parameters are fitted to so many settings, spread over all waves."""
_FEWEST_POOLED = 16
_LOG_LENGTHS, _LOG_SIGNAL, _LOG_ROUGHNESS = np.log([0.03, 100]), np.log([0.01, 1000]), np.log([1e-7, 1])
"""The bounds of each parameter. The variances are relative to that of the quantity over the settings."""


class Prediction(NamedTuple):
    """Each field has an entry for each setting."""

    mean: Floats
    error: Floats
    """The variance of that mean, as the emulator's estimate."""
    chance: Floats
    """The variance between runs."""


class Emulator:
    """A Gaussian process with Matérn's 5/2 kernel, and a length scale for each feature.

    The variance between runs is taken to depend on the setting only through the mean, as that of a share
    does.
    """

    def __init__(self, features: Floats, means: Floats, deviations: Floats | None) -> None:
        """`features` is (settings, features), from 0 to 1, and `means` are those of each setting's two runs.

        `deviations` are their differences over √2. A quantity that takes both runs to measure has none.
        """
        self._features = features
        self._centre = means.mean()
        self._unit = means.std() or abs(self._centre) or 1.0
        self._values = (means - self._centre) / self._unit
        if deviations is None:
            self._fit(np.zeros(len(means)))
            deviations = np.sqrt(2) * self._unit * self._left_out_residuals()
        self.deviations = deviations
        order = np.argsort(means, kind="stable")
        pooled = max(_FEWEST_POOLED, len(means) // 6)
        self._chance_by_mean = means[order], uniform_filter1d(deviations[order] ** 2, pooled).clip(min=0)
        self._fit(self.chance(means) / 2 / self._unit**2)

    def chance(self, means: Floats) -> Floats:
        return np.asarray(np.interp(means, *self._chance_by_mean))

    def predict(self, features: Floats) -> Prediction:
        near = self._signal * _matern(cdist(features / self._lengths, self._features / self._lengths))
        mean = self._centre + self._unit * (near @ self._weights)
        explained = (dtrmm(1.0, self._inverse_root, near.T, lower=True, overwrite_b=True) ** 2).sum(0)
        error = (self._signal - explained).clip(min=0) + self._roughness
        return Prediction(mean, error * self._unit**2, self.chance(mean))

    def _fit(self, noise: Floats) -> None:
        count, width = self._features.shape
        chosen = np.unique(np.linspace(0, count - 1, _MOST_FOR_TUNING).astype(int))
        found = minimize(
            _surprise,
            np.log([*[0.7] * width, 1.0, 0.01]),
            (self._features[chosen], self._values[chosen], noise[chosen]),
            jac=True,
            method="L-BFGS-B",
            bounds=[*[_LOG_LENGTHS] * width, _LOG_SIGNAL, _LOG_ROUGHNESS],
            options={"maxiter": 40, "ftol": 1e-5},
        )
        self._lengths = np.exp(found.x[:width])
        self._signal, self._roughness = np.exp(found.x[width:])
        scaled = self._features / self._lengths
        covariance = self._signal * _matern(cdist(scaled, scaled)) + np.diag(noise + self._roughness)
        root = cholesky(covariance, lower=True)
        self._weights = cho_solve((root, True), self._values)
        self._inverse_root = np.asfortranarray(solve_triangular(root, np.eye(count), lower=True))

    def _left_out_residuals(self) -> Floats:
        """Each value minus what the others predict for it."""
        return np.asarray(self._weights / (self._inverse_root**2).sum(0))


def _matern(distances: Floats) -> Floats:
    scaled = np.sqrt(5) * distances
    return np.asarray((1 + scaled * (1 + scaled / 3)) * np.exp(-scaled))


def _surprise(logs: Floats, features: Floats, values: Floats, noise: Floats) -> tuple[float, Floats]:
    """Minus the log of the marginal likelihood, but for a constant, and its slope in each of `logs`."""
    scaled = features / np.exp(logs[:-2])
    signal, roughness = np.exp(logs[-2:])
    distances = cdist(scaled, scaled)
    smooth = signal * _matern(distances)
    root = cholesky(smooth + np.diag(noise + roughness), lower=True)
    inverse = cho_solve((root, True), np.eye(len(values)))
    weights = inverse @ values
    by_covariance = (inverse - np.outer(weights, weights)) / 2
    by_square = (
        by_covariance * signal * 5 / 3 * (1 + np.sqrt(5) * distances) * np.exp(-np.sqrt(5) * distances)
    )
    by_lengths = [(by_square * (column[:, None] - column) ** 2).sum() for column in scaled.T]
    slopes = [*by_lengths, (by_covariance * smooth).sum(), roughness * np.trace(by_covariance)]
    return float(values @ weights / 2 + np.log(np.diag(root)).sum()), np.array(slopes)
