"""What a scenario's files hold, read once and shared by every run that starts from them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from abm.arrays import Bools, Floats, Ints, State
from abm.attacks.files import read_profiles
from abm.errors import InputError
from abm.settings.keys import flatten, tables
from abm.settings.scenario import Scenario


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


@dataclass(frozen=True)
class Inputs:
    data: Data | None = None
    profiles: dict[str, Any] | None = None
    """The `targets` and `profiles` of `attack.file`, as ids."""
    notes: list[str] = field(default_factory=list)

    def state(self) -> State:
        return vars(self) | {"data": self.data and vars(self.data)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(**state | {"data": state["data"] and Data(**state["data"])})


def input_files(scenario: Scenario) -> dict[str, Path]:
    return {key: value for key, value in flatten(tables(scenario)).items() if isinstance(value, Path)}


def input_settings(scenario: Scenario) -> tuple[Any, ...]:
    """Everything on which `load_inputs` depends."""
    fit = (scenario.seed, scenario.dimensions, scenario.users.count, scenario.creators.count)
    return (
        tuple(vars(scenario.data).items()),
        scenario.attack.file,
        fit if scenario.data.interactions else None,
    )


def checksum(key: str, path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{key}: cannot read {path}: {error.strerror}.") from error


def load_inputs(scenario: Scenario) -> Inputs:
    profiles = dict(vars(read_profiles(scenario.attack.file))) if scenario.attack.file else None
    if scenario.data.interactions is None:
        return Inputs(None, profiles)
    # Imported here, since they bring in PyTorch.
    from abm.data.loading import load_interactions
    from abm.recommenders.start import fit_start

    read = load_interactions(scenario.data, scenario.users.count, scenario.creators.count)
    start = fit_start(read, scenario.dimensions, scenario.seed)
    ids = read.user_ids, read.item_ids, read.item_names or ()
    data = Data(*ids, start.tastes, start.styles, read.users, read.items, read.liked, start.accuracy)
    return Inputs(data, profiles, list(read.notes))
