"""The policies that a search may try, as arms of ordinary studies."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from abm.errors import InputError
from abm.run.idleness import idle_settings
from abm.run.scenario import Scenario, measure_in_all_arms
from abm.scenarios.ranges import Range, read_ranges
from abm.scenarios.running.manifest import code_of
from abm.scenarios.study.design import Design
from abm.scenarios.study.judged_period import usual_period
from abm.scenarios.study.plan import arm_addressed
from abm.scenarios.study.theory_tables import check_unshared
from abm.settings.code import Code
from abm.settings.explain import field_of, options
from abm.settings.keys import assign, tables
from abm.settings.plugin_keys import plugins_in
from abm.settings.wording import describe

Point = dict[str, Any]
"""A value for each searched key."""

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


class Candidates:
    """The control is the first arm, as written. A candidate is the last arm, with the searched keys set."""

    def __init__(self, design: Design) -> None:
        plan = design._plan
        if plan.search is None:
            raise InputError(
                "This scenario has no [search] table. For an example: abm new least-division. "
                "To run it as it is, use `abm run`."
            )
        if plan.varied:
            raise InputError("A search takes the place of a sweep or a sensitivity analysis. Leave that out.")
        if len(plan.arms) > 2 or plan.arms[design.arms[0]].control not in (None, design.arms[0]):
            raise InputError("A search has at most two arms: first the control, and then the one to vary.")
        self.design = design
        self.settings = plan.search
        self.scenario = design.scenario
        self.control = design.arms[0]
        self._varied = design.arms[-1]
        self._period = plan.period
        self.ranges = read_ranges(plan.search.ranges)
        for key in self.ranges:
            self._check_key(key)
        self._corners = [{}, *({key: x.ends[end] for key, x in self.ranges.items()} for end in (0, -1))]
        self._probes = {
            (key, value): self._scenarios_with(key, value)
            for key, each in self.ranges.items()
            for value in each.ends
        }
        self.ranges = {key: self._with_its_type(key, each) for key, each in self.ranges.items()}
        # What only some candidates would measure, the others and the control must measure too.
        known = [design.scenario_of(self.control), *self.extremes]
        self.measured = {key: True for each in known for key in measure_in_all_arms(each)}
        self.scenario = self.scenario.with_settings(self.measured)
        if plan.period is None:  # all trials are judged over one period, wherever each one's change begins
            self._period = usual_period([(each, known[0]) for each in self.extremes], known).start

    @property
    def extremes(self) -> list[Scenario]:
        """Scenarios with the keys at the ends of their ranges."""
        return [scenario for scenarios in self._probes.values() for scenario in scenarios]

    @cached_property
    def code(self) -> dict[str, Code]:
        """The user's own functions, classes and plug-ins that the control or some candidate has."""
        plugins = {name: code for each in self.extremes for name, code in plugins_in(each).items()}
        return code_of(self.design) | plugins

    @property
    def size(self) -> float:
        """How many different candidates there are."""
        return math.prod(each.size for each in self.ranges.values())

    def study(
        self, points: Mapping[str, Point], *, control: bool = False, seed: int | None = None, **plan: Any
    ) -> Design:
        """A study with an arm for each point, by name, under the search's theories."""
        arms = {self.control: self._table(self.control)} if control else {}
        return Design(
            self.scenario if seed is None else self.scenario.with_settings({"seed": seed}),
            arms=arms | {name: self._arm(point) for name, point in points.items()},
            theories=self.design._plan.theory_tables,
            period=self._period,
            **plan,
        )

    def fault(self, point: Point) -> str | None:
        """Why these values cannot go together, if they cannot."""
        try:
            self._scenario(point)
        except InputError as error:
            return str(error)
        return None

    def can_widen(self, key: str) -> list[bool]:
        """Whether the key allows a value just below its range, and one just above."""
        given = self.ranges[key]
        step = 1 if given.whole else 1e-6 * (given.high - given.low)
        return [
            not given.choices and not all(self.fault(corner | {key: value}) for corner in self._corners)
            for value in (given.low - step, given.high + step)
        ]

    def warnings(self) -> Iterator[str]:
        """A sentence for each searched key that has no effect, or that an intervention replaces."""
        planned = {key for each in self.design.scenario_of(self._varied).interventions for key in each.set}
        for key, each in self.ranges.items():
            setting = key.rpartition(".set.")[2]
            for value in each.ends:
                idle = [idle_settings(scenario).get(setting) for scenario in self._probes[key, value]]
                if all(idle) and not self.design.theories:  # a theory may give the key an effect
                    yield f"The search varies {key}, but {idle[0]}"
                    break
            if setting in planned and "interventions." not in key:
                yield (
                    f"The search sets {key} from the start, and an intervention then replaces it. To vary "
                    f"the intervention's value, search its own key, which ends in interventions.N.set.{key}."
                )

    def _table(self, arm: str) -> dict[str, Any]:
        table: dict[str, Any] = {"set": {}} | tables(self.design._plan.arms[arm])
        table.pop("control", None)
        return table

    def _arm(self, point: Point) -> dict[str, Any]:
        table = self._table(self._varied)
        for key, value in point.items():
            inner = arm_addressed(self.design.arms, key)[1] if key.startswith("arms.") else f"set.{key}"
            if inner.startswith("set."):
                table["set"][inner.removeprefix("set.")] = value
            else:
                assign(table, inner, value)
        return table

    def _scenario(self, point: Point) -> Scenario:
        try:
            return self.study({"trial": point})._cells[0].scenario
        except InputError as error:
            text = str(error).removeprefix("In arm 'trial': ").replace(", arm 'trial'", "")
            raise InputError(text.replace("arms.trial.", f"arms.{self._varied}.")) from None

    def _check_key(self, key: str) -> None:
        setting = key
        if key.startswith("arms."):
            arm, inner = arm_addressed(self.design.arms, key)
            if arm != self._varied:
                raise InputError(f"search.ranges: {key} is in the control. Only {self._varied!r} is varied.")
            setting = inner.removeprefix("set.")
        if any(f"{setting}.".startswith(f"{fixed}.") for fixed in _SAME_IN_ALL):
            raise InputError(f"search.ranges: {key} must be the same in every trial, so it has no range.")
        field = field_of(type(self.scenario), setting.rpartition(".set.")[2])
        if field and Path in options(field.annotation):
            raise InputError(f"search.ranges: {key} names a file. Run a search for each file instead.")
        check_unshared(self.design._plan.theory_tables, {setting: "The search"})

    def _scenarios_with(self, key: str, value: Any) -> list[Scenario]:
        """Those that this value allows, with the other keys as written, all lowest, and all highest.

        An intervention's latest start, for one, may be possible only with its latest end.
        """
        scenarios = []
        faults = []
        for corner in self._corners:
            try:
                scenarios.append(self._scenario(corner | {key: value}))
            except InputError as error:
                faults.append(error)
        if not scenarios:
            raise InputError(f"search.ranges: cannot try {key} = {describe(value)}. {faults[0]}")
        return scenarios

    def _with_its_type(self, key: str, given: Range) -> Range:
        """The range in whole numbers, if the key takes no others or is a time in rounds."""
        if given.choices:
            return given
        is_time = "interventions." in key and ".set." not in key and key.rpartition(".")[2] in _TIMES
        if is_time and self.scenario.timing.mode == "rounds" and "timing.mode" not in self.ranges:
            if given.low % 1 or given.high % 1:
                raise InputError(f"search.ranges: {key} counts rounds, so its range needs whole numbers.")
        elif not all(self.fault(corner | {key: given.fraction}) for corner in self._corners):
            return replace(given, low=float(given.low), high=float(given.high))
        return replace(given, low=int(given.low), high=int(given.high), whole=True)
