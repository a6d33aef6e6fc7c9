"""The one table of comparisons. Every difference that a report tells, and every verdict, is a row of it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from abm.analysis import contrasts
from abm.analysis.contrasts import Contrast, Terms
from abm.analysis.folder import ResultFolder
from abm.analysis.intervals import LEVEL, means_of, rejected_by_holm
from abm.analysis.same_people import departures
from abm.analysis.summaries import SUMMARIES
from abm.arrays import Bools, Floats

NEGLIGIBLE = 5e-5
"""A difference smaller than this is never clear. It is in the column's `ResultFolder.unit`."""
MINOR_WEIGHT = 0.1
"""What a row weighs in Holm's test, unless it is one that the report would lead with."""
_ROUNDING = 1e-12

RISES, FALLS, UNCLEAR, UNKNOWN = "rises", "falls", "unclear", "unknown"
GROWS, SHRINKS, SHIFTS = "grows", "shrinks", "shifts"
"""For what has a size and a sign: a gap, or an effect. It shifts if only the signed difference is clear."""
GROWS_ACROSS, SHRINKS_ACROSS, CROSSES = "grows across zero", "shrinks across zero", "crosses zero"

_SUPPORTING = (contrasts.STEP, contrasts.GAP, contrasts.HEADCOUNT)


class Comparison(NamedTuple):
    """A row of the table. `number` is its place there."""

    number: int
    kind: str
    cell: int
    control: int
    key: str
    measure: str
    summary: str
    before: float
    after: float
    effect: float
    low: float
    high: float
    pairs: int
    p: float
    clear: bool
    direction: str
    size_effect: float
    """|after| − |before|, where the direction is about size."""
    size_low: float
    size_high: float
    people: float
    """On how many agents a SAME_PEOPLE row rests."""
    repeated: bool
    """Whether an earlier row of its kind compares the very same runs."""


def comparison_table(data: ResultFolder) -> pd.DataFrame:
    """The columns are the fields of `Comparison`, and its `number` is the index."""
    table = pd.concat(list(_parts(data)), ignore_index=True)
    table["repeated"] = table.duplicated(["kind", "key", "test"])
    units = {name: data.unit(name) for name in table["measure"].unique()}
    table["negligible"] = NEGLIGIBLE * table["measure"].map(units).astype(float)
    table["clear"], second_level = _clear(data, table)
    has_size = table["kind"].isin(contrasts.OF_EFFECTS) | table["measure"].isin(
        filter(data.columns.gap, data.names)
    )
    has_size &= table["kind"] != contrasts.GAP
    table["direction"] = _directions(table, has_size, second_level)
    table.loc[~has_size, ["size_effect", "size_low", "size_high"]] = np.nan
    return table[list(Comparison._fields[1:])]


def compare(
    data: ResultFolder, planned: Sequence[Contrast], columns: Sequence[tuple[str, str]]
) -> pd.DataFrame:
    """A row for each contrast and each (measure, summary), with its numbers but no verdict."""
    values = np.stack([data.by_replicate(*column) for column in columns], axis=2)
    earlier = values
    if any(each.kind == contrasts.COURSE for each in planned):
        earlier = np.stack([data.by_replicate(measure, "start") for measure, _ in columns], axis=2)
    before = _weighted_sums([each.before for each in planned], earlier)
    after = _weighted_sums([each.after for each in planned], values)
    return _rows(data, planned, columns, before, after)


def _parts(data: ResultFolder) -> Iterator[pd.DataFrame]:
    cells, lead = data.cells, data.focus[0]
    yield compare(data, contrasts.effects(cells), list(product(data.names, SUMMARIES)))
    if data.manifest["sensitivity"]:
        return
    over_the_run = [lead] if cells.controls else data.names
    yield compare(data, contrasts.courses(cells), [(name, "final") for name in over_the_run])
    of_the_answer = [*contrasts.along_the_sweep(cells), *contrasts.interactions(cells, data.settings)]
    if data.columns.gap(lead):
        of_the_answer += contrasts.gaps(cells)
    yield compare(data, of_the_answer, list(product([lead], SUMMARIES)))
    yield from _of_departures(data)


