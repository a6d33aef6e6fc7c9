"""What makes two runs, or two studies, the same. Of a user's own code only the names count here."""

import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from abm.run.scenario import Scenario
from abm.scenarios.running.corrections import corrections_of
from abm.scenarios.study.design import Design
from abm.settings.code import Code, Fingerprints, stored
from abm.settings.core import left_to_the_file
from abm.settings.keys import lookup
from abm.settings.recommender_keys import RecommenderSettings


def identities(
    design: Design,
    checksums: Mapping[Path, str],
    label: Callable[[Code], str] | None = None,
    *,
    corrected: bool = True,
) -> tuple[str, list[tuple[str, str]]]:
    """The study's hash, and each cell's arm and hash. A file counts by its contents, the title not at all.

    Unless `corrected`, they are those that the same settings had before any correction.
    """
    label = label or Fingerprints().number
    cells = []
    for cell in design._cells:
        essentials = _of_run(cell.scenario, checksums)
        corrections = corrections_of(cell.scenario) if corrected else []
        if corrections:
            essentials["corrections"] = corrections
        for key in () if corrected else left_to_the_file(cell.scenario):  # defaults that came with one
            _leave_out(essentials, *key.split("."))
        cells.append((cell.arm, digest(stored(essentials, label))))
    return digest([design._plan.varied, cells, *design.theories]), cells


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _of_run(scenario: Scenario, checksums: Mapping[Path, str]) -> Any:
    essentials = _essentials(scenario, checksums)
    essentials.pop("name", None)
    # What follows from a table of positions is told by a correction.
    if scenario.users.count is None:
        del essentials["users"]["count"]
    if scenario.users.positions or scenario.creators.positions:
        _leave_out(essentials, "space", "kind")
    _leave_out(essentials, "data", "start")  # so is this: the plain start was once the only one
    for planned, entry in zip(scenario.interventions, essentials.get("interventions", ()), strict=True):
        # `--set` leaves "5" where a file has 5.
        changed = scenario.with_settings({"interventions": [], **planned.set})
        entry["set"] = {key: _essentials(lookup(changed, key), checksums) for key in planned.set}
    return essentials


def _leave_out(essentials: Any, table: str, key: str) -> None:
    essentials.get(table, {}).pop(key, None)
    if not essentials.get(table):
        essentials.pop(table, None)


def _essentials(value: Any, checksums: Mapping[Path, str]) -> Any:
    """Defaults are left out, so that a study stays the same when a later version adds a key."""
    if isinstance(value, BaseModel):
        fields = type(value).model_fields
        changed = {
            name: _essentials(item, checksums)
            for name, item in (vars(value) | (value.model_extra or {})).items()
            if name not in fields or item != fields[name].default
        }
        if isinstance(value, RecommenderSettings) and value.scaling == "norms":
            del changed["scaling"]  # the default of earlier versions; a correction tells the two apart
        return {name: item for name, item in changed.items() if item != {}}
    if isinstance(value, dict):
        # In order, which decides the order of columns and of groups.
        return [[name, _essentials(item, checksums)] for name, item in value.items()] or {}
    if isinstance(value, tuple | list):
        return [_essentials(item, checksums) for item in value]
    return checksums[value] if isinstance(value, Path) else value
