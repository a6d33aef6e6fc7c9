"""What a calibration concludes: which targets are met, how far each key is pinned down, and what follows."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from abm.analysis.calibration.matching import IMPLAUSIBLE, Match, Tried
from abm.analysis.calibration.tempering import temper
from abm.analysis.intervals import LEVEL
from abm.arrays import Floats

MET, OUT_OF_REACH, IN_CONFLICT, WITHIN_REACH = "met", "out of reach", "in conflict", "within reach"
"""A target is in conflict if some setting meets it, and none meets it together with the others."""
PINNED, FREE, OPEN_BELOW, OPEN_ABOVE, UNMET = (
    "pinned down",
    "not pinned down",
    "open below",
    "open above",
    "unmet",
)
"""A key is open on the side where the accepted values run on to the end of its range."""
ENDS = LEVEL / 2, 1 - LEVEL / 2

_NEAR_THE_END = 0.1
"""An interval runs on to the end of a range if it comes within this share of its own width."""
_FREE_WIDTH = 0.8
_PART_IN_A_CONFLICT = 2.0
_PARTICLES_FOR_ONE = 256


class Stretch(NamedTuple):
    """Of one key, in shares of its range."""

    middle: float
    low: float
    high: float
    status: str


def stretch_of(shares: Floats, weights: Floats) -> Stretch:
    """The median and the 95% interval. An interval that runs on to an end of the range includes that end."""
    order = np.argsort(shares, kind="stable")
    below = np.cumsum(weights[order]) / weights.sum()
    middle, low, high = shares[order][below.searchsorted([0.5, *ENDS]).clip(max=len(shares) - 1)]
    near = _NEAR_THE_END * (high - low)
    is_open_below, is_open_above = low < near, high > 1 - near
    if (is_open_below and is_open_above) or high - low > _FREE_WIDTH:
        status = FREE
    elif is_open_below:
        status = OPEN_BELOW
    else:
        status = OPEN_ABOVE if is_open_above else PINNED
    return Stretch(
        float(middle), 0.0 if is_open_below else float(low), 1.0 if is_open_above else float(high), status
    )


def verdicts(match: Match, accepted: Floats, generator: np.random.Generator) -> list[str]:
    """One for each target. `accepted` are the settings that come closest, whether they meet them or not."""
    misses = match.misses(accepted)
    targets = range(len(match.emulators))
    if misses.worst.min() <= IMPLAUSIBLE:
        return [MET for _ in targets]
    reached = [_is_within_reach(match, target, accepted, generator) for target in targets]
    if not all(reached):
        return [WITHIN_REACH if each else OUT_OF_REACH for each in reached]
    missed = abs(misses.sizes[misses.worst.argmin()]) > _PART_IN_A_CONFLICT
    return [IN_CONFLICT if each or not missed.any() else WITHIN_REACH for each in missed]


def _is_within_reach(match: Match, target: int, accepted: Floats, generator: np.random.Generator) -> bool:
    miss = partial(match.miss_of_one, target)
    alone = temper(lambda shares: -(miss(shares) ** 2) / 2, _PARTICLES_FOR_ONE, accepted.shape[1], generator)
    return bool(abs(miss(np.vstack([accepted, alone.shares]))).min() <= IMPLAUSIBLE)


def share_confirmed(match: Match, fresh: Tried) -> float:
    """The share of some accepted settings whose fresh runs meet every target. It owes nothing to the
    emulators' means."""
    goals = match.goals
    means = fresh.outcomes[:, :, : len(goals.values)].mean(1)
    chances = np.column_stack([each.chance(own) for each, own in zip(match.emulators, means.T, strict=True)])
    allowed = IMPLAUSIBLE * np.sqrt(goals.errors**2 + chances * (1 / goals.runs + 1 / 2))
    rounding = 1e-9 * abs(goals.values)
    return float((abs(means - goals.values) <= allowed + rounding).all(1).mean())


def foreseen(pairs: Floats, runs: float, *, needs_both: bool) -> tuple[float, float, float]:
    """The mean of a quantity, and where 95% of its means over `runs` runs would lie.

    `pairs` is (settings, 2), from accepted settings. The spread of their means is rescaled, from the chance
    in two runs to that in `runs`. The chance in a quantity that needs both runs is left as it is.
    """
    pairs = pairs[np.isfinite(pairs).all(1)]
    if len(pairs) < 2:
        return np.nan, np.nan, np.nan
    means = pairs.mean(1)
    mean, variance = means.mean(), means.var(ddof=1)
    chance = 0.0 if needs_both else pairs.var(1, ddof=1).mean()
    wanted = max(variance - chance / 2, 0) + chance / runs + variance / len(means)
    ends = np.quantile(means, ENDS, method="weibull")
    low, high = mean + (ends - mean) * np.sqrt(wanted / variance if variance else 0)
    return float(mean), float(min(low, mean)), float(max(high, mean))


def theory_weights(log_evidences: Sequence[float | None]) -> list[float]:
    """Each theory's share of the evidence, if all were equally likely before. None is ruled out."""
    logs = np.array([-np.inf if each is None else each for each in log_evidences])
    weights: list[float] = (softmax(logs) if np.isfinite(logs).any() else np.zeros(len(logs))).tolist()
    return weights
