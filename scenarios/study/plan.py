"""The keys that make a scenario a study."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from abm.errors import InputError, suggestion
from abm.run.scenario import Scenario
from abm.run.trial_keys import TrialSettings, trial_arms
from abm.scenarios.calibration.calibration_keys import CalibrateSettings
from abm.scenarios.ranges import read_ranges
from abm.scenarios.search.search_keys import SearchSettings
from abm.scenarios.study.theory_tables import as_tables, check_unshared
from abm.settings.base import OFF, Settings
from abm.settings.explain import checked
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


class Robustness(Settings):
    """The assumptions over which a study is repeated."""

    ranges: dict[str, Any] = Field(default_factory=dict)
    """Ranges in place of the usual ones, or for further keys, as in a search. `"off"` leaves a key alone."""
    samples: int | None = Field(None, ge=4, le=10_000)
    """How many settings are tried, with two runs each. By default, 2.5 times `replicates`."""

    @field_validator("ranges", mode="before")
    @classmethod
    def _check_ranges(cls, ranges: Any) -> Any:
        if not isinstance(ranges, dict):
            return ranges
        off = {key: OFF for key, value in flatten(ranges).items() if value is None or value == OFF}
        others = {key: value for key, value in flatten(ranges).items() if key not in off}
        return off | {key: each.written() for key, each in (read_ranges(others) if others else {}).items()}


class Plan(Settings):
    replicates: int = Field(1, ge=1, le=1_000_000)
    """Independent runs of each arm. Replicate r of every arm has the same random draws."""
    arms: dict[str, Arm] = Field(default_factory=dict)
    """The versions to compare, by name. With none, the one arm is `baseline`."""
    sweep: dict[str, tuple[Any, ...]] = Field(default_factory=dict)
    """For each key, a list of values. Every combination is crossed with the arms."""
    sensitivity: Sensitivity | None = None
    """A sensitivity analysis."""
    trial: TrialSettings | None = None
    """In place of arms, [a trial against a launch](trials.md)."""
    robustness: Robustness | None = None
    """`true`, or a table, repeats the study [over its assumptions](robustness.md)."""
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

    @field_validator("robustness", mode="before")
    @classmethod
    def _read_switch(cls, given: Any) -> Any:
        if isinstance(given, bool | str):
            return {"true": {}, "false": None}.get(str(given).lower(), given)
        return given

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
        kinds = ("trial", "robustness", "sensitivity", "search", "calibrate")
        chosen = [name for name in kinds if getattr(self, name)]
        if len(chosen) > 1 and (self.trial or self.robustness):
            raise InputError(f"{chosen[0]} and {chosen[1]} cannot go together. Make a study for each.")
        if self.trial and (len(self.arms) > 1 or any(arm != Arm() for arm in self.arms.values())):
            raise InputError("A trial makes its own arms. Leave `arms` out, and put the change in trial.set.")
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
        given = {name: value for name, value in tables(self).items() if value or value == 0}
        if self.trial:
            given.pop("arms", None)
            given["trial"] = tables(self.trial, defaults=True)
        if self.robustness:
            given.setdefault("robustness", True)
        return given

    def with_trial_arms(self) -> Self:
        if not self.trial:
            return self
        try:
            arms = {name: checked(Arm, table) for name, table in trial_arms(dict(self.trial)).items()}
        except InputError as error:
            raise InputError(f"trial: {error}") from None
        return self.model_copy(update={"arms": arms})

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
