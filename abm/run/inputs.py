"""What a scenario's files hold, read once and shared by every run that starts from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from abm.agents.logged_traits import activities, qualities
from abm.arrays import Bools, Floats, Ints, State
from abm.components.contract import Component, tables_of
from abm.data.catalogues import Catalogue, read_catalogue
from abm.data.end_state import read_end_state
from abm.data.log_counts import LogCounts
from abm.data.position_tables import Positions, read_positions
from abm.errors import InputError
from abm.mechanisms.groups import Groups
from abm.recommenders.recommender import Feedback
from abm.run.scenario import Scenario, components_of
from abm.settings.core import draws_a_sample, starts_in_full
from abm.settings.keys import flatten, tables
from abm.settings.scope import SIDES, Side
from abm.state.rows import Sample
from abm.storage.files import sha256_of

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

    def met(self) -> sparse.csr_array:
        """(users, creators): true for each pair that has a row."""
        pairs = np.ones(len(self.users), bool), (self.users, self.creators)
        return sparse.csr_array(pairs, (len(self.tastes), len(self.styles)))


class Start(NamedTuple):
    """Who is there at time 0 on one side, and their tastes or styles."""

    ids: Sequence[str]
    vectors: Floats
    """Without a coordinate if a catalogue alone says who is there."""
    weights: Floats | None = None
    """A survey's, by which users are drawn from it."""
    drawn_from: Sample | None = None


@dataclass(frozen=True)
class Inputs:
    data: Data | None = None
    files: dict[str, State] = field(default_factory=dict)
    """What each component has read, by its name."""
    notes: list[str] = field(default_factory=list)
    positions: dict[Side, Start] = field(default_factory=dict)
    fitted: State | None = None
    """With `data.fit`, the `rest` of its `EndState`."""
    catalogue: State | None = None
    """With `creators.catalogue`, the founders' `ids`, `qualities` and `likes`."""
    counts: LogCounts | None = None
    """Of the log behind `data`. An older checkpoint has none."""
    traits: State | None = None
    """With a full start from `data.interactions`, the founders' `activity` and `quality`."""
    sharpness: float | None = None
    """With `data.interactions`, its estimate of `users.like_sharpness`."""

    def caveats(self) -> list[str]:
        """The notes that count the rows that a reader left out, and then the warnings of a fit."""
        omissions = [note for note in self.notes if ": left out " in note]
        return [*omissions, *(self.fitted or {}).get("caveats", ())]

    def starts(self) -> dict[Side, Start]:
        """The sides that start from a file or a table."""
        if data := self.data:
            return {
                "users": Start(data.user_ids, data.tastes),
                "creators": Start(data.creator_ids, data.styles),
            }
        if self.catalogue and "creators" not in self.positions:
            ids = self.catalogue["ids"]
            return self.positions | {"creators": Start(ids, np.zeros((len(ids), 0)))}
        return self.positions

    def state(self) -> State:
        data = self.data and dict(zip(_STORED, vars(self.data).values(), strict=True))
        positions = {
            side: {"ids": each.ids, "vectors": each.vectors, "weights": each.weights}
            for side, each in self.positions.items()
        }
        state = {"data": data, "files": self.files, "notes": self.notes, "positions": positions}
        optional: State = {"fitted": self.fitted, "catalogue": self.catalogue, "traits": self.traits}
        optional["sharpness"] = self.sharpness
        optional["counts"] = vars(self.counts) if self.counts else None
        return state | {name: value for name, value in optional.items() if value is not None}

    @classmethod
    def from_state(cls, state: State) -> Self:
        data = Data(*(state["data"][key] for key in _STORED)) if state["data"] else None
        positions = {
            side: Start(each["ids"], each["vectors"], each["weights"])
            for side, each in state["positions"].items()
        }
        optional = {name: state.get(name) for name in ("fitted", "catalogue", "traits", "sharpness")}
        counts = LogCounts(**state["counts"]) if "counts" in state else None
        return cls(data, state["files"], state["notes"], positions, counts=counts, **optional)


