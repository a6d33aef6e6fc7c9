"""The policies that a search may try, as arms of ordinary studies."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from abm.errors import InputError
from abm.run.idleness import idle_settings
from abm.run.scenario import Scenario, measure_in_all_arms
from abm.scenarios.ranges import read_ranges
from abm.scenarios.running.manifest import code_of
from abm.scenarios.study.checked_ranges import CheckedRanges, Point
from abm.scenarios.study.design import Design
from abm.scenarios.study.judged_period import usual_period
from abm.scenarios.study.plan import arm_addressed
from abm.settings.code import Code
from abm.settings.keys import assign, tables
from abm.settings.plugin_keys import plugins_in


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
        given = read_ranges(plan.search.ranges)
        for key in given:
            self._check_key(key)
        for key in design.scenario.data.calibrated:
            if key.startswith("arms."):
                raise InputError(
                    f"A search cannot draw {key} from a calibration. Take it out of data.calibrated."
                )
        self.checked = CheckedRanges(design, given, lambda point: [self._scenario(point)], "search", "search")
        self.ranges = self.checked.ranges
        self.extremes = self.checked.extremes
        # What only some candidates would measure, the others and the control must measure too.
        known = [design.scenario_of(self.control), *self.extremes]
        self.measured = {key: True for each in known for key in measure_in_all_arms(each)}
        self.scenario = self.scenario.with_settings(self.measured)
        if plan.period is None:  # all trials are judged over one period, wherever each one's change begins
            self._period = usual_period([(each, known[0]) for each in self.extremes], known).start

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

    def warnings(self) -> Iterator[str]:
        """A sentence for each searched key that has no effect, or that an intervention replaces."""
        planned = {key for each in self.design.scenario_of(self._varied).interventions for key in each.set}
        for key, each in self.ranges.items():
            setting = key.rpartition(".set.")[2]
            for value in each.ends:
                idle = [idle_settings(scenario).get(setting) for scenario in self.checked.probes[key, value]]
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
        if key.startswith("arms.") and arm_addressed(self.design.arms, key)[0] != self._varied:
            raise InputError(f"search.ranges: {key} is in the control. Only {self._varied!r} is varied.")
