"""The keys of the core model. `abm.Scenario` adds those of the components."""

import math
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from abm.errors import InputError
from abm.settings.agent_keys import CreatorSettings, UserSettings
from abm.settings.base import Settings
from abm.settings.data_keys import DataSettings
from abm.settings.defence_keys import DefenceSettings
from abm.settings.explain import explained
from abm.settings.intervention_keys import Intervention
from abm.settings.key_declaration import LIN, Idle, Key, Sentence
from abm.settings.keys import assign, flatten, lookup, tables
from abm.settings.policy_keys import AS_LOGGED, PlatformSettings, PolicySettings
from abm.settings.post_keys import PostSettings
from abm.settings.recommender_keys import RecommenderSettings
from abm.settings.record_keys import RecordSettings
from abm.settings.scope import SIDES, changeable, check_aimable, side_of
from abm.settings.space_keys import FLAT, ON_SPHERE, SpaceSettings

_DEFAULTS_WITH: dict[str, dict[str, Any]] = {
    "data.interactions": {"dimensions": 16, "users.count": 2000, "creators.count": 2000},
    "users.positions": {"space.kind": "flat", "users.count": None},
    "creators.positions": {"space.kind": "flat"},
    "creators.post_rate": {"policy.repeats": False},
}
"""The defaults that change when one of these keys is set."""
LEFT_TO_THE_FILE = {"policy.repeats": AS_LOGGED, "users.like_sharpness": None}
"""The further defaults of a full start from `data.interactions`. A run puts the file's values in their
place."""
DEPENDENT_KEYS = tuple(
    dict.fromkeys(key for defaults in (*_DEFAULTS_WITH.values(), LEFT_TO_THE_FILE) for key in defaults)
)
_AGENT_COLUMNS = ("arm", "theory", "replicate", "time", "kind", "id", "name", "group", "exposure", "vector")


class TimingSettings(Settings):
    """How time passes."""

    mode: Literal["rounds", "continuous"] = Key(
        "rounds",
        method=[
            Sentence(
                "In each of {duration} rounds, every active user visits the platform, and then all agents "
                "move at once",
                "rounds",
                source=LIN,
            ),
            Sentence(
                "For {duration} units of time, each agent acts at the times of its own Poisson process",
                "continuous",
            ),
        ],
    )
    """In `rounds` everybody acts at once in each unit of time. In `continuous` each agent acts at the times
    of its own Poisson process."""
    unit: str | None = Key(None, min_length=1, max_length=40, method="Time is counted in {}")
    """What one unit of time stands for, in the plural, such as `days`. Only reports use it."""


