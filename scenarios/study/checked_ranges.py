"""Ranges of keys, held against a scenario before anything runs."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from abm.errors import InputError
from abm.run.scenario import Scenario
from abm.scenarios.ranges import Range
from abm.scenarios.study.design import Design
from abm.scenarios.study.plan import arm_addressed
from abm.scenarios.study.theory_tables import check_unshared
from abm.settings.explain import field_of, options
from abm.settings.wording import describe

Point = dict[str, Any]
"""A value for each key that has a range."""

_SAME_IN_ALL = (
    "seed",
    "name",
    "record",
    "axes",
    "space.kind",
    "components",
    "attack.targets",
    "data.position_range",
)
_TIMES = ("at", "until", "lasts", "every", "ramp", "check_every")


class CheckedRanges:
    """`table` is the name of the table that gives the ranges, and `noun` what a message calls its work.

    `scenarios_at` gives the scenarios that a point leads to, and raises an `InputError` if it is not allowed.
    """

    def __init__(
        self,
        design: Design,
        given: Mapping[str, Range],
        scenarios_at: Callable[[Point], list[Scenario]],
        table: str,
        noun: str,
    ) -> None:
        self._design = design
        self._scenarios_at = scenarios_at
        self._where = f"{table}.ranges"
        for key in given:
            self._check_key(key, noun)
        self._corners = [{}, *({key: each.ends[end] for key, each in given.items()} for end in (0, -1))]
        self.probes = {
            (key, value): self._scenarios_with(key, value)
            for key, each in given.items()
            for value in each.ends
        }
        """By a key and an end of its range, scenarios that have that value."""
        self.ranges = {key: self._with_its_type(key, given) for key in given}

    @property
    def extremes(self) -> list[Scenario]:
        """Scenarios with the keys at the ends of their ranges."""
        return [scenario for scenarios in self.probes.values() for scenario in scenarios]

    def fault(self, point: Point) -> str | None:
        """Why these values cannot go together, if they cannot."""
        try:
            self._scenarios_at(point)
        except InputError as error:
            return str(error)
        return None

    def can_widen(self, key: str) -> list[bool]:
        """Whether the key allows a value just below its range, and one just above."""
        given = self.ranges[key]
        step = 1 if given.whole else 1e-6 * (given.high - given.low)
        return [
            not given.choices and self._allows(key, value) for value in (given.low - step, given.high + step)
        ]

    def _allows(self, key: str, value: float) -> bool:
        return not all(self.fault(corner | {key: value}) for corner in self._corners)

    def _check_key(self, key: str, noun: str) -> None:
        setting = key
        if key.startswith("arms."):
            setting = arm_addressed(self._design.arms, key)[1].removeprefix("set.")
        if any(f"{setting}.".startswith(f"{fixed}.") for fixed in _SAME_IN_ALL):
            raise InputError(f"{self._where}: {key} must be the same in every run, so it has no range.")
        field = field_of(type(self._design.scenario), setting.rpartition(".set.")[2])
        if field and Path in options(field.annotation):
            raise InputError(f"{self._where}: {key} names a file. Make a {noun} for each file instead.")
        check_unshared(self._design._plan.theory_tables, {setting: f"The {noun}"})

    def _scenarios_with(self, key: str, value: Any) -> list[Scenario]:
        """Those that this value allows, with the other keys as written, all lowest, and all highest.

        An intervention's latest start, for one, may be possible only with its latest end.
        """
        scenarios = []
        faults = []
        for corner in self._corners:
            try:
                scenarios += self._scenarios_at(corner | {key: value})
            except InputError as error:
                faults.append(error)
        if not scenarios:
            raise InputError(f"{self._where}: cannot try {key} = {describe(value)}. {faults[0]}")
        return scenarios

    def _with_its_type(self, key: str, ranges: Mapping[str, Range]) -> Range:
        """The range in whole numbers, if the key takes no others or is a time in rounds."""
        given = ranges[key]
        if given.choices:
            return given
        is_time = "interventions." in key and ".set." not in key and key.rpartition(".")[2] in _TIMES
        if is_time and self._design.scenario.timing.mode == "rounds" and "timing.mode" not in ranges:
            if given.low % 1 or given.high % 1:
                raise InputError(f"{self._where}: {key} counts rounds, so its range needs whole numbers.")
        elif self._allows(key, given.fraction):
            return replace(given, low=float(given.low), high=float(given.high))
        return replace(given, low=int(given.low), high=int(given.high), whole=True)
