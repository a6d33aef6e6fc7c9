"""A model's whole state on disk."""

from collections.abc import Container
from pathlib import Path
from typing import Any, NamedTuple

from abm.arrays import State
from abm.errors import Damaged, InputError
from abm.run.inputs import Inputs
from abm.run.migration import from_version_1, from_version_2, from_version_3
from abm.run.scenario import Scenario
from abm.settings.code import OwnCode, stored, supplied
from abm.settings.keys import tables
from abm.storage.archive import read_archive, write_archive

_FORMAT: dict[str, Any] = {"kind": "checkpoint", "version": 4}


class Checkpoint(NamedTuple):
    scenario: Scenario
    inputs: Inputs
    replicate: int
    simulation: State
    own: State
    """What the researcher's code has stored on the model and its agents."""


class Stamp(NamedTuple):
    """What a study needs to know before it goes on from a checkpoint."""

    run: str | None
    """Names the study and the run."""
    reads: dict[str, str]
    """A hash of each file that the researcher's code had read."""


def write_checkpoint(path: Path, checkpoint: Checkpoint, stamp: Stamp | None) -> None:
    scenario, inputs, replicate, simulation, own = checkpoint
    core = dict(simulation["core"])
    own = dict(own)
    # Defaults too, so that a checkpoint means the same after a default changes.
    settings = tables(scenario, defaults=True) | {
        "changes": core.pop("changes"),
        "classes": own.pop("classes"),
    }
    contents = {
        "stamp": stamp.run if stamp else None,
        "reads": list(stamp.reads.items()) if stamp else [],
        "settings": stored(settings),
        "inputs": inputs.state(),
        "replicate": replicate,
    }
    write_archive(path, contents | {"simulation": simulation | {"core": core}, "own": own}, **_FORMAT)


def checked_stamp(path: Path, accepted: Container[str | None]) -> Stamp:
    contents = read_archive(path, only=["stamp", "reads"], **_FORMAT)
    if contents.get("stamp") not in accepted:
        raise InputError(f"{path} belongs to another study or run.")
    return Stamp(contents.get("stamp"), dict(contents.get("reads", ())))


def read_checkpoint(path: Path, code: OwnCode) -> Checkpoint:
    contents = read_archive(path, **_FORMAT)
    try:
        if "scenario" in contents:
            contents = from_version_1(contents)
        if "period" not in contents["simulation"]:
            contents = from_version_2(contents)
        if "space" not in contents["settings"]:
            contents = from_version_3(contents)
        settings = supplied(contents["settings"], code)
        simulation = contents["simulation"]
        own = contents["own"]
        simulation["core"]["changes"] = settings.pop("changes")
        own["classes"] = settings.pop("classes")
        return Checkpoint(
            Scenario(**settings),
            Inputs.from_state(contents["inputs"]),
            contents["replicate"],
            simulation,
            own,
        )
    except KeyError as error:
        raise Damaged(f"{path} is damaged: the checkpoint has no {error}.") from error
