"""Each run in a few numbers. `measures` has the columns `cell`, `replicate`, `time`, then the measures."""

from collections.abc import Mapping

import pandas as pd

from abm.simulation.catalogue import OF_CHURN, POLARIZED, WINDOWED, family, state_name

RUN = ["cell", "replicate"]
STATES = ("consensus", "bi-polarized", "neither", "empty")


def measure_names(measures: pd.DataFrame) -> list[str]:
    return [name for name in measures.columns if name not in (*RUN, "time", "sampled")]


def summarize(measures: pd.DataFrame, unplayed: Mapping[tuple[int, int], float]) -> pd.DataFrame:
    """Indexed by run, with a column for each (measure, summary): its `final` value and its `time_mean`.

    The mean joins records by straight lines. A measure that counts visits holds for the whole interval
    before its record. `unplayed` gives the time left in each run that ended early. Its mean must still cover
    the whole duration, or it would be compared with a mean over another span.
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
    left = pd.Series([unplayed.get(run, 0.0) for run in final.index], final.index)
    held = final.notna().mul(left, axis=0)  # how long each final value stands after the end
    means = ((areas + final.fillna(0) * held) / (spans + held)).fillna(final)
    means.loc[left > 0, [name for name in values if family(str(name)) not in OF_CHURN]] = float("nan")
    both = pd.concat({"final": final, "time_mean": means}, axis=1, names=["summary", "measure"])
    order = pd.MultiIndex.from_product([values.columns, ["final", "time_mean"]], names=["measure", "summary"])
    return both.swaplevel(axis=1).reindex(columns=order)


def endings(measures: pd.DataFrame) -> pd.DataFrame:
    """Indexed by run: its `end` time, its `state` then, and its `time_to_polarization`, if it got there."""
    last = measures.groupby(RUN, sort=False).tail(1).set_index(RUN)
    empty = last["polarization"].isna() | last["user_polarization"].isna()
    states = pd.Series(list(map(state_name, last["consensus"], last["bipolarized"])), last.index)
    reached = measures[measures["polarization"] >= POLARIZED].groupby(RUN)["time"].first()
    columns = {"end": last["time"], "state": states.mask(empty, "empty")}
    return pd.DataFrame(columns).assign(time_to_polarization=reached)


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
