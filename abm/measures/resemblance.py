"""A run beside the log that it started from."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from abm.arrays import Floats, Ints, State
from abm.data.log_counts import LogCounts
from abm.kernels.layout import CONSUMED, LIKED, REPEATED, SHOWN
from abm.measures.visits import gini
from abm.measures.window import ratio
from abm.state.context import Context

CURVE_POINTS = np.linspace(0, 1, 51)
_STANDARD_ERRORS = 3


class Aspect(NamedTuple):
    label: str
    tolerance: float
    """A larger difference is a poor match. The like rate's is a share of the log's value."""


ASPECTS = {
    "like_rate": Aspect("Like rate", 0.1),
    "attention_gini": Aspect("Inequality of attention", 0.1),
    "activity_gini": Aspect("Inequality of activity", 0.1),
    "repeat_share": Aspect("Share of repeats", 0.1),
    "popularity_correlation": Aspect("Correlation of popularity", 0.2),
}


class Traffic(NamedTuple):
    """What is compared, for the log's users and creators. A share that is not known is NaN."""

    of_users: Ints
    of_creators: Ints
    like_rate: float
    repeat_share: float


def traffic_of_log(counts: LogCounts) -> Traffic:
    return Traffic(
        counts.of_users,
        counts.of_creators,
        counts.like_rate if counts.has_dislikes else math.nan,
        math.nan if counts.repeat_share is None else counts.repeat_share,
    )


def traffic_of_run(context: Context, *, are_impressions: bool) -> Traffic:
    """Since time 0. A post is not its creator, so repeats of posts say nothing of the log's."""
    creators = context.creators
    rows = creators.exposure if are_impressions else creators.exposure - creators.records["skipped"]
    totals = context.log.totals
    sums = context.consumption.arrays.sums
    return Traffic(
        context.users.exposure[: context.users.founders],
        rows[: creators.founders],
        ratio(totals[LIKED], totals[SHOWN] if are_impressions else rows.sum()),
        math.nan if context.items.are_posts else ratio(sums[REPEATED], sums[CONSUMED]),
    )


def compare(log: Traffic, run: Traffic) -> State:
    """The `values` of each aspect and the Lorenz `curves` of the inequalities, as pairs of the log's and the
    run's, and the number of `rows` on which the like rate rests.

    Chance makes few rows look unequal, so the side with more is thinned to the size of the other.
    """
    rng = np.random.default_rng(0)
    attention = _of_equal_size(log.of_creators, run.of_creators, rng)
    activity = _of_equal_size(log.of_users, run.of_users, rng)
    # One half of the log is the yardstick, and the other shows how well anything could correlate with it.
    half = rng.binomial(log.of_creators, 0.5)
    rivals = _of_equal_size(log.of_creators - half, run.of_creators, rng)
    values = {
        "like_rate": [log.like_rate, run.like_rate],
        "attention_gini": [gini(each) if each.any() else math.nan for each in attention],
        "activity_gini": [gini(each) if each.any() else math.nan for each in activity],
        "repeat_share": [log.repeat_share, run.repeat_share],
        "popularity_correlation": [_correlation(half, each) for each in rivals],
    }
    curves = {"attention_gini": attention, "activity_gini": activity}
    return {
        "values": values,
        "curves": {name: [_lorenz(each).tolist() for each in pair] for name, pair in curves.items()},
        "rows": int(run.of_creators.sum()),
        "creators": len(run.of_creators),
    }


def resemblance_table(runs: list[State]) -> pd.DataFrame:
    """The means over these results of `compare`. Where a side has no value, `matches` is missing."""
    rows = []
    for name, aspect in ASPECTS.items():
        log, run = pd.DataFrame([each["values"][name] for each in runs], dtype=float).mean()
        allowed = aspect.tolerance * (log if name == "like_rate" else 1)
        allowed = max(allowed, _STANDARD_ERRORS * _standard_error(name, log, runs))
        shortfall = log - run if name == "popularity_correlation" else abs(log - run)
        rows.append((name, log, run, None if math.isnan(shortfall) else shortfall <= allowed))
    return pd.DataFrame(rows, columns=["measure", "log", "simulation", "matches"]).astype(
        {"matches": "boolean"}
    )


def _standard_error(name: str, value: float, runs: list[State]) -> float:
    """Roughly, where it can exceed the tolerance: for rare likes, and for a correlation over few creators."""
    if name == "like_rate":
        return math.sqrt(value * (1 - value) / max(1, sum(each["rows"] for each in runs)))
    if name == "popularity_correlation":
        return float((1 - value**2) / math.sqrt(runs[0]["creators"]))
    return 0


def _of_equal_size(first: Ints, second: Ints, rng: np.random.Generator) -> list[Ints]:
    size = min(first.sum(), second.sum())
    return [
        each if each.sum() == size else rng.binomial(each.astype(np.int64), size / each.sum())
        for each in (first, second)
    ]


def _correlation(first: Ints, second: Ints) -> float:
    if not (np.ptp(first) and np.ptp(second)):
        return math.nan
    return float(np.corrcoef(np.log1p(first), np.log1p(second))[0, 1])


def _lorenz(counts: Ints) -> Floats:
    """The share of the rows that goes to each share of the agents, from the top."""
    shares = np.r_[0, np.sort(counts)[::-1].cumsum()] / max(1, counts.sum())
    return np.asarray(np.interp(CURVE_POINTS, np.linspace(0, 1, len(shares)), shares))