class InputCache:
    """Reads each file, and fits each start, once for all the scenarios that need the same."""

    def __init__(self) -> None:
        self._loaded: dict[Any, Any] = {}
        self._checksums: dict[Path, str] = {}

    def checksum(self, key: str, path: Path) -> str:
        """Of the file as it was when first asked. `load` then gives what that file held, or refuses."""
        if path not in self._checksums:
            self._checksums[path] = checksum(key, path)
        return self._checksums[path]

    def load(self, scenario: Scenario) -> Inputs:
        readers = {each.name: (each, _file_settings(each, scenario)) for each in components_of(scenario)}
        readers = {name: reader for name, reader in readers.items() if reader[1]}
        sizes = scenario.seed, scenario.dimensions, scenario.users.count, scenario.creators.count
        fit = (repr(scenario.data), *sizes) if scenario.data.interactions or scenario.data.fit else None
        placed = {side: _position_settings(scenario, side) for side in SIDES}
        placed = {side: keys for side, keys in placed.items() if keys}
        catalogue = scenario.creators.catalogue and (scenario.creators.catalogue, repr(scenario.data))
        traits = (fit, scenario.users.like_sharpness) if starts_in_full(scenario) else None
        key = (fit, traits, catalogue, *readers.values(), *placed.values())
        if key not in self._loaded:
            files = {
                name: dict(self._once(reader, reader[0].read_files, scenario))
                for name, reader in readers.items()
            }
            load = _load_fit if scenario.data.fit else _load_data
            logged = self._once(fit, load, scenario) if fit else Inputs()
            if traits:
                logged = self._once(traits, partial(_with_traits, logged), scenario)
            notes = [*logged.notes, *(note for read in files.values() for note in read.pop("notes", ()))]
            positions = {}
            for side, keys in placed.items():
                positions[side], read = self._once(keys, partial(_load_positions, side), scenario)
                notes += read.notes
                if read.groups is not None and not getattr(scenario, side).attributes:
                    files.setdefault(Groups.name, {})[side] = read.groups
            loaded = replace(logged, files=files, notes=notes, positions=positions)
            if catalogue:
                loaded = _with_catalogue(loaded, self._once(catalogue, _load_catalogue, scenario))
            self._check_unchanged(scenario)
            self._loaded[key] = loaded
        inputs: Inputs = self._loaded[key]
        return inputs

    def _check_unchanged(self, scenario: Scenario) -> None:
        for key, path in input_files(scenario).items():
            if path in self._checksums and checksum(key, path) != self._checksums[path]:
                raise InputError(
                    f"{key}: {path} was changed while it was in use. Put the earlier file back to go on, or "
                    "start again in another folder."
                )

    def _once(self, key: Any, read: Any, scenario: Scenario) -> Any:
        if key not in self._loaded:
            self._loaded[key] = read(scenario)
        return self._loaded[key]


def input_files(scenario: Scenario) -> dict[str, Path]:
    return {key: value for key, value in flatten(tables(scenario)).items() if isinstance(value, Path)}


def checksum(key: str, path: Path) -> str:
    try:
        return sha256_of(path)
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


def _position_settings(scenario: Scenario, side: Side) -> tuple[Any, ...] | None:
    """What reading a table of positions depends on, or None if there is none."""
    agents = getattr(scenario, side)
    keys = side, agents.positions, agents.attributes, agents.attribute, scenario.axes, scenario.space.kind
    return (*keys, draws_a_sample(scenario), repr(scenario.data)) if agents.positions else None


def _load_positions(side: Side, scenario: Scenario) -> tuple[Start, Positions]:
    if scenario.space.kind != "flat":
        raise InputError(
            f'{side}.positions needs space.kind = "flat". Any way of putting a table on the sphere would '
            "invent an agreement or a division that it does not have."
        )
    agents = getattr(scenario, side)
    group = None if agents.attributes else agents.attribute
    weighted = side == "users" and draws_a_sample(scenario)
    read = read_positions(
        agents.positions, f"{side}.positions", scenario.axes, scenario.data, group, weighted=weighted
    )
    return Start(read.ids, read.values, read.weights), read


