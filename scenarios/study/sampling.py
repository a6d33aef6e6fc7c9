"""The points at which a sensitivity analysis runs."""

import importlib
from collections.abc import Callable
from typing import Any

from abm.analysis.sensitivity import problem
from abm.arrays import Floats
from abm.scenarios.study.plan import Sensitivity


def unit_sample(analysis: Sensitivity, seed: int) -> Floats:
    """(points, keys) in the unit cube."""
    sampler = importlib.import_module(f"SALib.sample.{analysis.method}")
    options = {"calc_second_order": False} if analysis.method == "sobol" else {}
    # SALib takes a seed of 0 for no seed.
    cube: Floats = sampler.sample(
        problem(list(analysis.ranges)), analysis.samples, seed=seed % 2**31 + 1, **options
    )
    return cube


def sample_points(
    analysis: Sensitivity, seed: int, takes: Callable[[str, float], bool]
) -> list[dict[str, Any]]:
    """`takes(key, value)` says whether a value is allowed, which tells the keys that need whole numbers."""
    columns: list[Any] = []
    for shares, (key, (low, high)) in zip(
        unit_sample(analysis, seed).T, analysis.ranges.items(), strict=True
    ):
        if takes(key, low) and not takes(key, low + min(0.5, (high - low) / 2)):
            columns.append((low + shares * (high - low + 1)).clip(max=high).astype(int).tolist())
        else:
            columns.append((low + shares * (high - low)).clip(max=high).tolist())
    return [dict(zip(analysis.ranges, values, strict=True)) for values in zip(*columns, strict=True)]
