"""A model's whole state on disk."""

from collections.abc import Container
from pathlib import Path
from typing import Any

from abm.arrays import State
from abm.errors import Damaged, InputError
from abm.settings.code import OwnCode, stored, supplied
from abm.settings.keys import tables
from abm.simulation.inputs import Inputs
from abm.simulation.scenario import Scenario
from abm.storage.archive import read_archive, write_archive

_FORMAT: dict[str, Any] = {"kind": "checkpoint", "version": 2}


def write_checkpoint(
    path: Path, scenario: Scenario, inputs: Inputs, replicate: int, state: State, stamp: str | None = None
) -> None:
    """`stamp` names the study and the run that the checkpoint belongs to."""
    # Defaults too, so that a checkpoint means the same after a default changes.
    settings = stored(tables(scenario, defaults=True) | {"changes": state["simulation"]["layers"]})
    simulation = state["simulation"] | {"layers": settings.pop("changes")}
    contents = {
        "stamp": stamp,
        "scenario": settings,
        "inputs": inputs.state(),
        "replicate": replicate,
        "model": state | {"simulation": simulation},
    }
    write_archive(path, contents, **_FORMAT)


def check_stamp(path: Path, accepted: Container[str | None]) -> None:
    if read_archive(path, only=["stamp"], **_FORMAT).get("stamp") not in accepted:
        raise InputError(f"{path} belongs to another study or run.")


def read_checkpoint(path: Path, code: OwnCode) -> tuple[Scenario, Inputs, int, State]:
    contents = read_archive(path, **_FORMAT)
    if not contents.keys() >= {"scenario", "inputs", "replicate", "model"}:
        raise Damaged(f"{path} is damaged: a part of the checkpoint is missing.")
    simulation = contents["model"]["simulation"]
    settings = supplied(contents["scenario"] | {"changes": simulation["layers"]}, code)
    simulation["layers"] = settings.pop("changes")
    return (
        Scenario(**settings),
        Inputs.from_state(contents["inputs"]),
        contents["replicate"],
        contents["model"],
    )
