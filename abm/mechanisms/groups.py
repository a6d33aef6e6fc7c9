"""Groups: named parts of the users or creators, with their own start, settings and measures."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, create_model, field_validator
from scipy.special import betaincinv

from abm.arrays import Floats, Ints, State
from abm.components.contract import Component
from abm.data.attributes import read_attributes
from abm.errors import InputError, suggestion
from abm.kernels.numeric.draws import GROUP
from abm.measures.window import Window
from abm.mechanisms.churn import CreatorChurnKeys, UserChurnKeys
from abm.mechanisms.cold_start import ColdStartKeys
from abm.mechanisms.following import FollowKeys
from abm.mechanisms.reshares import ReshareKeys
from abm.settings.agent_keys import CreatorSettings, UserSettings, check_bounds
from abm.settings.base import Settings
from abm.settings.keys import lookup
from abm.settings.scope import FOR_ALL, SIDES
from abm.state.population import Population
from abm.state.space import unit

OTHERS = "others"
_LEAST_SPREAD = 1e-6


class Group(Settings):
    """A key left unset follows the rest of the users or creators."""

    share: float | None = Field(None, ge=0, le=1)
    """The part of the agents in this group. Groups without one split the rest equally."""
    direction: tuple[float, ...] | None = None
    """Where its members start, filled up with zeros: `[1]` and `[-1]` are opposite. Unset, anywhere."""
    mean: tuple[float, ...] | None = None
    """In a flat space, in place of `direction`: its members' mean position at the start, on each axis."""
    spread: float = Field(0.5, ge=0, le=1000)
    """How far from `direction` they start: 0 is on it, 1 anywhere within 90°. Around a `mean`, 0 is on it and
    1 at the two ends of the scale."""

    @field_validator("direction")
    @classmethod
    def _points_somewhere(cls, direction: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if direction is not None and not any(direction):
            raise ValueError("should hold a number that is not 0")
        return direction

    def differences(self) -> dict[str, Any]:
        """The keys of `users` or `creators` that have another value in this group."""
        own = {key: value for key, value in vars(self).items() if value is not None}
        return {
            key: value for key, value in own.items() if key not in ("share", "direction", "mean", "spread")
        }


OWN_VALUE = "The group's own value of this key."


def _with_keys_of(name: str, *tables: type[Settings]) -> Any:
    """A kind of group that can have its own value of every key that `who` can aim."""
    keys: dict[str, Any] = {
        key: (Annotated[field.annotation | None, *field.metadata, Field(description=OWN_VALUE)], None)
        for table in tables
        for key, field in table.model_fields.items()
        if field.annotation and not field.frozen and field.json_schema_extra != FOR_ALL
    }
    return create_model(name, __base__=Group, __module__=__name__, **keys)


if TYPE_CHECKING:
    UserGroup = Any
    CreatorGroup = Any
else:
    UserGroup = _with_keys_of("UserGroup", UserSettings, UserChurnKeys, FollowKeys, ReshareKeys)
    CreatorGroup = _with_keys_of("CreatorGroup", CreatorSettings, CreatorChurnKeys, ColdStartKeys)


class _AttributeKeys(Settings):
    attributes: Path | None = Field(None, frozen=True)
    """A file that gives each id a group, in place of the groups' shares."""
    attribute: str | None = Field(None, frozen=True)
    """The column of `attributes`, or else of `positions`, that holds the groups, by name or by number from
    1."""


class UserGroupKeys(_AttributeKeys):
    groups: dict[str, UserGroup] = Field(default_factory=dict, frozen=True)
    """Named groups. Each can have its own value of any live key of `users` but `arrival_rate`. Users in none
    of them form the group `others`."""


class CreatorGroupKeys(_AttributeKeys):
    groups: dict[str, CreatorGroup] = Field(default_factory=dict, frozen=True)
    """Named groups. Each can have its own value of any live key of `creators` but `arrival_rate`. Creators in
    none of them form the group `others`."""


class Groups(Component):
    name = "groups"
    extends: ClassVar[Mapping[str, type[Settings]]] = {"users": UserGroupKeys, "creators": CreatorGroupKeys}

    @classmethod
    def check(cls, scenario: Any) -> None:
        for side in SIDES:
            agents = getattr(scenario, side)
            total = sum(group.share or 0 for group in agents.groups.values())
            if total > 1 + 1e-9:
                raise InputError(f"The shares of {side}.groups add up to {total:g}, and can be at most 1.")
            if agents.attribute is not None and not (agents.attributes or agents.positions):
                raise InputError(
                    f"{side}.attribute names a column, so it needs a file in {side}.attributes or "
                    f"{side}.positions."
                )
            for name, group in agents.groups.items():
                key = f"{side}.groups.{name}"
                if group.share is not None and agents.attributes:
                    raise InputError(
                        f"{key}.share cannot be set: {side}.attributes says who is in each group."
                    )
                _check_start(scenario, side, key, group)
                if group.differences().keys() & {"confidence", "rejection"}:
                    own = vars(agents) | group.differences()
                    check_bounds(own["confidence"], own["rejection"], f"{key}.")

    @classmethod
    def read_files(cls, scenario: Any) -> State:
        """For each side with an attribute file, the group of each id."""
        files: State = {"notes": []}
        text = scenario.data.model_dump(include={"encoding", "multiline_fields"})
        for side in SIDES:
            agents = getattr(scenario, side)
            if agents.attributes:
                read = read_attributes(agents.attributes, column=agents.attribute, **text)
                files |= {side: read.values, "notes": [*files["notes"], *read.notes]}
        return files

    def arrive(self, population: Population, rows: Ints) -> None:
        """Deal out the founders. A newcomer has the group of the founder whom it takes after."""
        side, groups = population.side, self._groups(population)
        if len(population) > population.founders or not (groups or side in self.files):
            return
        names, numbers = self._from_file(population) if side in self.files else self._by_shares(population)
        population.assign_groups(names, numbers)
        for name, size in zip(names, np.bincount(numbers, minlength=len(names)), strict=True):
            if size == 0:
                self.warn(f"None of the {side} is in the group {name!r}.")
        # These lie under every intervention, so that one aimed at everybody reaches the groups too.
        for name, group in groups.items():
            if group.differences():
                self.set({side: group.differences()}, who=name)

    def starting_vectors(self, population: Population, rows: Ints, vectors: Floats) -> Floats:
        """In a group with a direction c, a vector w becomes P(P(c) + spread · w), where P(x) = x / ‖x‖."""
        for name, group in self._groups(population).items():
            if group.mean:
                members = population.groups[rows] == population.group_number(name)
                vectors[members] = self._around_the_mean(population, rows[members], group)
            elif group.direction:
                members = population.groups[rows] == population.group_number(name)
                centre = np.pad(group.direction, (0, vectors.shape[1] - len(group.direction)))
                centre = unit(centre[None] / abs(centre).max())
                moved = centre + group.spread * vectors[members]
                # In one dimension the two can cancel.
                vectors[members] = unit(np.where(moved.any(1, keepdims=True), moved, centre))
        return vectors

    def measure(self, window: Window) -> dict[str, float]:
        """Each group's value as `measure[group]`, and its gap from the first as `measure[group - first]`."""
        columns: dict[str, float] = {}
        for population in (each for each in (self.users, self.creators) if each.group_names):
            found = {name: window.of_group(population, n) for n, name in enumerate(population.group_names)}
            (first, reference), *others = found.items()
            for key in reference:
                columns |= {f"{key}[{name}]": values[key] for name, values in found.items()}
                columns |= {
                    f"{key}[{name} - {first}]": values[key] - reference[key] for name, values in others
                }
        return columns

    def _around_the_mean(self, population: Population, rows: Ints, group: Group) -> Floats:
        """On each axis, the beta distribution with that mean whose standard deviation is `spread` times the
        largest that such a mean allows."""
        space = population.space
        means = (space.coordinates(np.array(group.mean)) + 1) / 2
        draws = self.random.uniform("mean", rows[:, None], population.number, np.arange(space.dimensions))
        shares: Any = np.broadcast_to(means, draws.shape)
        if group.spread == 1:
            shares = 1.0 * (draws > 1 - means)
        elif group.spread > _LEAST_SPREAD:
            size = 1 / group.spread**2 - 1
            shares = np.where(
                (means > 0) & (means < 1), betaincinv(size * means, size * (1 - means), draws), means
            )
        return np.asarray(space.middle + space.unit * (2 * shares - 1))

    def _groups(self, population: Population) -> Mapping[str, Group]:
        groups: Mapping[str, Group] = getattr(self.scenario, population.side).groups
        return groups

    def _by_shares(self, population: Population) -> tuple[list[str], Ints]:
        """The groups' names, and for each founder the number of its group."""
        shares, count = group_shares(self._groups(population)), population.founders
        ends = np.round(np.cumsum(list(shares.values())) * count)
        places = (
            population.start_streams.uniform(GROUP, np.arange(count), population.number).argsort().argsort()
        )
        return list(shares), np.searchsorted(ends[:-1], places, side="right")

    def _from_file(self, population: Population) -> tuple[list[str], Ints]:
        side, listed, groups = population.side, self.files[population.side], self._groups(population)
        key = f"{side}.attributes" if getattr(self.scenario, side).attributes else f"{side}.positions"
        if any(group.share is not None for group in groups.values()):
            raise InputError(f"{side}.groups cannot have shares: {key} says who is in each group.")
        sample = population.drawn_from
        ids = sample.ids if sample else [population.id_of(row) for row in range(population.founders)]
        known = sum(id in listed for id in ids)
        if not known:
            raise InputError(f"{key} lists none of the {side}, whose ids are such as {ids[0]!r}.")
        if known < len(listed):
            self.warn(f"{key}: {len(listed) - known:,} ids not on this platform are left out.")
        if known < len(ids):
            self.warn(f"{key}: {len(ids) - known:,} unlisted {side} form the group {OTHERS!r}.")
        members = [listed.get(id, OTHERS) for id in ids]
        found = sorted(set(members), key=lambda name: (name == OTHERS, name))
        for name in groups:
            if name not in found:
                raise InputError(f"{key} puts nobody in {name!r}. {suggestion(name, found)}")
        numbers = {name: number for number, name in enumerate(dict.fromkeys([*groups, *found]))}
        listed_in = np.array([numbers[name] for name in members])
        return list(numbers), listed_in[sample.rows] if sample else listed_in


def _check_start(scenario: Any, side: str, key: str, group: Group) -> None:
    for name in (name for name in ("direction", "mean") if getattr(group, name) is not None):
        for source in (f"{side}.positions", "data.fit", "data.interactions"):
            if lookup(scenario, source):
                raise InputError(f"{key}.{name} cannot be set: {source} says where everybody starts.")
    if scenario.space.kind == "sphere":
        if group.mean is not None:
            raise InputError(f'{key}.mean needs space.kind = "flat". On the sphere, give a direction.')
        if len(group.direction or ()) > scenario.dimensions:
            raise InputError(f"{key}.direction is longer than dimensions, which is {scenario.dimensions}.")
    elif group.direction:
        raise InputError(
            f"{key}.direction is for the sphere. In a flat space, give {key}.mean, on the scale."
        )
    elif group.mean is not None:
        low, high = scenario.data.position_range
        if len(group.mean) != len(scenario.axes) or not low <= min(group.mean) <= max(group.mean) <= high:
            raise InputError(
                f"{key}.mean needs a number from {low:g} to {high:g} for each of the axes: "
                f"{', '.join(scenario.axes)}."
            )
        if group.spread > 1:
            raise InputError(
                f"{key}.spread can be at most 1 around a mean, which is at the ends of the scale."
            )


def group_shares(groups: Mapping[str, Group]) -> dict[str, float]:
    rest = max(0.0, 1 - sum(group.share or 0 for group in groups.values()))
    takers = [name for name, group in groups.items() if group.share is None]
    if not takers and rest > 1e-9:
        takers = [OTHERS]
    shares = {name: group.share or 0.0 for name, group in groups.items()}
    return shares | {name: shares.get(name, 0) + rest / len(takers) for name in takers}
