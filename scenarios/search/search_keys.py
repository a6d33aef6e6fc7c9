"""The `search` keys of a scenario."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from abm.errors import InputError, suggestion
from abm.scenarios.ranges import read_ranges
from abm.settings.base import Settings


class Constraint(Settings):
    """A bound on a measure's mean over the replicates."""

    at_least: float | None = None
    """The lowest mean allowed."""
    at_most: float | None = None
    """The highest mean allowed."""
    of: Literal["control"] | None = None
    """With `"control"`, a bound is a multiple of the control's mean, so 0.95 keeps 95% of it."""

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if self.at_least is None and self.at_most is None:
            raise InputError("give `at_least`, `at_most` or both.")
        if self.at_least is not None and self.at_most is not None and self.at_least >= self.at_most:
            raise InputError(f"at_least = {self.at_least:g} must be below at_most = {self.at_most:g}.")
        return self


class SearchSettings(Settings):
    """What `abm search` looks for."""

    minimize: str | tuple[str, ...] = ()
    """The measure to make small. Several measures, here and in `maximize`, give a Pareto front."""
    maximize: str | tuple[str, ...] = ()
    """The measure to make large."""
    ranges: dict[str, Any]
    """For each key, `[low, high]`, `{ log = [low, high] }` or `{ choices = [...] }`."""
    constraints: dict[str, Constraint] = Field(default_factory=dict)
    """For each measure, the bounds that a policy must keep."""
    summaries: dict[str, Literal["final", "time_mean"]] = Field(default_factory=dict)
    """For each measure, `"final"` for its value at the end or `"time_mean"` for its mean over the run. By
    default a measure that counts visits has its mean, and any other its final value."""
    trials: int = Field(100, ge=1, le=10_000)
    """How many policies are tried, each with `replicates` runs under each theory."""
    batch: int = Field(8, ge=1, le=1000)
    """How many trials are proposed at once, and run side by side. The answer depends on it."""
    fresh_replicates: int | None = Field(None, ge=2, le=100_000)
    """Runs of the winner on fresh seeds. By default three times `replicates`, and at least 10."""

    @field_validator("minimize", "maximize")
    @classmethod
    def _read_one(cls, measures: str | tuple[str, ...]) -> tuple[str, ...]:
        return (measures,) if isinstance(measures, str) else measures

    @field_validator("ranges", mode="before")
    @classmethod
    def _check_ranges(cls, ranges: Any) -> dict[str, Any]:
        return {key: each.written() for key, each in read_ranges(ranges).items()}

    @model_validator(mode="after")
    def _check_sense(self) -> Self:
        objectives = [*self.minimize, *self.maximize]
        if not objectives:
            raise InputError('name a measure to minimize or to maximize, as in minimize = "user_division".')
        for name in objectives:
            if objectives.count(name) > 1:
                raise InputError(f"{name} is named twice in minimize and maximize.")
        for name in self.summaries.keys() - {*objectives, *self.constraints}:
            raise InputError(
                f"summaries names {name!r}, which is neither an objective nor a constraint. "
                f"{suggestion(name, [*objectives, *self.constraints])}"
            )
        return self
