"""How much the items' shares of the likes differ between the replicates of one cell."""

from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

from abm.analysis.folder import ResultFolder
from abm.analysis.intervals import means_of
from abm.arrays import Floats, State
from abm.errors import InputError


def stored_likes(data: ResultFolder, cell: int, replicate: int) -> State:
    likes: State | None = data.read_part(cell, replicate, "likes")
    if likes:
        return likes
    if data.run_records[cell, replicate].get("posts"):
        raise InputError(
            f"{data.cells.describe(cell)} has posts, and likes are kept only where each creator is one item."
        )
    raise InputError("These runs are from before likes were kept. Run the study again, into another folder.")


def unpredictability(data: ResultFolder) -> pd.DataFrame:
    """A row for each cell. A run without a new like has no shares, and is left out."""
    replicates = defaultdict(list)
    for cell, replicate, _ in data.runs():
        replicates[cell].append(replicate)
    rows = [(cell, *mean_difference(shares_of_likes(data, cell, own))) for cell, own in replicates.items()]
    return pd.DataFrame(rows, columns=["cell", "unpredictability", "low", "high", "runs"])


def mean_difference(shares: Floats) -> tuple[float, float, float, int]:
    """For (runs, items): the mean over the items and the pairs of runs, its interval, and the runs.

    Pairs that share a run are not independent, so the interval is the jackknife's, over the runs.
    """
    runs, items = shares.shape
    if runs < 2:
        return np.nan, np.nan, np.nan, runs
    sums = squareform(pdist(shares, "cityblock")).sum(1) / items
    mean = sums.sum() / (runs * (runs - 1))
    if runs == 2:
        return mean, np.nan, np.nan, runs
    without_each = (sums.sum() - 2 * sums) / ((runs - 1) * (runs - 2))
    pseudo_values = runs * mean - (runs - 1) * without_each
    margin = means_of(pseudo_values[:, None]).margin[0]
    return mean, max(0.0, mean - margin), mean + margin, runs


def shares_of_likes(data: ResultFolder, cell: int, replicates: list[int]) -> Floats:
    """(runs, items): each item's share of a run's new likes."""
    runs = [stored_likes(data, cell, replicate) for replicate in replicates]
    needed = "Unpredictability needs the same catalogue in every replicate"
    if any(run["newcomers"] for run in runs):
        raise InputError(f"{needed}, and in {data.cells.describe(cell)} new creators arrive.")
    if len({run["checksum"] for run in runs}) > 1:
        raise InputError(
            f"{needed}, and in {data.cells.describe(cell)} each draws its own creators. Set "
            "creators.fixed_catalogue to true, and run again."
        )
    new = np.array([run["final"] - run["start"] for run in runs], float)
    new = new[new.any(1)]
    return np.asarray(new / new.sum(1, keepdims=True))
