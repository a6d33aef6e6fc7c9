"""Paired differences between cells, and their 95% intervals.

Replicate r draws the same random numbers in every cell, so cells are compared replicate by replicate.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from abm.arrays import Floats


def variance_from_fit(values: Floats, errors: Floats) -> Floats:
    """For each column of `values`, (runs, columns), the variance caused by `errors`, (runs, keys).

    More runs do not average away the error of a fit, so this is added whole to the variance of their mean. It
    is what a linear regression explains beyond chance or, with too few runs for one, all of the variance.
    """
    variances, known = np.zeros(values.shape[1]), np.isfinite(values)
    for runs in np.unique(known, axis=1).T:
        if (count := int(runs.sum())) < 2:
            continue
        columns = (runs == known.T).all(1)
        x, y = (each - each.mean(0) for each in (errors[runs], values[runs][:, columns]))
        slopes, _, rank, _ = np.linalg.lstsq(x, y, rcond=None)
        spare = count - 1 - rank
        chance = ((y - x @ slopes) ** 2).sum(0) / spare if spare >= 2 else 0
        variances[columns] = np.maximum(0, (y**2).sum(0) / (count - 1) - chance)
    return variances


def intervals(values: pd.DataFrame, by: list[str], errors: Floats | None = None) -> pd.DataFrame:
    """For each group of rows and each column: the `mean`, Student's interval `low` to `high`, and `count`.

    One value gives no interval. `errors` has each replicate's draw of a fit's errors, if there are any.
    """
    groups = values.groupby(level=by, sort=False)
    mean, count = groups.mean(), groups.count()
    deviation = groups.std().to_numpy() / np.sqrt(count.to_numpy())
    if errors is not None and len(values):
        drawn, table = errors[values.index.get_level_values("replicate")], values.to_numpy(float)
        members = pd.Series(range(len(values))).groupby(groups.ngroup().to_numpy())
        added = [variance_from_fit(table[rows], drawn[rows]) for _, rows in members]
        deviation = np.sqrt(deviation**2 + added)
    margin = stdtrit(count.to_numpy() - 1.0, 0.975) * deviation
    rows, columns = mean.index.to_frame(index=False), mean.columns.to_frame(index=False)
    columns.columns = [name or "measure" for name in mean.columns.names]
    means = mean.to_numpy()
    numbers = {"mean": means, "low": means - margin, "high": means + margin, "count": count.to_numpy()}
    return rows.merge(columns, how="cross").assign(**{name: each.ravel() for name, each in numbers.items()})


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


def signed_sum(values: pd.DataFrame, terms: list[tuple[int, int]]) -> pd.DataFrame:
    """Σ sign × (the cell's rows), over the (sign, cell) `terms`, labelled as cell 0.

    A replicate that any of the cells lacks is NaN.
    """
    total: Any = sum(sign * values.xs(cell, level="cell") for sign, cell in terms)
    return pd.concat({0: pd.DataFrame(total)}, names=["cell"])


def as_effects(table: pd.DataFrame) -> pd.DataFrame:
    """A table from `intervals`, with its columns named for paired differences."""
    return table.rename(columns={"mean": "effect", "count": "pairs"})
