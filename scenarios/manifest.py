"""manifest.json: what a study is, and what it was run with."""

import platform
from functools import cache
from importlib.metadata import PackageNotFoundError, version

from abm.arrays import State
from abm.scenarios.design import Design
from abm.scenarios.identity import identities
from abm.scenarios.sampling import unit_sample
from abm.scenarios.sources import describe_sources
from abm.settings.code import stored
from abm.simulation.inputs import checksum, input_files
from abm.simulation.scenario import own_measures

_PACKAGES = ("dualdrift", "mesa", "numba", "numpy", "scipy", "torch")


def describe_study(design: Design) -> State:
    """The manifest. Cells of one arm with the same settings share their runs."""
    cells, plan, code = design._cells, design._plan, design._code()
    paths = {path: key for cell in cells for key, path in input_files(cell.scenario).items()}
    checksums = {path: checksum(key, path) for path, key in paths.items()}
    identity, of_cells = identities(design, checksums)
    first: dict[tuple[str, str], int] = {}
    entries = [
        {
            "arm": cell.arm,
            "point": stored(cell.point),
            "runs": first.setdefault(same, n),
            "control": cell.control,
            "interventions": len(cell.scenario.interventions),
        }
        for n, (cell, same) in enumerate(zip(cells, of_cells, strict=True))
    ]
    analysis = plan.sensitivity
    return {
        "identity": identity,
        "name": design.scenario.name,
        "replicates": plan.replicates,
        "focus": plan.focus,
        "measures": {
            name: each._asdict() for cell in cells for name, each in own_measures(cell.scenario).items()
        },
        "changed": design._toml(defaults=False),
        "keys": plan.varied,
        "cells": entries,
        "sensitivity": analysis
        and {"method": analysis.method, "sample": unit_sample(analysis, design.scenario.seed).tolist()},
        "checksums": {str(path): value for path, value in checksums.items()},
        "sources": describe_sources(code) if code else None,
        "versions": [_versions()],
        "unstamped": [],
        "failures": {},
    }


@cache
def _versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in _PACKAGES:
        try:
            found[package] = version(package)
        except PackageNotFoundError:
            continue
    return found
