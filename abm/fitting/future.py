"""Judging fits to the first part of a log by how well they predict its rows, above all the later ones."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.stats import t as student

from abm.arrays import Floats, Ints
from abm.fitting.fitted_log import Log
from abm.fitting.likelihood import Likelihood
from abm.fitting.parameters import Layout, Rules
from abm.kernels.fit.log_arrays import KNOTS

NEGLIGIBLE = 1e-4
"""Losses that differ by less count as equal."""
_LEAST_CHANCE = 1e-300


class Interval(NamedTuple):
    value: float
    low: float
    high: float


class Future:
    """The last `share` of a log's rows, in whole rounds. `past` is the rest.

    A model's *losses* have an entry for each of the log's judged rows. `later` picks those that were held
    out.
    """

    def __init__(self, log: Log, share: float) -> None:
        self.past = log.first(log.rounds_within(1 - share))
        places = np.full(log.round_count, KNOTS - 1.0)
        places[: self.past.round_count] = self.past.rounds.places
        self._log = replace(log.without_exposures(), places=places)
        self.later = slice(int(log.judged.searchsorted(len(self.past))), None)

    def losses(self, rules: Rules, layout: Layout, draws: Iterable[Floats]) -> Floats:
        """Minus the log of the mean chance that draws from a fit to the past give to what happened.

        The later exposures go on moving the agents, and popularity stays as it last was. No later like is
        seen: where the rule needs one, its predicted chance takes its place. A row of the past has been seen,
        so the variance of its loss is added, which stands in for leaving it out (Watanabe's criterion).
        """
        likelihood = Likelihood(self._log, rules, layout)
        unseen = slice(len(self.past), None)
        likelihood.moving_likes[unseen] = self.past.liked.sum() / self.past.consumed.sum()
        needs_likes = self._log.responses != "none" and any(rule.impact.feedback for rule in rules)
        count = 0
        chances, sums, squares = np.zeros((3, len(self._log.judged)))
        for point in draws:
            if needs_likes:
                likelihood.moving_likes[unseen] = likelihood.chances(point)[unseen]
            losses = likelihood.losses(point)
            count += 1
            chances += np.exp(-losses)
            sums += losses
            squares += losses**2
        variances = (squares - sums**2 / count) / (count - 1)
        variances[self.later] = 0
        return np.asarray(variances - np.log(np.maximum(chances / count, _LEAST_CHANCE)))

    def difference(self, losses: Floats, other: Floats, rows: slice = slice(None)) -> Interval:
        judged = self._log.judged[rows]
        return clustered_mean((losses - other)[rows], self._log.users[judged], self._log.creators[judged])

    def is_better(self, losses: Floats, other: Floats, rows: slice = slice(None)) -> bool:
        """Whether one model is clearly better than another, by default over the whole log."""
        return self.difference(losses, other, rows).high < -NEGLIGIBLE

    def by_user(self, losses: Floats) -> Floats:
        return np.bincount(self._log.users[self._log.judged], losses, self._log.user_count).astype(float)

    def share_of_known_users(self) -> float:
        """The share of the later rows whose user has a row in the past."""
        return float(np.isin(self._log.users[len(self.past) :], self.past.users).mean())


def clustered_mean(values: Floats, users: Ints, creators: Ints) -> Interval:
    """A mean with its 95% interval, where the rows of one user, or of one creator, need not be independent.

    The variance is Cameron, Gelbach and Miller's, and never below that of either clustering alone.
    """
    mean = float(values.mean())
    variances = []
    counts = []
    for groups in (users, creators, users.astype(np.int64) * (int(creators.max()) + 1) + creators):
        sums = np.bincount(np.unique(groups, return_inverse=True)[1], values - mean)
        counts.append(max(2, len(sums)))
        variances.append(float(sums @ sums) * counts[-1] / (counts[-1] - 1) / len(values) ** 2)
    variance = max(variances[0] + variances[1] - variances[2], *variances[:2])
    half = float(student.ppf(0.975, min(counts) - 1)) * math.sqrt(variance)
    return Interval(mean, mean - half, mean + half)
