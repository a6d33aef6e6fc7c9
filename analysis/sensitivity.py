"""Global sensitivity analysis with SALib: Morris's elementary effects, and Sobol's variance shares."""

import importlib
from typing import Any

import numpy as np
import pandas as pd

from abm.analysis.folder import ResultFolder
from abm.analysis.intervals import means_of
from abm.analysis.summaries import checked_summary
from abm.arrays import Floats
from abm.errors import InputError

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


def study_indices(
    data: ResultFolder, measure: str, summary: str = "final", *, of_effects: bool = False
) -> pd.DataFrame:
    """`indices` of the mean over the replicates, for each `arm` and, if the study has any, each `theory`.

    With `of_effects` they are of the mean difference from the control, for each arm that has one.
    """
    cells, analysis = data.cells, data.manifest["sensitivity"]
    values = data.by_replicate(data.checked_names([measure])[0], checked_summary(summary))
    if of_effects:
        if not cells.controls:
            raise InputError("This study has no arm with a control, and so no effect.")
        values = values - values[[cells.controls.get(cell, cell) for cell in range(len(cells))]]
    means = means_of(values.T).mean
    sample, parts = np.array(analysis["sample"]), []
    for first in range(0, len(cells), len(sample)):
        if first in cells.controls or not of_effects:
            rows = indices(analysis["method"], cells.keys, sample, means[first : first + len(sample)])
            parts.append(cells.table.drop(columns=cells.keys).iloc[[first]].merge(rows, how="cross"))
    return pd.concat(parts, ignore_index=True)
