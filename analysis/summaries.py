"""Reduces each run to a few numbers: final values, means over time, and how it ended.

The `measures` tables here have the columns `cell`, `replicate` and `time`, then one for each measure.
"""

from collections.abc import Mapping

import pandas as pd

from abm.analysis.camps import side_endings
from abm.simulation.catalogue import OF_CHURN, POLARIZED, WINDOWED, family, state_name

RUN = ["cell", "replicate"]
"""The columns that identify a run."""
STATES = ("consensus", "bi-polarized", "neither", "empty")


def measure_names(measures: pd.DataFrame) -> list[str]:
    return [name for name in measures.columns if name not in (*RUN, "time", "sampled")]


def summarize(measures: pd.DataFrame, unplayed: Mapping[tuple[int, int], float]) -> pd.DataFrame:
    """A row for each run, and two columns for each measure: its `final` value and its `time_mean`.

    The mean interpolates linearly between records, except that a measure that counts visits holds for the
    whole interval before its record.

    `unplayed` gives the time left in each run that ended early. Such a run's mean must cover the whole
    duration to be comparable, so churn measures keep their last value, and other measures get NaN.
    """
    table = measures.set_index(RUN)
    values = table[measure_names(measures)].astype(float)
    runs = values.groupby(level=RUN, sort=False)
    levels = (values + runs.shift()) / 2
    for name in values:
        if family(str(name)) in WINDOWED:
            levels[name] = values[name]
    lengths = table["time"].groupby(level=RUN, sort=False).diff().to_numpy()[:, None]
    areas, spans = (
        (each * lengths).groupby(level=RUN, sort=False).sum() for each in (levels, levels.notna())
    )
    final = runs.tail(1)
    time_left = pd.Series([unplayed.get(run, 0.0) for run in final.index], final.index)
    final_duration = final.notna().mul(time_left, axis=0)  # how long each final value stands after the end
    means = ((areas + final.fillna(0) * final_duration) / (spans + final_duration)).fillna(final)
    means.loc[time_left > 0, [name for name in values if family(str(name)) not in OF_CHURN]] = float("nan")
    both = pd.concat({"final": final, "time_mean": means}, axis=1, names=["summary", "measure"])
    order = pd.MultiIndex.from_product([values.columns, ["final", "time_mean"]], names=["measure", "summary"])
    return both.swaplevel(axis=1).reindex(columns=order)


def endings(measures: pd.DataFrame) -> pd.DataFrame:
    """A row for each run: its `end` time, its `state` then, and its `time_to_polarization` or NaN.

    Those are by Lin et al.'s definitions. `user_ending` and `creator_ending` are by those of `camps`.
    """
    last = measures.groupby(RUN, sort=False).tail(1).set_index(RUN)
    empty = last["polarization"].isna() | last["user_polarization"].isna()
    states = pd.Series(list(map(state_name, last["consensus"], last["bipolarized"])), last.index)
    reached = measures[measures["polarization"] >= POLARIZED].groupby(RUN)["time"].first()
    columns = {"end": last["time"], "state": states.mask(empty, "empty")}
    sides = {f"{side}_ending": side_endings(last, side) for side in ("user", "creator")}
    return pd.DataFrame(columns).assign(time_to_polarization=reached, **sides)


def outcomes(runs: pd.DataFrame) -> pd.DataFrame:
    """Indexed by cell, from `endings`: the share of runs in each state, and the share that ever polarized.

    The median time counts a run that never polarizes as later than any other, so it exists only where more
    than half do. A mean over those alone would make a policy that saves the slow runs look harmful.
    """
    cells, times = runs.groupby(level="cell"), runs["time_to_polarization"]
    shares = {state: (runs["state"] == state).groupby(level="cell").mean() for state in STATES}
    median = times.fillna(1e300).groupby(level="cell").median()
    polarized = times.notna().groupby(level="cell").mean()
    return pd.DataFrame(
        {"runs": cells.size(), **shares, "polarized": polarized, "median_time": median.where(polarized > 0.5)}
    )
