"""What a scenario's files hold, read once and shared by every run that starts from them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from abm.arrays import Bools, Floats, Ints, State
from abm.attacks.files import read_profiles
from abm.data.attributes import read_attributes
from abm.data.edges import read_edges
from abm.errors import InputError
from abm.settings.keys import flatten, tables
from abm.settings.scope import SIDES
from abm.simulation.scenario import Scenario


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
    attributes: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each side with an attribute file, the group of each id."""
    ties: Sequence[Sequence[str]] = ()
    """The pairs of ids in `friends.file`."""

    def state(self) -> State:
        return vars(self) | {"data": self.data and vars(self.data)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        data: Any = state["data"] and Data(**state["data"])
        return cls(**state | {"data": data})


def input_files(scenario: Scenario) -> dict[str, Path]:
    return {key: value for key, value in flatten(tables(scenario)).items() if isinstance(value, Path)}


def input_settings(scenario: Scenario) -> tuple[Any, ...]:
    """Everything on which `load_inputs` depends."""
    fit = (scenario.seed, scenario.dimensions, scenario.users.count, scenario.creators.count)
    return (
        tuple(vars(scenario.data).items()),
        scenario.attack.file,
        scenario.friends.file,
        *((agents.attributes, agents.attribute) for agents in (scenario.users, scenario.creators)),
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
    notes, attributes, ties = list[str](), dict[str, dict[str, str]](), []
    text = scenario.data.model_dump(include={"encoding", "multiline_fields"})
    for side in SIDES:
        if (agents := getattr(scenario, side)).attributes:
            read = read_attributes(agents.attributes, column=agents.attribute, **text)
            attributes[side] = read.values
            notes += read.notes
    if scenario.friends.file:
        edges = read_edges(scenario.friends.file, **text)
        ties, notes = edges.pairs, [*notes, *edges.notes]
    data, said = _load_data(scenario) if scenario.data.interactions else (None, ())
    return Inputs(data, profiles, [*said, *notes], attributes, ties)


def _load_data(scenario: Scenario) -> tuple[Data, Sequence[str]]:
    # Imported here, since they bring in PyTorch.
    from abm.data.loading import load_interactions
    from abm.recommenders.start import fit_start

    read = load_interactions(scenario.data, scenario.users.count, scenario.creators.count)
    start = fit_start(read, scenario.dimensions, scenario.seed)
    ids = read.user_ids, read.item_ids, read.item_names or ()
    data = Data(*ids, start.tastes, start.styles, read.users, read.items, read.liked, start.accuracy)
    return data, read.notes
