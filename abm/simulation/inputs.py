"""What a scenario's files hold, read once and shared by every run that starts from them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from abm.arrays import Bools, Floats, Ints, State
from abm.components.contract import Component, tables_of
from abm.errors import InputError
from abm.recommenders.base import Feedback
from abm.settings.keys import flatten, tables
from abm.simulation.scenario import Scenario, components_of

_STORED = (
    "user_ids",
    "creator_ids",
    "creator_names",
    "tastes",
    "styles",
    "users",
    "creators",
    "liked",
    "accuracy",
)


@dataclass(frozen=True)
class Data:
    """An interaction file, and the starting vectors fitted to it."""

    user_ids: Sequence[str]
    creator_ids: Sequence[str]
    creator_names: Sequence[str]
    tastes: Floats
    styles: Floats
    users: Ints
    creators: Ints
    liked: Bools
    accuracy: dict[str, float]

    def feedback(self) -> Feedback:
        return Feedback(self.users, self.creators, self.liked, len(self.tastes), len(self.styles))


@dataclass(frozen=True)
class Inputs:
    data: Data | None = None
    files: dict[str, State] = field(default_factory=dict)
    """What each component has read, by its name."""
    notes: list[str] = field(default_factory=list)

    def state(self) -> State:
        data = self.data and dict(zip(_STORED, vars(self.data).values(), strict=True))
        return {"data": data, "files": self.files, "notes": self.notes}

    @classmethod
    def from_state(cls, state: State) -> Self:
        data = Data(*(state["data"][key] for key in _STORED)) if state["data"] else None
        return cls(data, state["files"], state["notes"])


class InputCache:
    """Reads each file, and fits each start, once for all the scenarios that need the same."""

    def __init__(self) -> None:
        self._loaded: dict[Any, Any] = {}

    def load(self, scenario: Scenario) -> Inputs:
        readers = {each.name: (each, _file_settings(each, scenario)) for each in components_of(scenario)}
        readers = {name: reader for name, reader in readers.items() if reader[1]}
        sizes = scenario.seed, scenario.dimensions, scenario.users.count, scenario.creators.count
        fit = (repr(scenario.data), *sizes) if scenario.data.interactions else None
        if (key := (fit, *readers.values())) not in self._loaded:
            files = {
                name: dict(self._once(reader, reader[0].read_files, scenario))
                for name, reader in readers.items()
            }
            data, said = self._once(fit, _load_data, scenario) if fit else (None, ())
            notes = [*said, *(note for read in files.values() for note in read.pop("notes", ()))]
            self._loaded[key] = Inputs(data, files, notes)
        inputs: Inputs = self._loaded[key]
        return inputs

    def _once(self, key: Any, read: Any, scenario: Scenario) -> Any:
        if key not in self._loaded:
            self._loaded[key] = read(scenario)
        return self._loaded[key]


def input_files(scenario: Scenario) -> dict[str, Path]:
    return {key: value for key, value in flatten(tables(scenario)).items() if isinstance(value, Path)}


def checksum(key: str, path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{key}: cannot read {path}: {error.strerror}.") from error


def _file_settings(component: type[Component], scenario: Scenario) -> str | None:
    """What a component's reading depends on: its keys, and the `data` keys.

    None if it has nothing to read.
    """
    if component.read_files.__func__ is Component.read_files.__func__:  # type: ignore[attr-defined]
        return None
    own = tables_of(component).items()
    values = [getattr(getattr(scenario, table), name) for table, keys in own for name in keys.model_fields]
    return repr([values, scenario.data]) if any(isinstance(each, Path) for each in values) else None


def _load_data(scenario: Scenario) -> tuple[Data, Sequence[str]]:
    # Imported here, since they bring in PyTorch.
    from abm.data.loading import load_interactions
    from abm.recommenders.start import fit_start

    read = load_interactions(scenario.data, scenario.users.count, scenario.creators.count)
    start = fit_start(read, scenario.dimensions, scenario.seed)
    ids = read.user_ids, read.item_ids, read.item_names or ()
    data = Data(*ids, start.tastes, start.styles, read.users, read.items, read.liked, start.accuracy)
    return data, read.notes