class CoreScenario(Settings):
    name: str = Field("Untitled scenario", frozen=True)
    """The title, or the question that the study asks."""
    duration: float = Field(1000, ge=0, le=1_000_000_000, frozen=True)
    """How long a run lasts."""
    seed: int = Field(0, ge=0, le=2**63 - 1, frozen=True)
    """With the replicate's number, it fixes every random draw."""
    dimensions: int = Key(
        10,
        ge=1,
        le=1024,
        frozen=True,
        words="the number of dimensions",
        method=Sentence(
            "Each user has a taste u and each creator a style v, unit vectors in {} dimensions, and their "
            "affinity is a = ⟨u, v⟩",
            given=ON_SPHERE,
            source=LIN,
        ),
        idle=Idle(FLAT, "agents then have one coordinate for each axis"),
    )
    """d, the length of a taste or a style. With data the default is 16."""
    axes: tuple[str, ...] = Field((), frozen=True)
    """Names for the leading dimensions, such as `["left_right"]`. Each gets its own measures and figures. A
    flat space has no others."""
    space: SpaceSettings = Field(default_factory=cache(SpaceSettings), frozen=True)
    users: UserSettings = Field(default_factory=cache(UserSettings))
    creators: CreatorSettings = Field(default_factory=cache(CreatorSettings))
    posts: PostSettings = Field(default_factory=cache(PostSettings))
    platform: PlatformSettings = Field(default_factory=cache(PlatformSettings))
    policy: PolicySettings = Field(default_factory=cache(PolicySettings))
    timing: TimingSettings = Field(default_factory=cache(TimingSettings), frozen=True)
    recommender: RecommenderSettings = Field(default_factory=cache(RecommenderSettings))
    defence: DefenceSettings = Field(default_factory=cache(DefenceSettings))
    data: DataSettings = Field(default_factory=cache(DataSettings), frozen=True)
    record: RecordSettings = Field(default_factory=cache(RecordSettings), frozen=True)
    interventions: tuple[Intervention, ...] = Field((), frozen=True)
    """Changes during the run. In a study they apply to every arm, before the arm's own."""

    def __init__(self, /, **settings: Any) -> None:
        try:
            super().__init__(**self._changed({}, settings))
        except ValidationError as error:
            raise explained(type(self), error) from None

    def with_settings(self, changes: Mapping[str, Any]) -> Self:
        """A copy with some keys changed: `scenario.with_settings({"policy.beta": 3})`."""
        given = {name: value for name, value in self if name in self.model_fields_set}
        return type(self)(**self._changed(given, {**self.no_longer_drawn(changes), **changes}))

    def no_longer_drawn(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """The changes to `data.drawn` and `data.calibrated` by which these hold exactly, with no draw."""
        lists = {"data.drawn": self.data.drawn, "data.calibrated": self.data.calibrated}
        if not any(lists.values()):
            return {}
        keys = flatten(changes).keys()
        return {
            name: [key for key in drawn if key not in keys]
            for name, drawn in lists.items()
            if not keys.isdisjoint(drawn)
        }

    @classmethod
    def _changed(cls, tree: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
        """Apply dotted keys. A table that none of them touches stays whole, and is not validated again."""
        for key, value in changes.items():
            stem, field = key.partition(".")[0], cls.model_fields.get(key)
            if field and type(value) is field.annotation and key not in tree:
                tree[key] = value
                continue
            if stem in tree:
                tree[stem] = tables(tree[stem])
            for inner, item in flatten({key: tables(value)}).items():
                assign(tree, inner, item)
        return tree

    @field_validator("axes", mode="before")
    @classmethod
    def _read_list(cls, axes: Any) -> Any:
        return [name.strip() for name in axes.split(",")] if isinstance(axes, str) else axes

    @field_validator("axes")
    @classmethod
    def _check_axes(cls, axes: tuple[str, ...]) -> tuple[str, ...]:
        for name in axes:
            if not name.strip() or {"[", "]"} & {*name} or axes.count(name) > 1:
                raise InputError(f"each axis needs a name of its own, without brackets, unlike {name!r}.")
            if name in _AGENT_COLUMNS:
                raise InputError(f"{name!r} is already a column of the agents' table. Choose another name.")
        return axes

    @model_validator(mode="after")
    def _complete(self) -> Self:
        defaults = dependent_defaults(self)
        for key in DEPENDENT_KEYS:
            table, _, name = key.rpartition(".")
            owner = getattr(self, table) if table else self
            value = defaults.get(key, type(owner).model_fields[name].default)
            if name not in owner.model_fields_set and getattr(owner, name) != value:
                if table:  # scenarios share their tables
                    owner = vars(self)[table] = owner.model_copy()
                vars(owner)[name] = value  # not marked as given, so that it follows the other key
        self._check_together()
        for number, intervention in enumerate(self.interventions):
            try:
                check_intervention(self, intervention)
            except InputError as error:
                raise InputError(f"interventions.{number}: {error}") from None
        return self

    def _check_together(self) -> None:
        """Check the keys that depend on each other."""
        self._check_fit()
        for side in (side for side in SIDES if getattr(self, side).positions):
            self._check_positions(f"{side}.positions")
        self._check_space()
        self._check_counts()
        self._check_posts()
        self._check_catalogue()
        if self.timing.mode == "continuous":
            return
        remedy = 'or set timing.mode = "continuous"'
        for key in ("duration", "record.every"):
            value = lookup(self, key)
            if value is not None and value % 1:
                raise InputError(f"{key} cannot be {value:g} in rounds: use a whole number, {remedy}.")
        for side in SIDES:
            for key, value in _with_groups(self, f"{side}.activity").items():
                if value > 1:
                    raise InputError(
                        f"{key} cannot be {value:g} in rounds: use a chance from 0 to 1, {remedy}."
                    )

    def _check_fit(self) -> None:
        if self.users.like_sharpness is None and not self.data.interactions:
            raise InputError(
                "users.like_sharpness can be off only with data.interactions, to estimate it from."
            )
        if self.data.drawn and not self.data.fit:
            raise InputError("data.drawn needs data.fit, from whose uncertainty it draws.")
        if self.data.calibrated and not self.data.calibration:
            raise InputError(
                "data.calibrated needs data.calibration, from whose accepted settings it draws. To draw "
                "nothing, set data.calibrated to off."
            )
        if self.data.fit:
            for key in ("data.interactions", "users.positions", "creators.positions"):
                if lookup(self, key):
                    raise InputError(f"{key} and data.fit both say where agents start. Give one of them.")

    def _check_positions(self, key: str) -> None:
        if not self.axes:
            raise InputError(f'{key} needs the names of its columns in axes, such as axes = ["left_right"].')
        if self.data.interactions:
            raise InputError(f"{key} and data.interactions both say where agents start. Give one of them.")

    def _check_space(self) -> None:
        if self.space.kind == "flat":
            if not self.axes:
                raise InputError('A flat space needs names for its axes, such as axes = ["left_right"].')
            for key in ("data.interactions", "data.fit"):
                if lookup(self, key):
                    raise InputError(f'{key} starts agents on the sphere, so space.kind cannot be "flat".')
        elif len(self.axes) > self.dimensions:
            raise InputError(f"axes names {len(self.axes)} dimensions, but dimensions is {self.dimensions}.")
        most = coordinate_count(self)
        limit = "the number of axes" if self.space.kind == "flat" else "dimensions"
        for key, value in _with_groups(self, "users.fixed_dimensions").items():
            if value > most:
                raise InputError(f"{key} cannot be {value}: it must be from 0 to {limit}, which is {most}.")

    def _check_counts(self) -> None:
        if self.users.count is None and not self.users.positions:
            raise InputError("users.count can be off only with a table in users.positions.")
        for each in self.interventions if draws_a_sample(self) else ():
            if each.who and each.who.ids and side_of(each.set) == "users":
                raise InputError(
                    "An intervention cannot name users by id while users.count draws others in each run. "
                    "Aim it at a group, or leave users.count out."
                )

    def _check_posts(self) -> None:
        for key, value in _with_groups(self, "creators.post_rate").items():
            if value is not None and self.creators.post_rate is None:
                raise InputError(f"{key} needs creators.post_rate for the other creators. It can be 0.")

    def _check_catalogue(self) -> None:
        creators = self.creators
        if creators.catalogue and creators.post_rate is not None:
            raise InputError(
                "creators.catalogue lists lasting items, and with creators.post_rate the items are posts. "
                "Give one of them."
            )
        if creators.catalogue and self.data.fit:
            raise InputError("creators.catalogue and data.fit both give the qualities. Give one of them.")
        if creators.fixed_catalogue and self.space.kind == "flat" and not creators.positions:
            raise InputError(
                "In a flat space creators.fixed_catalogue needs creators.positions. Without it, creators "
                "start where users do, who differ between replicates."
            )


def dependent_defaults(scenario: CoreScenario) -> dict[str, Any]:
    """The defaults that this scenario's other keys have changed."""
    changed = (defaults for key, defaults in _DEFAULTS_WITH.items() if lookup(scenario, key) is not None)
    found = {key: value for defaults in changed for key, value in defaults.items()}
    return LEFT_TO_THE_FILE | found if starts_in_full(scenario) else found


def starts_in_full(scenario: CoreScenario) -> bool:
    """Whether agents take more than their vectors from an interaction file."""
    return scenario.data.interactions is not None and scenario.data.start == "full"


def left_to_the_file(scenario: CoreScenario) -> list[str]:
    """The keys whose values a run takes from its log."""
    return [key for key, value in LEFT_TO_THE_FILE.items() if lookup(scenario, key) == value]


def coordinate_count(scenario: CoreScenario) -> int:
    """The length of a taste or a style."""
    return len(scenario.axes) if scenario.space.kind == "flat" else scenario.dimensions


def flat_scale(scenario: CoreScenario) -> tuple[float, float] | None:
    """The two ends of a flat space's scale, or None on the sphere."""
    return scenario.data.position_range if scenario.space.kind == "flat" else None


def draws_a_sample(scenario: CoreScenario) -> bool:
    """Whether each replicate draws its users from a table of positions."""
    return bool(scenario.users.positions and scenario.users.count)


def uses(scenario: CoreScenario, keys: Iterable[str]) -> bool:
    """Whether any of these keys is not 0, for everybody or in a group, or is set by an intervention."""
    planned = {key for each in scenario.interventions for key in each.set}
    return any(key in planned or any(_with_groups(scenario, key).values()) for key in keys)


def planned_values(scenario: CoreScenario, key: str) -> list[Any]:
    """Every value that a key has at the start, in a group, or by an intervention."""
    later = (each.set[key] for each in scenario.interventions if key in each.set)
    checked = (lookup(scenario.with_settings({"interventions": [], key: value}), key) for value in later)
    return [*_with_groups(scenario, key).values(), *checked]


def _with_groups(scenario: CoreScenario, key: str) -> dict[str, Any]:
    """The value of a key of `users` or `creators`, and the values that their groups have in its place."""
    side, _, name = key.partition(".")
    groups = getattr(lookup(scenario, side), "groups", {})
    own = {f"{side}.groups.{group}.{name}": getattr(each, name, None) for group, each in groups.items()}
    return {key: lookup(scenario, key)} | {key: value for key, value in own.items() if value is not None}


def check_intervention(scenario: CoreScenario, intervention: Intervention) -> None:
    if not intervention.set:
        return
    for key in intervention.set:
        if not changeable(type(scenario), key):
            raise InputError(f"{key} cannot change during a run. Set it in the scenario, or in an arm.")
    changed = scenario.with_settings({"interventions": [], **intervention.set})
    for key in left_to_the_file(changed):
        if key in intervention.set:
            raise InputError(f"{key} can be left to the data file only from the start. Give it a value.")
    if (changed.creators.post_rate is None) != (scenario.creators.post_rate is None):
        raise InputError(
            "Posts cannot be turned on or off during a run. Give creators.post_rate a number from the "
            "start. It can be 0."
        )
    if intervention.who:
        check_aimable(type(scenario), intervention.set)
    if intervention.ramp:
        for key in intervention.set:
            value = lookup(changed, key)
            if type(value) not in (int, float) or math.isinf(value):
                raise InputError(f"a ramp needs a finite number to move to, but {key} is set to {value!r}.")