def _of_departures(data: ResultFolder) -> Iterator[pd.DataFrame]:
    for found in departures(data, data.told):
        headcount = contrasts.between(contrasts.HEADCOUNT, found.cell, found.control)
        column = f"{found.side[:-1]}_count", "final"
        yield _rows(data, [headcount], [column], *found.headcounts[:, :, None])
        if found.measures:
            columns = [(name, data.columns.summary(name)) for name in found.measures]
            sides = np.stack(list(found.measures.values()), axis=2)
            same = headcount._replace(kind=contrasts.SAME_PEOPLE, key=found.side)
            yield _rows(data, [same], columns, *sides).assign(people=found.in_both)


def _weighted_sums(sides: Sequence[Terms], values: Floats) -> Floats:
    """From (cells, replicates, columns) to (replicates, sides × columns). A sum with a missing run is NaN."""
    cells, replicates, columns = values.shape
    rows = [row for row, terms in enumerate(sides) for _ in terms]
    members = [cell for terms in sides for cell, _ in terms]
    weights = [weight for terms in sides for _, weight in terms]
    matrix = sparse.csr_array((weights, (rows, members)), shape=(len(sides), cells))
    sums: Floats = (matrix @ values.reshape(cells, -1)).reshape(len(sides), replicates, columns)
    return sums.transpose(1, 0, 2).reshape(replicates, len(sides) * columns)


def _rows(
    data: ResultFolder,
    planned: Sequence[Contrast],
    columns: Sequence[tuple[str, str]],
    before: Floats,
    after: Floats,
) -> pd.DataFrame:
    """`before` and `after` are (replicates, contrasts × columns)."""
    names = pd.DataFrame(
        [(each.kind, each.cell, each.control, each.key, _runs_compared(data, each)) for each in planned],
        columns=["kind", "cell", "control", "key", "test"],
    ).astype({"cell": int, "control": int})
    table = names.merge(pd.DataFrame(columns, columns=["measure", "summary"]), how="cross")
    table["test"] = list(zip(table["test"], table["measure"], table["summary"], strict=True))

    paired = np.isfinite(before) & np.isfinite(after)
    before, after = np.where(paired, before, np.nan), np.where(paired, after, np.nan)
    theories = np.repeat([_theory_of(data, each) for each in planned], len(columns)).astype(int)
    first, second, difference, total = (
        means_of(each, data.doubt, theories) for each in (before, after, after - before, after + before)
    )
    counts_visits = np.tile([data.columns.counts_visits(measure) for measure, _ in columns], len(planned))
    on_the_scale = np.tile([data.is_on_the_scale(measure) for measure, _ in columns], len(planned)).astype(
        bool
    )
    least_spread = _least_spread(before, after, counts_visits, on_the_scale)
    least_error = least_spread / np.sqrt(np.maximum(1, difference.runs))
    # |a| − |b| has the sign of (a − b)(a + b), so its interval is that of one of those two factors.
    size = abs(second.mean) - abs(first.mean)
    size_margin = np.where(first.mean * second.mean < 0, total.margin, difference.margin)
    return table.assign(
        before=first.mean,
        after=second.mean,
        effect=difference.mean,
        low=difference.mean - difference.margin,
        high=difference.mean + difference.margin,
        pairs=difference.runs,
        p=difference.p_values(least_error),
        p_of_sum=total.p_values(),
        p_of_sides=np.maximum(first.p_values(), second.p_values()),
        size_effect=size,
        size_low=size - size_margin,
        size_high=size + size_margin,
        people=np.nan,
    )


