"""The assumptions that a check of robustness varies, and the settings at which it repeats a study."""

import math
from typing import Any

import numpy as np

from abm.analysis.calibration.tempering import spread_evenly
from abm.errors import InputError
from abm.run.idleness import why_idle
from abm.run.scenario import Scenario
from abm.scenarios.ranges import Range, read_ranges
from abm.scenarios.study.checked_ranges import CheckedRanges, Point
from abm.scenarios.study.design import Design
from abm.settings.base import OFF
from abm.settings.keys import lookup
from abm.settings.scope import side_of

_SETTINGS_FOR_A_REPLICATE = 2.5
"""With two runs each, and runs that are a little larger on average, that is at most 9 more studies."""
_FEWEST_REPLICATES = 2
_FIXED_RANGES = {
    "users.rate": (0.005, 0.3),
    "creators.rate": (0.005, 0.3),
    "dimensions": (3, 30),
    "users.like_sharpness": (2.0, 16.0),
}
_HALVED_AND_DOUBLED = ("users.count", "creators.count", "duration")
_TAKEN_FROM = {
    "data.fit": (*_FIXED_RANGES, "users.count", "creators.count"),
    "data.interactions": ("dimensions", "users.like_sharpness", "users.count", "creators.count"),
    "users.positions": ("users.count",),
    "users.attributes": ("users.count",),
    "creators.positions": ("creators.count",),
    "creators.catalogue": ("creators.count",),
    "creators.attributes": ("creators.count",),
    "creators.tags": ("creators.count",),
}
"""By the key of a file, the keys that it settles."""


class Assumptions:
    def __init__(self, design: Design) -> None:
        plan = design._plan
        assert plan.robustness
        if all(cell.control is None for cell in design._cells):
            raise InputError("robustness checks an effect, so the study needs two arms or a sweep.")
        if plan.replicates < _FEWEST_REPLICATES:
            raise InputError("robustness needs a finding to check. Set replicates, for example to 20.")
        self._design = design
        self.left_alone: dict[str, str] = {}
        """For each usual key that is not varied, why not."""
        ranges = self._usual_ranges(plan.robustness.ranges) | self._given_ranges(plan.robustness.ranges)
        if not ranges:
            raise InputError("The study leaves robustness nothing to vary. Give it robustness.ranges.")
        self._checked = CheckedRanges(design, ranges, self._scenarios_at, "robustness", "study")
        self.ranges = self._checked.ranges
        count = plan.robustness.samples or math.ceil(_SETTINGS_FOR_A_REPLICATE * plan.replicates)
        shares = spread_evenly(count, len(ranges), np.random.default_rng(design.scenario.seed))
        self.settings: list[Point] = [
            {key: each.rounded(each.at(x)) for (key, each), x in zip(self.ranges.items(), row, strict=True)}
            for row in shares.tolist()
        ]
        """More of them begin with the same ones."""
        self.faults = [self._checked.fault(each) for each in self.settings]
        """For each, why its values cannot go together, or None."""

    def _scenarios_at(self, point: Point) -> list[Scenario]:
        period = self._design._period
        duration = point.get("duration", math.inf)
        if duration <= period.start or duration < (period.end or 0):
            needed = f"up to {period.end:g}" if period.end else f"from {period.start:g} on"
            raise InputError(f"The study judges the time {needed}, so a run must be longer.")
        return [cell.scenario.with_settings(point) for cell in self._design._cells]

    def _given_ranges(self, given: dict[str, Any]) -> dict[str, Range]:
        wanted = {key: value for key, value in given.items() if value != OFF}
        for key in given:
            if key not in wanted and key not in (*_FIXED_RANGES, *_HALVED_AND_DOUBLED):
                raise InputError(f"robustness.ranges: {key} is not varied, so it cannot be turned off.")
            if key in wanted and (reason := self._why_it_cannot_vary(key)):
                raise InputError(f"robustness.ranges: {key} cannot be varied, since {reason}.")
        return read_ranges(wanted) if wanted else {}

    def _usual_ranges(self, given: dict[str, Any]) -> dict[str, Range]:
        ranges = {}
        for key in (*_FIXED_RANGES, *_HALVED_AND_DOUBLED):
            if given.get(key, OFF) != OFF:
                continue
            reason = "it is turned off" if key in given else self._why_it_is_no_assumption(key)
            if not reason:
                usual = Range(*self._usual_ends(key), log=True)
                reason = next(filter(None, (self._fault(key, end) for end in usual.ends)), None)
            if reason:
                self.left_alone[key] = reason
            else:
                ranges[key] = usual
        return ranges

    def _usual_ends(self, key: str) -> tuple[float, float]:
        """The duration is halved and doubled from the last intervention's start on."""
        if key in _FIXED_RANGES:
            return _FIXED_RANGES[key]
        cells = self._design._cells
        value = lookup(cells[0].scenario, key)
        start = 0
        if key == "duration":
            times = [each.at for cell in cells for each in cell.scenario.interventions if each.at < value]
            start = math.ceil(max([self._design._period.start, *times]))
        return start + math.ceil((value - start) / 2), start + math.ceil(2 * (value - start))

    def _why_it_cannot_vary(self, key: str) -> str | None:
        design = self._design
        plan = design._plan
        if key.startswith("arms."):
            return "it belongs to one arm"
        if key in (*design.scenario.data.calibrated, *design.scenario.data.drawn):
            return "each run draws it from a fit or a calibration"
        tables = [plan.sweep, *plan.theory_tables.values(), *(arm.set for arm in plan.arms.values())]
        if any(name.rpartition(".set.")[2] == key for table in tables for name in table):
            return "an arm, a theory or the sweep sets it"
        return None

    def _why_it_is_no_assumption(self, key: str) -> str | None:
        scenarios = [cell.scenario for cell in self._design._cells]
        for file, keys in _TAKEN_FROM.items():
            if key in keys and any(lookup(each, file) for each in scenarios):
                return f"it comes from {file}"
        if reason := self._why_it_cannot_vary(key):
            return reason
        planned = (each.set for scenario in scenarios for each in scenario.interventions)
        if lookup(self._design.scenario, key) != lookup(Scenario(), key) or any(key in x for x in planned):
            return "the study sets it"
        if key == "duration" and self._design._period.end is not None:
            return "the period has its own end"
        planned_sides = (
            side_of(each.set) for x in scenarios for each in x.interventions if each.who and each.who.ids
        )
        if key in (f"{side}.count" for side in planned_sides):
            return "an intervention names agents by id"
        if all((idle := why_idle(each, key)) and idle.is_certain for each in scenarios):
            return "it has no effect here"
        return None

    def _fault(self, key: str, value: float) -> str | None:
        try:
            self._scenarios_at({key: value})
        except InputError:
            return f"the other settings do not allow {value:g}"
        return None
