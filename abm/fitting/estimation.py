"""Finding the parameters that explain a log best."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from abm.arrays import Floats
from abm.fitting.descent import minimize
from abm.fitting.fitted_log import Log
from abm.fitting.likelihood import Likelihood
from abm.fitting.parameters import RATES, SHARPNESS, WEAK_PRIOR, Parameters, Rules, Spreads
from abm.kernels.replay import Rule

STILL: Rules = Rule(), Rule()
_NO_TASTE = -30.0
"""The log of a sharpness that is as good as 0."""
_LEAST_TASTE = 0.02
"""Tastes that add less than this to the log-odds have shrunk to nothing."""
_LEAST_SPREAD = 0.03
_MOST_STEPS = 1000


class Estimate(NamedTuple):
    parameters: Parameters
    spreads: Spreads
    loss: float = math.inf
    converged: bool = False


def descend(
    likelihood: Likelihood, start: Estimate, free: Collection[int], care: float = 1, steps: int = _MOST_STEPS
) -> Estimate:
    """The nearest minimum, at the same spreads. Of the rates and the sharpness, only those in `free` move."""
    at, spreads = start.parameters, start.spreads

    def function(flat: Floats) -> tuple[float, Floats]:
        return likelihood.loss_and_gradient(at.like(flat), spreads)

    variances = likelihood.information(at)
    for information, spread in zip(variances.offsets, spreads, strict=True):
        information[:] = 1 / (information + 1 / spread**2)
    variances.raw[:] = 1.0 if at.flat[SHARPNESS] > _NO_TASTE else 0.0
    gradient = function(at.flat)[1]
    for place in (*free, 3):
        nudged = function(at.with_values({place: at.flat[place] + 1e-3}).flat)[1]
        variances.flat[place] = 1 / (
            abs(nudged[place] - gradient[place]) / 1e-3 + 100 / WEAK_PRIOR[place] ** 2
        )
    # Many agents can always gain a little each, long after the rates have settled.
    tolerance = 0.05 * max(1, likelihood.log.agent_count / 400) ** 0.75 / care
    flat, loss, converged = minimize(function, at.flat, variances.flat, tolerance, steps)
    return Estimate(at.like(flat), spreads, loss, converged)


def settle(likelihood: Likelihood, start: Estimate, free: Collection[int], turns: int = 6) -> Estimate:
    """As `descend`, with the spreads estimated too, by turns (MacKay's update)."""
    for _ in range(turns):
        start = descend(likelihood, start, free, care=0.1, steps=60)
        at = start.parameters
        spreads = []
        parts = at.offsets, likelihood.information(at).offsets, start.spreads
        for values, information, spread in zip(*parts, strict=True):
            determined = (information / (information + 1 / spread**2)).sum()
            spreads.append(max(_LEAST_SPREAD, math.sqrt((values**2).sum() / determined)))
        before = start.spreads
        start = start._replace(spreads=Spreads(*spreads))
        if np.allclose(before, spreads, rtol=0.05, atol=0.01):
            break
    return descend(likelihood, start, free)


def within_range(likelihood: Likelihood, found: Estimate, free: Collection[int]) -> Estimate:
    """`found` if its rates are from 0 to 1, or else the best fit with them held at those ends."""
    while outside := _rates_out_of_range(found):
        free = [place for place in free if place not in outside]
        found = descend(likelihood, found._replace(parameters=found.parameters.with_values(outside)), free)
    return found


def _rates_out_of_range(found: Estimate) -> dict[int, float]:
    """For the place of each such rate, the nearer end of the range."""
    rates = {place: found.parameters.flat[place] for place in RATES}
    return {place: min(max(rate, 0), 1) for place, rate in rates.items() if not 0 <= rate <= 1}


def cost(likelihood: Likelihood, estimate: Estimate) -> float:
    """The loss with the offsets integrated out by Laplace's method. It can be compared between models."""
    parts = zip(likelihood.information(estimate.parameters).offsets, estimate.spreads, strict=True)
    return estimate.loss + sum(float(np.log1p(each * spread**2).sum()) / 2 for each, spread in parts)


@dataclass(frozen=True)
class Estimator:
    """The fits to one log. `held` has the numbers that are given and not estimated, by their places."""

    log: Log
    held: dict[int, float]
    kind: type[Likelihood] = Likelihood

    @property
    def free(self) -> list[int]:
        return [place for place in (*RATES, SHARPNESS) if place not in self.held]

    def popularity(self) -> Estimate:
        """The offsets alone: no tastes, and no drift."""
        start = Parameters.zeros(self.log.user_count, self.log.creator_count, 1)
        start.flat[SHARPNESS] = _NO_TASTE
        return settle(self.kind(self.log, STILL), Estimate(start, Spreads()), (), turns=15)

    def still(self, popularity: Estimate, dimensions: int, rng: np.random.Generator) -> Estimate:
        """Tastes that never move. Faint ones shrink to nothing from a sharp start, so they get a second."""
        likelihood = self.kind(self.log, STILL)
        fits = []
        start = Parameters.zeros(self.log.user_count, self.log.creator_count, dimensions)
        start.flat[: -start.raw.size] = popularity.parameters.flat[: -self.log.agent_count]
        errors = self.log.liked - likelihood.chances(popularity.parameters)
        start.raw[:] = _main_patterns(self.log, errors, dimensions, rng)
        free = [] if SHARPNESS in self.held else [SHARPNESS]
        for sharpness in (4, 1):
            start.flat[SHARPNESS] = self.held.get(SHARPNESS, math.log(sharpness))
            warmed = descend(likelihood, Estimate(start, popularity.spreads), (), care=0.1, steps=30)
            fits.append(settle(likelihood, warmed, free))
            if not free or self.has_tastes(fits[-1]):
                break
        return fits[-1]

    def has_tastes(self, still: Estimate) -> bool:
        return Likelihood(self.log, STILL).taste_size(still.parameters) > _LEAST_TASTE

    def drifting(self, rules: Rules, still: Estimate) -> tuple[Likelihood, Estimate]:
        """Let the agents move, starting from still tastes. A rate may come out below 0."""
        likelihood = self.tilted(rules, still)
        start = still._replace(parameters=still.parameters.with_values(self.held))
        return likelihood, settle(likelihood, start, self.free)

    def tilted(self, rules: Rules, still: Estimate) -> Likelihood:
        """The likelihood, less the slope that it has at rates of 0 whatever the order of the rounds.

        Fitting a vector for every agent gives it such a slope. Its mean over all orders is exactly its mean
        over the true order and the reverse, since between them they put each pair of rounds either way round.
        """
        likelihood = self.kind(self.log, rules)
        both = likelihood, self.kind(self.log, rules, likelihood.order[::-1].copy())
        slopes = [each.loss_and_gradient(still.parameters, still.spreads)[1][:2] for each in both]
        likelihood.tilt = -np.mean(slopes, 0)
        return likelihood


def _main_patterns(log: Log, errors: Floats, dimensions: int, rng: np.random.Generator) -> Floats:
    """A unit vector for each agent, from the leading singular vectors of the rows' errors (power method)."""
    users, creators = log.rounds.users, log.rounds.creators
    rows = 1 + np.bincount(np.r_[users, creators], minlength=log.agent_count)
    weights = errors / np.sqrt(rows[users] * rows[creators])
    matrix = coo_array((weights, (users, creators)), (log.agent_count, log.agent_count)).tocsr()
    vectors = rng.normal(size=(log.agent_count, dimensions))
    for _ in range(10):
        vectors = _whitened(matrix.T @ (matrix @ vectors))
    vectors = vectors + _whitened(matrix @ vectors) + 1e-9 * rng.normal(size=vectors.shape)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def _whitened(vectors: Floats) -> Floats:
    """The nearest matrix whose columns are orthonormal, as far as its rank allows."""
    values, axes = np.linalg.eigh(vectors.T @ vectors)
    return np.asarray(vectors @ (axes / np.sqrt(np.abs(values) + 1e-9 * values[-1] + 1e-300)) @ axes.T)
