"""Whether a run ends in agreement or in two camps.

Lin et al.'s `polarization` is 1 in both cases, and their `consensus` and `bipolarized` need every single
agent within a small radius. These rules tell the two apart in runs that are nearly there, too.
"""

import numpy as np
import pandas as pd

from abm.analysis.intervals import LEVEL
from abm.analysis.summaries import RUN, is_empty
from abm.run.catalogue import POLARIZED, state_name

LOOSELY_ALIGNED = 0.75
AGREEING = ("consensus", "near consensus", "one side")
STATES = ("consensus", "bi-polarized", "neither", "empty")
EARLY = "early"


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
    last = measures.groupby(RUN, sort=False).tail(1).set_index(RUN)
    states = pd.Series(list(map(state_name, last["consensus"], last["bipolarized"])), last.index)
    reached = measures[measures["polarization"] >= POLARIZED].groupby(RUN)["time"].first()
    columns = {"end": last["time"], "state": states.mask(is_empty(last), "empty")}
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


def ending_counts(runs: pd.DataFrame) -> pd.DataFrame:
    """From `endings`: a row for each cell and each way in which its runs end, the most common first.

    `could_miss` is the largest share of runs that an ending can have, and still be absent from all of a
    cell's runs in 5% of studies.
    """
    counts = runs.groupby(["cell", "user_ending", "creator_ending"]).size().rename("runs").reset_index()
    counts["of"] = counts.groupby("cell")["runs"].transform("sum")
    counts["could_miss"] = 1 - LEVEL ** (1 / counts["of"])
    return counts.sort_values(["cell", "runs"], ascending=[True, False], kind="stable", ignore_index=True)
