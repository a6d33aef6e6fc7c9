"""Reduces each run to two numbers for each measure: its `final` value, and its `time_mean`.

The `measures` tables here have the columns `cell`, `replicate` and `time`, then one for each measure.
"""

import numpy as np
import pandas as pd

from abm.errors import InputError
from abm.measures.period import Period
from abm.run.catalogue import MeasureColumns

RUN = ["cell", "replicate"]
"""The columns that identify a run."""
SUMMARIES = ("final", "time_mean")


def checked_summary(summary: str) -> str:
    if summary not in SUMMARIES:
        raise InputError(f'summary must be "final" or "time_mean", not {summary!r}.')
    return summary


def measure_names(measures: pd.DataFrame) -> list[str]:
    return [name for name in measures.columns if name not in (*RUN, "time", "sampled")]


def is_empty(records: pd.DataFrame) -> pd.Series:
    """Whether the platform lacks users or creators."""
    return records["creator_diversity"].isna() | records["user_diversity"].isna()


def summarize(
    measures: pd.DataFrame,
    columns: MeasureColumns,
    period: Period,
    unplayed: pd.Series,
    counted: dict[str, pd.DataFrame],
) -> pd.DataFrame:
    """A row for each run, and a column for each measure and summary.

    `unplayed` has, by run, how much of its duration is left after its last record. `counted` has, for each
    summary, what the runs themselves counted for the measures that count visits.
    """
    if period.end is not None:
        measures = measures[measures["time"] <= period.end]
    table = measures.set_index(RUN)
    values = table[measure_names(measures)].astype(float)
    final = values.groupby(level=RUN, sort=False).tail(1).copy()
    areas, spans = _integrals(values, table["time"], columns, period.start)

    last_time = table["time"].groupby(level=RUN, sort=False).last()
    end = last_time + unplayed if period.end is None else period.end
    time_left = (end - last_time.clip(lower=period.start)).round(9)
    stopped = time_left > 0
    lasting = final.notna().mul(time_left, axis=0)
    means = ((areas + final.fillna(0) * lasting) / (spans + lasting)).fillna(final)

    both = {"final": final, "time_mean": means}
    unknown = pd.DataFrame()
    if stopped.any():
        unknown = _unknown_after_the_end(final, columns).mul(stopped, axis=0)
    for summary, found in both.items():
        if summary in counted:
            names = [
                name for name in counted[summary].columns if name in found and columns.counts_visits(name)
            ]
            found[names] = counted[summary][names]
        if stopped.any():
            both[summary] = found.mask(unknown)
    order = pd.MultiIndex.from_product([values.columns, SUMMARIES], names=["measure", "summary"])
    return pd.concat(both, axis=1, names=["summary", "measure"]).swaplevel(axis=1).reindex(columns=order)


def _integrals(
    values: pd.DataFrame, times: pd.Series, columns: MeasureColumns, start: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For each run and measure: its integral from `start` on, and how long it has a value in that time.

    Records are joined by straight lines, but a count of visits stands for the whole time before its record.
    """
    before = values.groupby(level=RUN, sort=False).shift()
    time_before = times.groupby(level=RUN, sort=False).shift().to_numpy(float)[:, None]
    time = times.to_numpy(float)[:, None]
    begin = np.clip(start, time_before, time)
    at_begin = before + (values - before) * ((begin - time_before) / (time - time_before))
    levels = (at_begin + values) / 2
    # A record of followed_share covers only the last unit of time.
    counts = [name for name in values if columns.counts_visits(str(name)) and name != "followed_share"]
    levels[counts] = values[counts]
    areas, spans = (each * (time - begin) for each in (levels, levels.notna()))
    return areas.groupby(level=RUN, sort=False).sum(), spans.groupby(level=RUN, sort=False).sum()


def _unknown_after_the_end(final: pd.DataFrame, columns: MeasureColumns) -> pd.DataFrame:
    """Which of the last values could still have changed, had the run gone on."""
    unknown = pd.DataFrame(True, final.index, final.columns)
    for name in final:
        measure = columns.get(str(name))
        if measure and measure.once_empty == "stays":
            unknown[name] = ~is_empty(final)
        elif measure and measure.once_empty == "stays at 0" and not columns.gap(str(name)):
            unknown[name] = ~(is_empty(final) & (final[name] == 0))
    return unknown
