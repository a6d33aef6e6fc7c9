"""Judging fits to the first part of a log by how well they predict the rest."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.stats import t as student

from abm.arrays import Floats, Ints
from abm.fitting.fitted_log import Log
from abm.fitting.likelihood import Likelihood
from abm.fitting.parameters import KNOTS, Parameters, Rules

NEGLIGIBLE = 1e-4
"""Losses that differ by less count as equal, since a descent that stops a step sooner can cause as much."""
_FEEDBACK_PASSES = 3


class Interval(NamedTuple):
    value: float
    low: float
    high: float


class Future:
    """The last `share` of a log's rows, in whole rounds. `past` is the rest."""

    def __init__(self, log: Log, share: float) -> None:
        self.log = log
        self.past = log.first(log.rounds_within(1 - share))
        self.rows = slice(len(self.past), None)

    def losses(self, rules: Rules, fitted: Parameters) -> Floats:
        """Minus the log of the chance that a fit to the past gives to each later like or dislike.

        The later exposures go on moving the agents, and popularity stays as it last was. No later like is
        seen: where the rule needs one, its predicted chance takes its place.
        """
        places = np.full(self.log.round_count, KNOTS - 1.0)
        places[: self.past.round_count] = self.past.shares_done * (KNOTS - 1)
        unseen = self.log.liked.copy()
        unseen[self.rows] = self.past.liked.mean()
        likelihood = Likelihood(replace(self.log, liked=unseen), rules, places=places)
        passes = 1
        if any(rule.impact.feedback for rule in rules):
            passes += _FEEDBACK_PASSES
        for _ in range(passes):
            unseen[self.rows] = likelihood.chances(fitted)[self.rows]
        chances = unseen[self.rows]
        return -np.log(np.where(self.log.liked[self.rows] > 0, chances, 1 - chances))

    def difference(self, losses: Floats, other: Floats) -> Interval:
        return clustered_mean(
            losses - other, self.log.rounds.users[self.rows], self.log.rounds.creators[self.rows]
        )

    def share_of_known_users(self) -> float:
        """The share of the later rows whose user has a row in the past."""
        return float(np.isin(self.log.rounds.users[self.rows], self.past.rounds.users).mean())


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
