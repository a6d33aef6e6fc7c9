"""Whether a run ends in agreement or in two camps.

Lin et al.'s `polarization` is 1 in both cases, and their `consensus` and `bipolarized` need every single
agent within a small radius. These rules tell the two apart in runs that are nearly there, too.
"""

import numpy as np
import pandas as pd

from abm.simulation.catalogue import POLARIZED

LOOSELY_ALIGNED = 0.75
ENDINGS = {
    "consensus": "in consensus",
    "near consensus": "near consensus",
    "one side": "mostly on one side",
    "two camps": "in two opposite camps",
    "loose camps": "in two loose camps",
    "scattered": "scattered",
    "empty": "with an empty platform",
}
"""Each state of the users or the creators, and how a sentence says it."""
AGREEING = ("consensus", "near consensus", "one side")
DEFINITION = (
    "Users or creators are on one side when Lin et al.'s measure is above 0.5 and their division is under a "
    f"quarter of it, and near consensus when that measure also reaches {POLARIZED}. Otherwise they are in "
    f"two opposite camps from {POLARIZED}, in two loose camps from {LOOSELY_ALIGNED}, and scattered below "
    "that. Consensus is everybody within record.radius of one point."
)


def side_endings(last: pd.DataFrame, side: str) -> pd.Series:
    """For each of the runs' last records, the key of `ENDINGS` that fits a side, "user" or "creator"."""
    aligned = last["user_polarization" if side == "user" else "polarization"]
    division = last.get(f"{side}_division", pd.Series(np.nan, last.index))
    # Older runs have no division. It equals the diversity where everybody is at two opposite points.
    close = last[f"{side}_diversity"].fillna(0) < np.where(last["bipolarized"] == 1, 0.25, 0.8)
    one_sided = (aligned > 0.5) & np.where(division.isna(), close, division < aligned / 4)
    cases = {
        "empty": last["polarization"].isna() | last["user_polarization"].isna(),
        "consensus": last["consensus"] == 1,
        "near consensus": one_sided & (aligned >= POLARIZED),
        "one side": one_sided,
        "two camps": aligned >= POLARIZED,
        "loose camps": aligned >= LOOSELY_ALIGNED,
    }
    return pd.Series(np.select(list(cases.values()), list(cases), "scattered"), last.index)


def ending_phrase(users: str | None, creators: str) -> str:
    """With None for the users, only the creators are described."""
    if creators in (users, "empty"):
        return ENDINGS[creators]
    sides = {"users": users, "creators": creators}
    return "with " + " and ".join(f"{who} {ENDINGS[how]}" for who, how in sides.items() if how)