def _load_catalogue(scenario: Scenario) -> Catalogue:
    assert scenario.creators.catalogue
    return read_catalogue(scenario.creators.catalogue, scenario.data)


def _with_catalogue(inputs: Inputs, read: Catalogue) -> Inputs:
    """Where another table says who is there, the catalogue's rows are matched to those creators by id."""
    ids = inputs.starts()["creators"].ids if "creators" in inputs.starts() else read.ids
    row_of = {id: row for row, id in enumerate(read.ids)}
    rows = np.array([row_of.get(id, -1) for id in ids])
    listed = rows >= 0
    known = int(listed.sum())
    if not known:
        raise InputError(f"creators.catalogue lists none of the creators, whose ids are such as {ids[0]!r}.")
    notes = [*inputs.notes, *read.notes]
    if known < len(read.ids):
        notes.append(f"creators.catalogue: left out {len(read.ids) - known:,} ids not on this platform.")
    if known < len(ids):
        notes.append(
            f"creators.catalogue: left out {len(ids) - known:,} creators, who start with no likes and no "
            "quality of their own."
        )
    catalogue = {"ids": ids, "qualities": read.qualities[rows] * listed, "likes": read.likes[rows] * listed}
    return replace(inputs, notes=notes, catalogue=catalogue)


def _load_fit(scenario: Scenario) -> Inputs:
    assert scenario.data.fit
    end = read_end_state(scenario.data.fit)
    width = end.tastes.shape[1]
    if width != scenario.dimensions:
        raise InputError(
            f"dimensions is {scenario.dimensions}, but the fit in {scenario.data.fit} has {width}. Set it to "
            f"{width}, or fit the log again."
        )
    missing = [key for key in scenario.data.drawn if key not in end.errors]
    if missing:
        raise InputError(f"data.drawn: the fit did not estimate {missing[0]}, so there is nothing to draw.")
    ids = end.user_ids, end.creator_ids, end.creator_names
    data = Data(*ids, end.tastes, end.styles, end.users, end.creators, end.liked, {})
    counts = LogCounts.of(end.users, end.creators, end.liked, len(end.tastes), len(end.styles))
    counts = replace(counts, are_impressions=end.rows_are_impressions)
    return Inputs(data, notes=end.notes, fitted=end.rest(), counts=counts)


def _load_data(scenario: Scenario) -> Inputs:
    # Imported here, since they bring in PyTorch.
    from abm.data.counted_files import load_counted
    from abm.recommenders.starting_fit import fit_start

    read, counts = load_counted(scenario.data, scenario.users.count, scenario.creators.count)
    start = fit_start(read, scenario.dimensions, scenario.seed, scenario.data.whiten)
    ids = read.user_ids, read.item_ids, read.item_names or ()
    data = Data(*ids, start.tastes, start.styles, read.users, read.items, read.liked, start.accuracy)
    return Inputs(data, notes=list(read.notes), counts=counts, sharpness=start.sharpness)


def _with_traits(inputs: Inputs, scenario: Scenario) -> Inputs:
    data, counts = inputs.data, inputs.counts
    given = scenario.users.like_sharpness
    sharpness = inputs.sharpness if given is None else given
    assert data and counts and sharpness is not None
    activity = activities(counts)
    quality = qualities(counts, data.met(), data.tastes, data.styles, sharpness)
    notes = [
        f"Users keep their activity, so that an average one has {activity.mean():.2g} times users.activity. "
        + (
            "Creators keep their likes and their like rates (data.start)."
            if counts.has_dislikes
            else "Creators keep their likes. With no dislikes, the file gives them no quality (data.start)."
        ),
        "People in the file meet a creator only once, so by default the feed shows no repeats "
        "(policy.repeats)."
        if counts.is_once_only
        else "People in the file come back to a creator, so by default the feed may too (policy.repeats).",
    ]
    if given is None:
        notes.append(
            f"The file's held-out likes give users.like_sharpness = {sharpness:g}."
            if counts.has_dislikes
            else f"With no dislikes, users.like_sharpness cannot be estimated, and is {sharpness:g}."
        )
    return replace(inputs, notes=[*inputs.notes, *notes], traits={"activity": activity, "quality": quality})
