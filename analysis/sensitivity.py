"""Global sensitivity analysis with SALib: Morris's elementary effects, and Sobol's variance shares."""

import importlib
from typing import Any

import numpy as np
import pandas as pd

from abm.analysis.folder import ResultFolder
from abm.arrays import Floats

_INDICES = {"morris": ("mu_star", "mu", "sigma"), "sobol": ("S1", "ST")}


def problem(keys: list[str]) -> dict[str, Any]:
    """SALib's problem definition, in which every key runs from 0 to 1."""
    return {"num_vars": len(keys), "names": keys, "bounds": [[0.0, 1.0]] * len(keys)}


def indices(method: str, keys: list[str], sample: Floats, outcome: Floats) -> pd.DataFrame:
    """A row for each `key` and `index`, with its `value` and, where SALib bootstraps one, a 95% interval.

    `outcome` is one number for each point of `sample`. Morris's effects are per whole range of a key.
    """
    analyze = importlib.import_module(f"SALib.analyze.{method}").analyze
    if not np.isfinite(outcome).all() or (method == "sobol" and np.ptp(outcome) < 1e-12):
        found = {}  # a point is missing, or there is no variance to share out
    elif method == "morris":
        found = analyze(problem(keys), sample, outcome, seed=1)
    else:
        found = analyze(problem(keys), outcome, calc_second_order=False, seed=1)
    parts = []
    for index in _INDICES[method]:
        value, margin = (np.asarray(found.get(name, np.nan), float) for name in (index, f"{index}_conf"))
        parts.append(
            pd.DataFrame(
                {"key": keys, "index": index, "value": value, "low": value - margin, "high": value + margin}
            )
        )
    return pd.concat(parts, ignore_index=True)


def study_indices(data: ResultFolder, measure: str, summary: str = "final") -> pd.DataFrame:
    """`indices` of the mean over the replicates, for each `arm` and, if the study has any, each `theory`."""
    cells, analysis = data.cells, data.manifest["sensitivity"]
    means = data.cell_means(summary)[data.checked_names([measure])[0]].reindex(range(len(cells)))
    sample, parts = np.array(analysis["sample"]), []
    for first in range(0, len(cells), len(sample)):
        rows = indices(analysis["method"], cells.keys, sample, means.to_numpy()[first : first + len(sample)])
        parts.append(cells.table.drop(columns=cells.keys).iloc[[first]].merge(rows, how="cross"))
    return pd.concat(parts, ignore_index=True)
