"""Whether the order of a log's rounds matters: drift should explain the true order better than shuffled
ones."""

from collections.abc import Sequence

import numpy as np

from abm.arrays import Floats
from abm.fitting.fitted_log import Log
from abm.fitting.likelihood import Likelihood
from abm.fitting.parameters import Layout, Rules


def gains(
    log: Log,
    rules: Rules,
    layout: Layout,
    still: Sequence[Floats],
    rates: list[int],
    shuffles: int,
    rng: np.random.Generator,
) -> Floats:
    """For the true order and then each shuffled one, how much a little drift would lower the loss of still
    tastes.

    `still` has draws from a fit with rates of 0. Each of the `rates` has its slope there, in standard
    deviations from the mean over the orders, and the steeper counts. If nobody moves, the true order is like
    any other.
    """
    slopes = np.zeros((1 + shuffles, len(rates)))
    for number, slope in enumerate(slopes):
        likelihood = Likelihood(log.shuffled(rng) if number else log, rules, layout)
        slope[:] = sum(likelihood.gradient(point)[rates] for point in still)
    return np.asarray(((slopes.mean(0) - slopes) / (slopes.std(0) + 1e-12)).max(1))


def chance_of_such_a_gain(gains: Floats) -> float:
    return float((gains >= gains[0]).mean())
