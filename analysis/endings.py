"""Whether a run ends in agreement or in two camps.

Lin et al.'s `polarization` is 1 in both cases, and their `consensus` and `bipolarized` need every single
agent within a small radius. These rules tell the two apart in runs that are nearly there, too.
A flat space has no such measures, so there the agents' last positions decide, as heaps.py says.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from abm.analysis import heaps
from abm.analysis.intervals import LEVEL
from abm.analysis.summaries import RUN, is_empty
from abm.arrays import Floats
from abm.run.catalogue import POLARIZED, state_name

LOOSELY_ALIGNED = 0.75
AGREEING = ("consensus", "near consensus", "one side")
STATES = ("consensus", "bi-polarized", "neither", "empty")
FLAT_STATES = ("consensus", "neither", "empty")
EARLY = "early"
UNRECORDED = "unrecorded"

LastPoints = Callable[[int, int, float], dict[str, Floats]]
"""From a cell, a replicate and its end to where each "user" and "creator" then stands, from 0 to 1."""


def side_endings(last: pd.DataFrame, side: str) -> pd.Series:
    """For each of the runs' last records, how a side ends: "user" or "creator"."""
    aligned = last["user_polarization" if side == "user" else "polarization"]
    division = last.get(f"{side}_division", pd.Series(np.nan, last.index))
    # Older runs have no division. It equals the diversity where everybody is at two opposite points.
    close = last[f"{side}_diversity"].fillna(0) < np.where(last["bipolarized"] == 1, 0.25, 0.8)
    one_sided = (aligned > 0.5) & np.where(division.isna(), close, division < aligned / 4)
    cases = {
        "empty": is_empty(last),
        "consensus": last["consensus"] == 1,
        "near consensus": one_sided & (aligned >= POLARIZED),
        "one side": one_sided,
        "two camps": aligned >= POLARIZED,
        "loose camps": aligned >= LOOSELY_ALIGNED,
    }
    return pd.Series(np.select(list(cases.values()), list(cases), "scattered"), last.index)


def endings(measures: pd.DataFrame) -> pd.DataFrame:
    """A row for each run: its `end` time, its `state` then, and its `time_to_polarization` or NaN.

    Those are by Lin et al.'s definitions. `user_ending` and `creator_ending` are by `side_endings`.
    """
    last = _last_records(measures)
    states = pd.Series(list(map(state_name, last["consensus"], last["bipolarized"])), last.index)
    reached = measures[measures["polarization"] >= POLARIZED].groupby(RUN)["time"].first()
    columns = {"end": last["time"], "state": states.mask(is_empty(last), "empty")}
    sides = {f"{side}_ending": side_endings(last, side) for side in ("user", "creator")}
    return pd.DataFrame(columns).assign(time_to_polarization=reached, **sides)


def flat_endings(measures: pd.DataFrame, last_points: LastPoints) -> pd.DataFrame:
    """As `endings`, for a flat space, where no run has a `time_to_polarization`."""
    last = _last_records(measures)
    rows = []
    for (cell, replicate), end, agreed, empty in zip(
        last.index, last["time"], last["consensus"], is_empty(last), strict=True
    ):
        state = "empty" if empty else state_name(agreed, 0)
        row = {"end": end, "state": state, "user_ending": state, "creator_ending": state}
        if state == "neither":
            for side, points in last_points(cell, replicate, end).items():
                row[f"{side}_ending"] = heaps.shape(points) if len(points) else UNRECORDED
        rows.append(row)
    return pd.DataFrame(rows, last.index)


def _last_records(measures: pd.DataFrame) -> pd.DataFrame:
    return measures.groupby(RUN, sort=False).tail(1).set_index(RUN)


def flat_outcomes(runs: pd.DataFrame) -> pd.DataFrame:
    """Indexed by cell, from `flat_endings`: the share of runs in each state."""
    return _shares(runs, FLAT_STATES)


def _shares(runs: pd.DataFrame, states: tuple[str, ...]) -> pd.DataFrame:
    shares = {state: (runs["state"] == state).groupby(level="cell").mean() for state in states}
    return pd.DataFrame({"runs": runs.groupby(level="cell").size(), **shares})


def outcomes(runs: pd.DataFrame) -> pd.DataFrame:
    """Indexed by cell, from `endings`: the share of runs in each state, and the share that ever polarized.

    The median time counts a run that never polarizes as later than any other, so it exists only where more
    than half do. A mean over those alone would make a policy that saves the slow runs look harmful.
    """
    times = runs["time_to_polarization"]
    median = times.fillna(1e300).groupby(level="cell").median()
    polarized = times.notna().groupby(level="cell").mean()
    return _shares(runs, STATES).assign(polarized=polarized, median_time=median.where(polarized > 0.5))


def ending_counts(runs: pd.DataFrame) -> pd.DataFrame:
    """From `endings`: a row for each cell and each way in which its runs end, the most common first.

    `could_miss` is the largest share of runs that an ending can have, and still be absent from all of a
    cell's runs in 5% of studies.
    """
    counts = runs.groupby(["cell", "user_ending", "creator_ending"]).size().rename("runs").reset_index()
    counts["of"] = counts.groupby("cell")["runs"].transform("sum")
    counts["could_miss"] = 1 - LEVEL ** (1 / counts["of"])
    return counts.sort_values(["cell", "runs"], ascending=[True, False], kind="stable", ignore_index=True)
