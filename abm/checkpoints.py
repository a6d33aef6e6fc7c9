"""A model's whole state on disk."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from abm.archive import read_archive, write_archive
from abm.arrays import State
from abm.errors import InputError
from abm.inputs import Inputs
from abm.settings.code import stored, supplied
from abm.settings.keys import tables
from abm.settings.scenario import Scenario

_FORMAT: dict[str, Any] = {"kind": "checkpoint", "version": 1}


def write_checkpoint(path: Path, scenario: Scenario, inputs: Inputs, replicate: int, state: State) -> None:
    simulation = state["simulation"] | {"layers": stored(state["simulation"]["layers"])}
    contents = {
        # Defaults too, so that a checkpoint means the same after a default changes.
        "scenario": stored(tables(scenario, defaults=True)),
        "inputs": inputs.state(),
        "replicate": replicate,
        "model": state | {"simulation": simulation},
    }
    write_archive(path, contents, **_FORMAT)


def read_checkpoint(path: Path, code: Iterable[Any]) -> tuple[Scenario, Inputs, int, State]:
    contents, code = read_archive(path, **_FORMAT), list(code)
    if not contents.keys() >= {"scenario", "inputs", "replicate", "model"}:
        raise InputError(f"{path} is damaged: a part of the checkpoint is missing.")
    simulation = contents["model"]["simulation"]
    simulation["layers"] = supplied(simulation["layers"], code)
    scenario = Scenario(**supplied(contents["scenario"], code))
    return scenario, Inputs.from_state(contents["inputs"]), contents["replicate"], contents["model"]
