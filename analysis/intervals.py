"""Means over the replicates with their 95% intervals, and which of many differences are clear."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaincinv, stdtr, stdtrit

from abm.arrays import Bools, Floats, Ints

LEVEL = 0.05
SEVERAL = -1


class Doubt(NamedTuple):
    """What more runs do not average away: the error of a fit, of a survey or of a calibration."""

    draws: Floats
    """(replicates, keys): each replicate's draw of a fit's or a survey's error."""
    weight: float = 1.0
    """That error's variance, over that of the draws."""
    calibrated: Sequence[Floats] = ()
    """For each theory, (replicates, keys): where each replicate's settings lie among the accepted ones."""
    cells_per_theory: int = 1

    def theory_of(self, cells: Iterable[int]) -> int:
        """The number of the theory that these cells share, or else SEVERAL."""
        theories = {cell // self.cells_per_theory for cell in cells}
        return theories.pop() if len(theories) == 1 else SEVERAL

    def variance(self, values: Floats, theories: Ints | int) -> Floats:
        """For each column of `values`, whose theories have these numbers."""
        variance = np.zeros(values.shape[1])
        if self.draws.shape[1]:
            variance += self.weight * variance_caused(values, self.draws)
        theories = np.broadcast_to(theories, variance.shape)
        for theory in np.unique(theories).tolist() if self.calibrated else ():
            places = np.hstack(self.calibrated) if theory == SEVERAL else self.calibrated[theory]
            variance[theories == theory] += variance_caused(values[:, theories == theory], places)
        return variance


class Means(NamedTuple):
    """Each field has an entry for each column of the values. One value gives no interval."""

    mean: Floats
    error: Floats
    """The standard error, with any `Doubt`."""
    runs: Ints

    @property
    def margin(self) -> Floats:
        """Half the width of Student's interval."""
        return np.asarray(stdtrit(self.runs - 1.0, 1 - LEVEL / 2) * self.error)

    def p_values(self, least_error: Floats | float = 0.0) -> Floats:
        """Of Student's test against zero. It is NaN where there is no interval, or every value is zero."""
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = abs(self.mean) / np.maximum(self.error, least_error)
        return np.asarray(2 * stdtr(self.runs - 1.0, -ratio))


def means_of(values: Floats, doubt: Doubt | None = None, theories: Ints | int = SEVERAL) -> Means:
    """`values` is (replicates, columns), and what is not finite there is left out."""
    known = np.isfinite(values)
    runs = known.sum(0)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.where(known, values, 0).sum(0) / runs
        variance = (np.where(known, values - mean, 0) ** 2).sum(0) / (runs - 1) / runs
    if doubt is not None:
        variance = variance + doubt.variance(values, theories)
    return Means(mean, np.sqrt(np.where(runs > 1, variance, np.nan)), runs)


def share_interval(share: float, count: int) -> tuple[float, float]:
    """Clopper and Pearson's interval, for a share of so many cases."""
    if not count:
        return np.nan, np.nan
    hits = round(share * count)
    low = betaincinv(hits, count - hits + 1, LEVEL / 2) if hits else 0
    high = betaincinv(hits + 1, count - hits, 1 - LEVEL / 2) if hits < count else 1
    return float(low), float(high)


def variance_caused(values: Floats, errors: Floats) -> Floats:
    """For each column of `values`, (runs, columns), the variance caused by `errors`, (runs, keys).

    It is what a linear regression explains beyond chance or, with too few runs for one, all of the variance.
    """
    variances, known = np.zeros(values.shape[1]), np.isfinite(values)
    for runs in np.unique(known, axis=1).T:
        count = int(runs.sum())
        if count < 2:
            continue
        columns = (runs == known.T).all(1)
        x, y = (each - each.mean(0) for each in (errors[runs], values[runs][:, columns]))
        slopes, _, rank, _ = np.linalg.lstsq(x, y, rcond=None)
        spare = count - 1 - rank
        chance = ((y - x @ slopes) ** 2).sum(0) / spare if spare >= 2 else 0
        variances[columns] = np.maximum(0, (y**2).sum(0) / (count - 1) - chance)
    return variances


def rejected_by_holm(p_values: Floats, weights: Floats) -> Bools:
    """Holm's weighted step-down test. The chance that it rejects any true hypothesis is at most LEVEL."""
    order = np.argsort(p_values / weights, kind="stable")
    weight_left = weights[order][::-1].cumsum()[::-1]
    passes = p_values[order] <= LEVEL * weights[order] / weight_left
    rejected = np.zeros(len(order), bool)
    rejected[order] = np.logical_and.accumulate(passes)
    return rejected


def intervals(values: pd.DataFrame, by: list[str], doubt: Doubt | None = None) -> pd.DataFrame:
    """For each group of rows and each column: the `mean`, its interval `low` to `high`, and the `count`.

    `by` starts with `cell`, and the rows of a group are its replicates.
    """
    groups = values.groupby(level=by, sort=False)
    replicates = values.index.get_level_values("replicate").to_numpy(int)
    most = replicates.max(initial=0) + 1 if doubt is None else len(doubt.draws)
    table = np.full((most, groups.ngroups, values.shape[1]), np.nan)
    table[replicates, groups.ngroup().to_numpy()] = values.to_numpy(float)
    rows, columns = groups.size().index.to_frame(index=False), values.columns.to_frame(index=False)
    theories = rows["cell"].to_numpy(int) // (doubt.cells_per_theory if doubt else 1)
    found = means_of(table.reshape(most, -1), doubt, theories.repeat(len(columns)))
    columns.columns = [name or "measure" for name in values.columns.names]
    return rows.merge(columns, how="cross").assign(
        mean=found.mean, low=found.mean - found.margin, high=found.mean + found.margin, count=found.runs
    )


def within_range(table: pd.DataFrame, range_of: Callable[[str], tuple[float, float]]) -> pd.DataFrame:
    """A table of levels from `intervals`, with each interval cut off where its measure's range ends."""
    ranges = {name: range_of(name) for name in table["measure"].unique()}
    least, most = (
        table["measure"].map({k: v[end] for k, v in ranges.items()}).astype(float) for end in (0, 1)
    )
    # Rounding may put a mean just outside. One that is far outside shows a wrong range, and is left alone.
    inside = table["mean"].between(least - 1e-9, most + 1e-9)
    cut = {name: table[name].mask(inside, table[name].clip(least, most)) for name in ("mean", "low", "high")}
    return table.assign(**cut)


def differences(values: pd.DataFrame, controls: Mapping[int, int]) -> pd.DataFrame:
    """Each row minus the matching row of its control. The index is `cell`, `replicate` and maybe `time`."""
    own = values[values.index.isin(list(controls), level="cell")]
    partners = own.index.to_frame().assign(cell=lambda rows: rows["cell"].map(controls).astype(int))
    return own - values.reindex(pd.MultiIndex.from_frame(partners)).to_numpy()
