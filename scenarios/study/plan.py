"""The keys that make a scenario a study."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from abm.errors import InputError, suggestion
from abm.run.scenario import Scenario
from abm.scenarios.calibration.calibration_keys import CalibrateSettings
from abm.scenarios.search.search_keys import SearchSettings
from abm.scenarios.study.theory_tables import as_tables, check_unshared
from abm.settings.base import Settings
from abm.settings.intervention_keys import Intervention
from abm.settings.keys import flatten, tables
from abm.settings.position_keys import TABLE_KEYS, path_or_csv
from abm.settings.record_keys import Time


def _flat(table: Any) -> Any:
    return flatten(table) if isinstance(table, dict) else table


class Arm(Settings):
    """One version of the platform."""

    set: dict[str, Any] = Field(default_factory=dict)
    """Keys that differ from the start."""
    interventions: tuple[Intervention, ...] = ()
    """Changes during the run, with the keys of `interventions`."""
    control: str | None = None
    """The arm that this one is compared with. By default, the first."""

    @field_validator("set", mode="before")
    @classmethod
    def _flatten(cls, changes: Any) -> Any:
        changes = _flat(changes)
        if not isinstance(changes, dict):
            return changes
        return changes | {key: path_or_csv(changes[key]) for key in TABLE_KEYS if key in changes}

    @model_validator(mode="before")
    @classmethod
    def _check_place(cls, given: Any) -> Any:
        if isinstance(given, dict):
            for key in flatten(given):
                if key.partition(".")[0] in Scenario.model_fields.keys() - cls.model_fields.keys():
                    raise InputError(f"{key} belongs under `set`: write set.{key}.")
        return given


class Sensitivity(Settings):
    """Which settings matter most. It takes the place of a sweep."""

    method: Literal["morris", "sobol"] = "morris"
    """For k keys, `morris` screens them with samples × (k + 1) points, and `sobol` shares out the variance
    with samples × (k + 2)."""
    samples: int = Field(16, ge=2, le=65_536)
    """Morris's trajectories, or Sobol's base samples, which must be a power of two."""
    ranges: dict[str, tuple[float, float]]
    """For each key, `[low, high]`."""

    _flatten = field_validator("ranges", mode="before")(_flat)

    @model_validator(mode="after")
    def _check_sense(self) -> Self:
        if len(self.ranges) < 2:
            raise InputError("ranges needs two keys or more. For one key, use a sweep.")
        for key, (low, high) in self.ranges.items():
            if low >= high:
                raise InputError(f"the range of {key} must be [low, high], not [{low:g}, {high:g}].")
        if self.method == "sobol" and self.samples.bit_count() > 1:
            raise InputError(f"Sobol needs samples to be a power of two, such as 64, not {self.samples}.")
        return self


class Plan(Settings):
    replicates: int = Field(1, ge=1, le=1_000_000)
    """Independent runs of each arm. Replicate r of every arm has the same random draws."""
    arms: dict[str, Arm] = Field(default_factory=dict)
    """The versions to compare, by name. With none, the one arm is `baseline`."""
    sweep: dict[str, tuple[Any, ...]] = Field(default_factory=dict)
    """For each key, a list of values. Every combination is crossed with the arms."""
    sensitivity: Sensitivity | None = None
    """A sensitivity analysis."""
    theories: Literal["all"] | tuple[str, ...] | dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Repeats the study under each theory of behaviour, on the same random draws: all the built-in ones,
    those listed, or a table of keys for each of your own. See [studies](studies.md#theories-of-behaviour)."""
    focus: tuple[str, ...] = ()
    """The measures that the summary and the report lead with. The first answers the study's question. By
    default, division and then the feed's diversity, relevance and exposure inequality."""
    period: Time | tuple[Time, Time] | None = None
    """The stretch of each run that is judged: its start, or `[start, end]`. By default it starts with the
    first intervention, and ends with the run."""
    needs: tuple[str, ...] = ()
    """Keys that must be given before the study can run, such as `data.interactions`."""
    search: SearchSettings | None = None
    """What `abm search` looks for. See [searching](search.md)."""
    calibrate: CalibrateSettings | None = None
    """What `abm calibrate` aims at. See [calibrating](calibrating.md)."""

    _read_theories = field_validator("theories", mode="before")(as_tables)

    @field_validator("sweep", mode="before")
    @classmethod
    def _check_lists(cls, sweep: Any) -> Any:
        if isinstance(sweep, dict):
            for key, values in flatten(sweep).items():
                if isinstance(values, str) or not isinstance(values, Collection) or len(values) == 0:
                    raise InputError(f"{key} needs a list of values, not {values!r}.")
                if key in TABLE_KEYS and not all(isinstance(each, str | Path) for each in values):
                    raise InputError(
                        f"{key} can be swept over files only. Give each table to an arm instead."
                    )
        return _flat(sweep)

    @field_validator("arms")
    @classmethod
    def _check_arms(cls, arms: dict[str, Arm]) -> dict[str, Arm]:
        for name, arm in arms.items():
            if not name.strip():
                raise InputError("an arm needs a name.")
            if arm.control is not None and arm.control not in arms:
                raise InputError(
                    f"{name}'s control, {arm.control!r}, is no arm. {suggestion(arm.control, arms)}"
                )
            for key in ("attack.targets", "attack.file"):
                if key in arm.set:
                    raise InputError(f"every arm measures the same targets, so set {key} outside {name}.")
        return arms or {"baseline": Arm()}

    @model_validator(mode="after")
    def _check_sense(self) -> Self:
        if self.sweep and self.sensitivity:
            raise InputError("A study has either a sweep or a sensitivity analysis.")
        for key, values in self.sweep.items():
            if any(value in values[:place] for place, value in enumerate(values[:1000])):
                raise InputError(f"sweep: {key} lists a value twice.")
        for name, arm in self.arms.items():
            check_unshared(self.theory_tables, dict.fromkeys(arm.set, f"The arm {name!r}"))
        varied = (key.rpartition(".set.")[2] for key in self.varied if "interventions." not in key)
        who = "The sensitivity analysis" if self.sensitivity else "The sweep"
        check_unshared(self.theory_tables, dict.fromkeys(varied, who))
        return self

    def given(self) -> dict[str, Any]:
        """The keys that a scenario file needs in order to state this plan."""
        return {name: value for name, value in tables(self).items() if value or value == 0}

    @property
    def theory_tables(self) -> dict[str, dict[str, Any]]:
        """`theories`, which validation has turned into a table of keys for each."""
        assert isinstance(self.theories, dict)
        return self.theories

    @property
    def varied(self) -> list[str]:
        """The swept or sampled keys."""
        return list(self.sensitivity.ranges if self.sensitivity else self.sweep)


def arm_addressed(arms: Collection[str], key: str) -> tuple[str, str]:
    """NAME and REST of the key `arms.NAME.REST`. A name may hold dots."""
    parts = key.split(".")
    prefixes = (".".join(parts[1:end]) for end in range(2, len(parts)))
    names = [name for name in prefixes if name in arms]
    if not names:
        name = [*key.split("."), ""][1]
        raise InputError(f"{key}: there is no arm {name!r}. {suggestion(name, arms)}")
    name = max(names, key=len)
    return name, key.removeprefix(f"arms.{name}.")
