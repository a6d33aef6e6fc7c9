"""manifest.json: what a study is, and what it was run with."""

import math
import platform
from functools import cache
from importlib.metadata import PackageNotFoundError, version

from abm.arrays import State
from abm.run.declared_keys import own_declarations
from abm.run.inputs import InputCache, input_files
from abm.run.scenario import own_measures
from abm.run.starts.from_calibration import AcceptedSettings
from abm.run.trial_keys import TrialSettings, trials_by_arm
from abm.scenarios.running.identity import identities
from abm.scenarios.running.sources import describe_sources
from abm.scenarios.study.design import Cell, Design
from abm.scenarios.study.idle_keys import idle_warnings
from abm.scenarios.study.sampling import unit_sample
from abm.scenarios.study.since_calibration import changed_since_calibration
from abm.scenarios.study.theory_tables import overrides
from abm.settings.code import Code, stored
from abm.settings.plugin_keys import plugins_in
from abm.settings.record_keys import outcome_name
from abm.settings.stored_declarations import stored_declaration

_PACKAGES = ("dualdrift", "mesa", "numba", "numpy", "scipy", "torch")


def code_of(design: Design) -> dict[str, Code]:
    """The researcher's functions, classes and plug-ins that some cell uses."""
    plugins = {name: each for cell in design._cells for name, each in plugins_in(cell.scenario).items()}
    return design._code() | plugins


def describe_study(design: Design, inputs: InputCache) -> State:
    """The manifest. Cells of one arm and theory with the same settings share their runs."""
    cells, plan, code = design._cells, design._plan, code_of(design)
    paths = {path: key for cell in cells for key, path in input_files(cell.scenario).items()}
    checksums = {path: inputs.checksum(key, path) for path, key in paths.items()}
    identity, of_cells = identities(design, checksums)
    first: dict[tuple[str | None, str, str], int] = {}
    entries = [
        {
            "arm": cell.arm,
            "point": stored(cell.point),
            "runs": first.setdefault((cell.theory, *same), n),
            "control": cell.control,
            "interventions": len(cell.scenario.interventions),
        }
        | ({"theory": cell.theory} if cell.theory else {})
        for n, (cell, same) in enumerate(zip(cells, of_cells, strict=True))
    ]
    analysis = plan.sensitivity
    replaced = [text for cell in cells for text in overrides(plan.theory_tables, cell.scenario)]
    replaced += changed_since_calibration(design)
    if plan.search:
        replaced.append("The [search] table is not used: only `abm search` acts on it.")
    if plan.calibrate:
        replaced.append("The [calibrate] table is not used: only `abm calibrate` acts on it.")
    return {
        "identity": identity,
        "name": design.scenario.name,
        "replicates": plan.replicates,
        "focus": plan.focus,
        "period": design._period,
        "measures": {
            name: each._asdict() | {"range": [end if math.isfinite(end) else None for end in each.range]}
            for cell in cells
            for name, each in own_measures(cell.scenario).items()
        },
        "declared_keys": _declared_keys(cells),
        "space": cells[0].scenario.space.kind,
        "axes": cells[0].scenario.axes,
        "position_range": cells[0].scenario.data.position_range,
        "idle_settings": list(dict.fromkeys([*replaced, *idle_warnings(cells, plan.theory_tables)])),
        "changed": design._toml(defaults=False),
        "keys": plan.varied,
        "cells": entries,
        "sensitivity": analysis
        and {"method": analysis.method, "sample": unit_sample(analysis, design.scenario.seed).tolist()},
        "trial": plan.trial and _trial(plan.trial),
        "calibration": design._accepted and _evidence(design._accepted),
        "checksums": {str(path): value for path, value in checksums.items()},
        "sources": describe_sources(code) if code else None,
        "versions": [_versions()],
        "unstamped": [],
        "failures": {},
    }


def _trial(trial: TrialSettings) -> State:
    return {"arms": trials_by_arm(dict(trial)), "outcomes": list(map(outcome_name, trial.outcomes))}


def _evidence(accepted: AcceptedSettings) -> State:
    """Each theory's weight, or None if the targets rule it out."""
    weights = {name: each["weight"] if each["allowed"] else None for name, each in accepted.theories.items()}
    return {"weights": {name: weight for name, weight in weights.items() if name}}


def _declared_keys(cells: list[Cell]) -> State:
    """What the report needs to know of the keys of the researcher's components and plug-ins."""
    of_each_kind = {type(cell.scenario): cell.scenario for cell in cells}
    return {
        key: stored_declaration(declaration)
        for scenario in of_each_kind.values()
        for key, declaration in own_declarations(scenario).items()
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
