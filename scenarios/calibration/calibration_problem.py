"""What a calibration varies and what it reads off the runs, checked before anything runs."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from abm.analysis.calibration.matching import Goals
from abm.arrays import Floats
from abm.errors import InputError, suggestion
from abm.run.catalogue import MeasureColumns
from abm.run.idleness import idle_settings, why_idle
from abm.run.inputs import InputCache
from abm.run.scenario import Scenario, measure_in_all_arms, own_measures
from abm.scenarios.calibration.calibration_keys import Quantity
from abm.scenarios.ranges import read_ranges
from abm.scenarios.running.manifest import code_of
from abm.scenarios.running.recorded_columns import check_measures, columns_of
from abm.scenarios.study.checked_ranges import CheckedRanges, Point
from abm.scenarios.study.design import Design
from abm.scenarios.study.plan import arm_addressed
from abm.settings.code import Code
from abm.settings.keys import assign, tables
from abm.settings.plugin_keys import plugins_in
from abm.settings.record_keys import usual_interval

UNPREDICTABILITY = "unpredictability"


class Problem:
    def __init__(self, design: Design) -> None:
        plan = design._plan
        if plan.calibrate is None:
            raise InputError(
                "This scenario has no [calibrate] table. For an example: abm new calibration. "
                "To run it as it is, use `abm run`."
            )
        if plan.varied:
            raise InputError(
                "A calibration takes the place of a sweep or a sensitivity analysis. Leave that out."
            )
        if design.scenario.data.calibration:
            raise InputError(
                "This scenario already has data.calibration. Put all the ranges and targets into one "
                "calibration."
            )
        self.design = design
        self.settings = plan.calibrate
        self.theories = design.theories or [""]
        self._tables = {"targets": plan.calibrate.targets, "predictions": plan.calibrate.predictions}
        self.targets, self.predictions = (
            [self._with_its_arm(f"calibrate.{table}.{n}", each) for n, each in enumerate(quantities)]
            for table, quantities in self._tables.items()
        )
        given = read_ranges(plan.calibrate.ranges)
        self.checked = CheckedRanges(design, given, self._scenarios_at, "calibrate", "calibration")
        self.ranges = self.checked.ranges
        self.measured = {key: True for each in self.checked.extremes for key in measure_in_all_arms(each)}
        """What only some settings would measure, all must."""
        self.columns = MeasureColumns(own_measures(design.scenario))

    @cached_property
    def code(self) -> dict[str, Code]:
        """The user's own functions, classes and plug-ins that some setting has."""
        plugins = {name: code for each in self.checked.extremes for name, code in plugins_in(each).items()}
        return code_of(self.design) | plugins

    @property
    def goals(self) -> Goals:
        targets = self.settings.targets
        return Goals(
            np.array([each.value for each in targets]),
            np.array([each.error for each in targets]),
            np.array([each.runs for each in targets], float),
            np.array([self.needs_both(each) for each in targets]),
        )

    def needs_both(self, quantity: Quantity) -> bool:
        """Whether it compares two runs. A measure of one's own may have taken the name."""
        own = (*self.design.scenario.record.measures, *self.columns.own)
        return quantity.measure == UNPREDICTABILITY and UNPREDICTABILITY not in own

    def point(self, shares: Floats) -> Point:
        pairs = zip(self.ranges.items(), shares.tolist(), strict=True)
        return {key: given.rounded(given.at(share)) for (key, given), share in pairs}

    def features(self, shares: Floats) -> Floats:
        """The emulators' inputs: a column for each number, and one for each choice."""
        columns = []
        for given, column in zip(self.ranges.values(), shares.T, strict=True):
            if given.choices:
                chosen = (column * len(given.choices)).astype(int).clip(max=len(given.choices) - 1)
                columns += [chosen == number for number in range(len(given.choices))]
            elif given.whole:
                columns.append([given.share_of(given.at(share)) for share in column.tolist()])
            else:
                columns.append(column)
        return np.array(columns, float).T

    def fault(self, point: Point, theory: str) -> str | None:
        """Why these values cannot go together under this theory, if they cannot."""
        try:
            for arm in self.design.arms:
                self.design.scenario_of(arm, point, theory or None)
        except InputError as error:
            return str(error)
        return None

    def check_quantities(self, inputs: InputCache) -> None:
        """Refuse a measure that no run would record, or a time at which it would not."""
        columns: dict[str, list[str]] = {}
        for table, quantities in zip(self._tables, (self.targets, self.predictions), strict=True):
            for number, quantity in enumerate(quantities):
                where = f"calibrate.{table}.{number}"
                for arm in filter(None, (quantity.arm, quantity.against)):
                    scenario = self.design.scenario_of(arm, theory=self.theories[0] or None)
                    if arm not in columns:
                        columns[arm] = columns_of(scenario.with_settings(self.measured), inputs)
                    if self.needs_both(quantity):
                        _check_catalogue(where, quantity, scenario)
                    else:
                        check_measures(where, [quantity.measure], columns[arm])
                        self._check_time(where, quantity, scenario)

    def warnings(self) -> list[str]:
        """A sentence for each key that has no effect at any end of the ranges, and for too few settings."""
        extremes = self.checked.extremes
        idle = [idle_settings(each) for each in extremes]
        found = {key: text for key, text in idle[0].items() if all(key in each for each in idle)}
        for key in self.ranges:
            reasons = [why_idle(each, key.rpartition(".set.")[2]) for each in extremes]
            if reasons[0] and all(reasons):
                found[key] = reasons[0].warning(key)
        if not self.settings.is_rough:
            return list(found.values())
        rough = (
            "So few settings give only a rough answer, whose intervals can be too narrow. For one to "
            "publish, leave out calibrate.waves and calibrate.samples."
        )
        return [*found.values(), rough]

    def study(self, quantities: Sequence[Quantity], theories: Sequence[str], replicates: int) -> Design:
        """The arms that these quantities need, which run no longer and record no more than they need."""
        design = self.design
        needed = {arm for each in quantities for arm in (each.arm, each.against)}
        arms = {name: self._arm(name, {}) | {"control": None} for name in design.arms if name in needed}
        changes = self.measured if self.code else self.measured | self._shortcuts(quantities)
        start, end = design._period
        return Design(
            design.scenario.with_settings(changes),
            arms=arms,
            theories={name: design._plan.theory_tables[name] for name in theories if name},
            replicates=replicates,
            period=0 if "duration" in changes else start if end is None else (start, end),
        )

    def calibrated(self, point: Point, theories: Sequence[str]) -> dict[str, Any]:
        """The keys of a scenario file that has these values and theories."""
        general = {key: value for key, value in point.items() if not key.startswith("arms.")}
        tree = tables(self.design.scenario.with_settings(general)) | self.design._plan.given()
        del tree["calibrate"]
        if "arms" in tree:
            tree["arms"] = {name: self._arm(name, point) for name in self.design.arms}
        if "theories" in tree:
            tree["theories"] = {name: tree["theories"][name] for name in theories}
        return dict(tree)

    def _arm(self, name: str, point: Point) -> dict[str, Any]:
        table: dict[str, Any] = tables(self.design._plan.arms[name])
        for key, value in point.items():
            arm, inner = arm_addressed(self.design.arms, key) if key.startswith("arms.") else (None, "")
            if arm == name and inner.startswith("set."):
                table.setdefault("set", {})[inner.removeprefix("set.")] = value
            elif arm == name:
                assign(table, inner, value)
        return table

    def _scenarios_at(self, point: Point) -> list[Scenario]:
        design = self.design
        return [design.scenario_of(arm, point, name or None) for name in self.theories for arm in design.arms]

    def _with_its_arm(self, where: str, quantity: Quantity) -> Quantity:
        arms = self.design.arms
        quantity = quantity.model_copy(update={"arm": quantity.arm or arms[0]})
        for arm in filter(None, (quantity.arm, quantity.against)):
            if arm not in arms:
                raise InputError(f"{where}: there is no arm {arm!r}. {suggestion(arm, arms)}")
        if quantity.arm == quantity.against:
            raise InputError(f"{where}: an effect needs two different arms, in `arm` and `against`.")
        return quantity

    def _check_time(self, where: str, quantity: Quantity, scenario: Scenario) -> None:
        time = quantity.time
        if time is None:
            return
        duration = min(self.ranges["duration"].ends) if "duration" in self.ranges else scenario.duration
        if time > duration:
            raise InputError(f"{where}: time = {time:g} lies beyond the duration, {duration:g}.")
        if scenario.timing.mode == "rounds" and time % 1:
            raise InputError(f"{where}: time counts rounds, so it needs a whole number.")
        if time == 0 and self.columns.counts_visits(quantity.measure):
            raise InputError(f"{where}: {quantity.measure} counts visits, so it has no value at time 0.")
        every = _interval(scenario)
        keeps_records = self.code or self._counts_between_records([*self.targets, *self.predictions])
        if keeps_records and time < scenario.duration and round(time / every, 9) % 1:
            raise InputError(
                f"{where}: there is no record at time {time:g}. Choose a multiple of record.every, which is "
                f"{every:g}, or change that key."
            )

    def _counts_between_records(self, quantities: Sequence[Quantity]) -> bool:
        return any(each.time is not None and self.columns.counts_visits(each.measure) for each in quantities)

    def _shortcuts(self, quantities: Sequence[Quantity]) -> dict[str, Any]:
        """Changes that save time and alter no quantity. A researcher's own code might notice them."""
        scenario = self.design.scenario
        changes: dict[str, Any] = {"record.snapshots": 0, "record.graphs": None, "record.impressions": False}
        times = [each.time for each in quantities if each.time is not None]
        arms = (self.design.scenario_of(arm) for arm in self.design.arms)
        is_fixed = all(each.duration == scenario.duration for each in arms) and "duration" not in self.ranges
        if not is_fixed and self._counts_between_records(quantities):
            return changes
        if len(times) == len(quantities) and is_fixed and max(times) > 0:
            changes["duration"] = max(times)
        if self._counts_between_records(quantities):
            return changes | {"record.every": _interval(scenario)}
        ends = [time for time in (*times, self.design._period.end) if time] or [scenario.duration or 1]
        return changes | {"record.every": _common_divisor(ends)}


def _interval(scenario: Scenario) -> float:
    return scenario.record.every or usual_interval(scenario.duration, scenario.timing.mode == "rounds")


def _common_divisor(times: Sequence[float]) -> float:
    fractions = [Fraction(str(time)) for time in times]
    return math.gcd(*(each.numerator for each in fractions)) / math.lcm(
        *(each.denominator for each in fractions)
    )


def _check_catalogue(where: str, quantity: Quantity, scenario: Scenario) -> None:
    if quantity.time is not None:
        raise InputError(f"{where}: unpredictability is that of a whole run, so it takes no time.")
    if not scenario.creators.fixed_catalogue or scenario.creators.post_rate is not None:
        raise InputError(f"{where}: unpredictability needs creators.fixed_catalogue, and no posts.")
