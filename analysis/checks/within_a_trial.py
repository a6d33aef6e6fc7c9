"""What one trial sees of one outcome, beside the paired runs in which nobody and everybody is treated."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import nctdtr, ndtri, stdtr, stdtrit

from abm.analysis.intervals import LEVEL
from abm.arrays import Bools, Floats, Ints

WANTED_POWER = 0.8
_ROUNDING = 1e-12
_AS_GOOD_AS_NORMAL = 10_000


class OneRun(NamedTuple):
    """A field is NaN where the run cannot give it."""

    estimate: float
    launch: float
    direct: float
    spillover: float
    bias: float
    power: float
    """1 if the trial's own test is significant, and else 0."""
    treated: float
    """How many users."""
    enrolled: float
    lacking: float
    """How many of those have no value."""
    units: float
    treated_units: float
    treated_variance: float
    """Between the means of the treated units."""
    untreated_variance: float


def one_run(trial: Floats, nobody: Floats, launch: Floats, treated: Bools, units: Ints) -> OneRun:
    """Each array has an entry for each user who was there when the trial began."""
    known = np.isfinite(trial)
    estimate = _mean(trial[treated]) - _mean(trial[~treated])
    launched = _mean(launch) - _mean(nobody)
    change = trial - nobody
    ones, others = (_unit_means(trial[side & known], units[side & known]) for side in (treated, ~treated))
    # One unit shows no variance, so that of all units after the launch stands in.
    spread = ones if len(ones) > 1 else _unit_means(launch, units)
    return OneRun(
        estimate=estimate,
        launch=launched,
        direct=_mean(change[treated]),
        spillover=_mean(change[~treated]),
        bias=estimate - launched,
        power=_is_significant(ones, others),
        treated=int(treated.sum()),
        enrolled=len(trial),
        lacking=int((~known).sum()),
        units=len(ones) + len(others),
        treated_units=len(ones),
        treated_variance=_variance(spread),
        untreated_variance=_variance(others),
    )


def users_needed(effect: float, typical: OneRun) -> float:
    """In all, for that test to find this effect with the WANTED_POWER, if a run's variances stay the same."""
    if not 0 < typical.treated_units < typical.units or math.isnan(effect):
        return math.nan
    if abs(effect) < _ROUNDING:
        return math.inf
    share = typical.treated_units / typical.units
    one, other = typical.treated_variance, typical.untreated_variance
    assumed = math.sqrt((share * one + (1 - share) * other) / (share * (1 - share)))
    actual = math.sqrt(one / share + other / (1 - share))
    normal = ((ndtri(1 - LEVEL / 2) * assumed + ndtri(WANTED_POWER) * actual) / effect) ** 2
    units = np.ceil(np.maximum(normal, max(3, 1 / min(share, 1 - share))) - 1e-9)
    while actual > _ROUNDING and units < _AS_GOOD_AS_NORMAL:
        critical = stdtrit(units - 2, 1 - LEVEL / 2) * assumed / actual
        if not nctdtr(units - 2, abs(effect) * math.sqrt(units) / actual, critical) > 1 - WANTED_POWER:
            break
        units += 1
    return float(np.ceil(units * typical.enrolled / typical.units - 1e-9))


def _is_significant(ones: Floats, others: Floats) -> float:
    """Student's test with a pooled variance. Unlike Welch's, it keeps its level when few are treated."""
    freedom = len(ones) + len(others) - 2
    if not (len(ones) and len(others) and freedom):
        return math.nan
    difference = abs(ones.mean() - others.mean())
    squares = sum(((side - side.mean()) ** 2).sum() for side in (ones, others))
    error = math.sqrt(squares / freedom * (1 / len(ones) + 1 / len(others)))
    return float(2 * stdtr(freedom, -difference / max(error, _ROUNDING)) < LEVEL)


def _unit_means(values: Floats, units: Ints) -> Floats:
    known = np.isfinite(values)
    _, places, sizes = np.unique(units[known], return_inverse=True, return_counts=True)
    return np.asarray(np.bincount(places, values[known], len(sizes)) / sizes)


def _mean(values: Floats) -> float:
    known = values[np.isfinite(values)]
    return float(known.mean()) if len(known) else math.nan


def _variance(values: Floats) -> float:
    return float(values.var(ddof=1)) if len(values) > 1 else math.nan