def _theory_of(data: ResultFolder, contrast: Contrast) -> int:
    return data.doubt.theory_of(cell for cell, _ in contrast.after + contrast.before) if data.doubt else 0


def _least_spread(before: Floats, after: Floats, counts_visits: Bools, on_the_scale: Bools) -> Floats:
    """Half a step, for a measure that moves in steps.

    A few of its pairs can differ by the very same amount by chance, which Student's test would take for
    certainty. The step of a whole number is 1. Otherwise that common difference stands for it, unless no run
    leaves the measure to chance. A position or a distance is whole only by the choice of its unit.
    """
    differences = after - before
    step = np.fmax.reduce(abs(differences), initial=0)
    is_tied = _width(differences) < _ROUNDING
    is_random = counts_visits | (_width(before) > _ROUNDING)
    is_whole = ~((before % 1 > 0) | (after % 1 > 0)).any(0) & ~on_the_scale
    return np.select([is_whole, is_tied & is_random], [0.5, step / 2], 0.0)


def _width(values: Floats) -> Floats:
    return np.asarray(np.fmax.reduce(values) - np.fmin.reduce(values))


def _runs_compared(data: ResultFolder, contrast: Contrast) -> tuple[object, ...]:
    """Equal for contrasts that are one test: cells can share their runs, and a span can be an effect."""

    def runs(terms: Iterable[tuple[int, float]]) -> Terms:
        return tuple((data.cells.entries[cell]["runs"], weight) for cell, weight in terms)

    apart = contrast.kind in (contrasts.COURSE, contrasts.SAME_PEOPLE, contrasts.HEADCOUNT)
    return contrast.kind if apart else "", runs(contrast.after), runs(contrast.before)


def _clear(data: ResultFolder, table: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Which rows are clear, by Holm's test within two families: the leading measure, and all the others.

    It also gives Bonferroni's level for each row, at which a claim about its size or sign is tested.
    """
    is_main = table["measure"].isin(data.told) & ~table["kind"].isin(_SUPPORTING)
    is_main &= table["summary"] == table["measure"].map({n: data.columns.summary(n) for n in data.names})
    if data.cells.controls:
        is_main &= table["kind"] != contrasts.COURSE
    rows = pd.DataFrame(
        {
            "test": pd.factorize(table["test"])[0],
            "p": table["p"],
            "weight": np.where(is_main, 1.0, MINOR_WEIGHT),
            "leads": table["measure"] == data.focus[0],
        }
    )
    tests = rows.dropna().groupby("test").max().assign(rejected=False, level=0.0)
    for _, family in tests.groupby("leads"):
        weights = family["weight"].to_numpy()
        tests.loc[family.index, "rejected"] = rejected_by_holm(family["p"].to_numpy(), weights)
        tests.loc[family.index, "level"] = LEVEL * weights / weights.sum()
    rejected = rows["test"].isin(tests.index[tests["rejected"]])
    return rejected & (table["effect"].abs() >= table["negligible"]), rows["test"].map(tests["level"])


def _directions(table: pd.DataFrame, has_size: pd.Series, level: pd.Series) -> pd.Series:
    resized = (np.maximum(table["p"], table["p_of_sum"]) <= level) & (
        table["size_effect"].abs() >= table["negligible"]
    )
    crosses = (table["before"] * table["after"] < 0) & (table["p_of_sides"] <= level)
    grows = table["size_effect"] > 0
    cases = {
        UNKNOWN: table["pairs"] < 2,
        UNCLEAR: ~table["clear"],
        RISES: ~has_size & (table["effect"] > 0),
        FALLS: ~has_size,
        GROWS_ACROSS: resized & crosses & grows,
        SHRINKS_ACROSS: resized & crosses,
        CROSSES: crosses,
        GROWS: resized & grows,
        SHRINKS: resized,
    }
    return pd.Series(np.select(list(cases.values()), list(cases), SHIFTS), table.index, dtype=object)
