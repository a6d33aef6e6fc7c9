"""The `calibrate` keys of a scenario."""

from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from abm.errors import InputError
from abm.scenarios.ranges import read_ranges
from abm.settings.base import Settings

_MOST_SETTINGS = 4000
"""An emulator's cost grows with the cube of this."""


class Quantity(Settings):
    """A level or an effect, as a paper would report it."""

    measure: str
    """A column of the measures, or `unpredictability`."""
    time: float | None = Field(None, ge=0)
    """The time of its record. By default, the summary by which a study judges the measure."""
    arm: str | None = None
    """The arm in which it is taken. By default, the first."""
    against: str | None = None
    """An arm whose value is subtracted, run by run, to give an effect."""
    runs: int = Field(1, ge=1)
    """How many independent runs the figure is the mean of. More leave less to chance."""
    name: str | None = Field(None, min_length=1)
    """What the report calls it."""


class Target(Quantity):
    value: float
    """The published figure."""
    error: float = Field(ge=0)
    """Its standard error."""


class CalibrateSettings(Settings):
    """What `abm calibrate` aims at."""

    ranges: dict[str, Any]
    """For each key, `[low, high]`, `{ log = [low, high] }` or `{ choices = [...] }`."""
    targets: tuple[Target, ...] = Field(min_length=1)
    """The figures to meet."""
    predictions: tuple[Quantity, ...] = ()
    """Figures to predict from the accepted settings. They have a target's keys, but no `value` or `error`."""
    waves: int = Field(4, ge=1, le=20)
    """How often settings are tried. Each wave lies closer to the targets than the last."""
    samples: int | None = Field(None, ge=20)
    """How many settings a wave tries, with two runs each. By default 40 and another 40 for each key, up to
    200."""
    fresh: int = Field(100, ge=20, le=1000)
    """How many accepted settings are run afresh, as a check and for the predictions."""

    @field_validator("ranges", mode="before")
    @classmethod
    def _check_ranges(cls, ranges: Any) -> dict[str, Any]:
        return {key: each.written() for key, each in read_ranges(ranges).items()}

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.waves * self.settings_in_a_wave > _MOST_SETTINGS:
            raise InputError(f"waves times samples can be at most {_MOST_SETTINGS:,}.")
        return self

    @property
    def settings_in_a_wave(self) -> int:
        return self.samples or self._usual_samples

    @property
    def is_rough(self) -> bool:
        """Whether it tries under a quarter of the settings for which the intervals' coverage was measured."""
        usual = type(self).model_fields["waves"].default * self._usual_samples
        return bool(4 * self.waves * self.settings_in_a_wave < usual)

    @property
    def _usual_samples(self) -> int:
        return min(200, 40 * (1 + len(self.ranges)))
