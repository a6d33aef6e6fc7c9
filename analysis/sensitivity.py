"""Global sensitivity analysis with SALib: Morris's elementary effects, and Sobol's variance shares."""

import importlib
from typing import Any

import numpy as np
import pandas as pd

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
