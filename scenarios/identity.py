"""What makes two runs, or two studies, the same."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from abm.settings.code import stored
from abm.settings.keys import lookup
from abm.settings.scenario import Scenario


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(stored(value), sort_keys=True).encode()).hexdigest()


def run_identity(scenario: Scenario, checksums: Mapping[Path, str]) -> str:
    """A hash of all that decides a run's numbers: a file counts by its contents, and the title not at all."""
    essentials = _essentials(scenario, checksums)
    essentials.pop("name", None)
    for planned, entry in zip(scenario.interventions, essentials.get("interventions", ()), strict=True):
        # `--set` leaves "5" where a file has 5.
        changed = scenario.with_settings({"interventions": [], **planned.set})
        entry["set"] = {key: _essentials(lookup(changed, key), checksums) for key in planned.set}
    return digest(essentials)


def _essentials(value: Any, checksums: Mapping[Path, str]) -> Any:
    """Defaults are left out, so that a study stays the same when a later version adds a key."""
    if isinstance(value, BaseModel):
        fields = type(value).model_fields
        changed = {
            name: _essentials(item, checksums)
            for name, item in vars(value).items()
            if item != fields[name].default
        }
        return {name: item for name, item in changed.items() if item != {}}
    if isinstance(value, dict):
        # In order, which decides the order of columns and of groups.
        return [[name, _essentials(item, checksums)] for name, item in value.items()] or {}
    if isinstance(value, tuple | list):
        return [_essentials(item, checksums) for item in value]
    return checksums[value] if isinstance(value, Path) else value
