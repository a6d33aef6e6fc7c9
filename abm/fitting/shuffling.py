"""Does the order of the rounds matter? Drift must explain the true order better than shuffled ones."""

from typing import NamedTuple

import numpy as np

from abm.arrays import Ints
from abm.fitting.estimation import Estimate, Estimator, descend, within_range
from abm.fitting.likelihood import Likelihood


class Ordered(NamedTuple):
    """A fit in one order. `gain` is how far its loss lies below that of still tastes."""

    gain: float
    rates: tuple[float, float]


def fit_in_order(estimator: Estimator, true: Likelihood, still: Estimate, order: Ints) -> Ordered:
    """Fit the log with its rounds replayed in this order.

    Whole rounds are moved, so sittings and audiences stay together. Popularity keeps to the true times, so
    still tastes have the same loss in every order.
    """
    likelihood = estimator.kind(true.log, true.rules, order)
    likelihood.tilt = true.tilt
    start = still._replace(parameters=still.parameters.with_values(estimator.held))
    found = within_range(likelihood, descend(likelihood, start, estimator.free), estimator.free)
    user_rate, creator_rate = found.parameters.flat[:2].tolist()
    return Ordered(still.loss - found.loss if user_rate or creator_rate else 0.0, (user_rate, creator_rate))


def chance_of_such_a_gain(true: Ordered, shuffled: list[Ordered]) -> float:
    """The permutation test's p-value."""
    return float((1 + np.sum([each.gain >= true.gain for each in shuffled])) / (1 + len(shuffled)))
