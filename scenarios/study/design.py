"""A study's design: a scenario, its arms, its sweep and its theories, and the cells that they make."""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

import tomli_w

from abm.errors import InputError, suggestion
from abm.measures.period import Period
from abm.measures.user_outcomes import check_outcomes
from abm.run.scenario import Scenario, measure_in_all_arms
from abm.run.starts.from_calibration import AcceptedSettings, Draw, settled
from abm.scenarios import scenario_files
from abm.scenarios.study.judged_period import given_period, usual_period
from abm.scenarios.study.plan import Arm, Plan, arm_addressed
from abm.scenarios.study.sampling import sample_points
from abm.scenarios.study.theory_tables import check_built_in_meaning, check_free_column, check_unshared
from abm.settings.base import OFF
from abm.settings.code import Code, OwnCode, code_in, stored, supplied
from abm.settings.core import DEPENDENT_KEYS, check_intervention, dependent_defaults
from abm.settings.explain import checked
from abm.settings.intervention_keys import Intervention, at
from abm.settings.keys import assign, flatten, lookup, tables
from abm.settings.wording import describe_changes

MOST_CELLS, MOST_RUNS = 100_000, 2_000_000


@dataclass(frozen=True)
class Cell:
    """One arm at one point of the sweep, under one theory if the study has any."""

    arm: str
    point: dict[str, Any]
    scenario: Scenario
    control: int | None
    """The number of the cell that it is compared with."""
    theory: str | None = None


class Design:
    """What a study compares, without the means to run it. `Study` explains the arguments."""

    def __init__(
        self,
        scenario: Scenario | None = None,
        *,
        arms: Mapping[str, Sequence[Intervention] | Intervention | Mapping[str, Any]] | None = None,
        sweep: Mapping[str, Collection[Any]] | None = None,
        sensitivity: Mapping[str, Any] | None = None,
        theories: str | Sequence[str] | Mapping[str, Mapping[str, Any]] | None = None,
        replicates: int = 1,
        focus: Sequence[str] = (),
        period: float | Sequence[float] | None = None,
        trial: Mapping[str, Any] | None = None,
        robustness: bool | Mapping[str, Any] | None = None,
        search: Mapping[str, Any] | None = None,
        calibrate: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(scenario, Scenario | None):
            raise InputError(f"A study needs an abm.Scenario, not {scenario!r}. For a file, use Study.load.")
        if not isinstance(arms, Mapping | None):
            raise InputError(f'arms must be a table by name, such as {{"baseline": []}}, not {arms!r}.')
        self.scenario = scenario or Scenario()
        given: dict[str, Any] = {"sweep": sweep or {}, "sensitivity": sensitivity, "focus": focus}
        given |= {"theories": theories, "arms": {k: _arm_table(v) for k, v in (arms or {}).items()}}
        given |= {"replicates": replicates, "period": period, "trial": trial, "robustness": robustness}
        self._plan = checked(Plan, given | {"search": search, "calibrate": calibrate}).with_trial_arms()
        self._check_trial()
        check_built_in_meaning(self._plan.theory_tables, self.scenario)
        self._period = self._judged_period()  # a fault in any cell shows now
        self._check_trial_is_judged()
        self._accepted = self._accepted_settings()

    @classmethod
    def load(
        cls, name: str | PathLike[str], changes: Mapping[str, Any] | None = None, *, code: OwnCode = ()
    ) -> Self:
        """Read a scenario file, or a bundled scenario by name. `changes` acts as `--set` does.

        A file never holds code. If it was written by a study with functions of yours, pass them in `code`.
        """
        path, changes = scenario_files.locate(Path(name)), flatten(changes or {})
        settings, given = scenario_files.split(supplied(scenario_files.read_toml(path), code), path.parent)
        scenario_files.change(settings, given, changes)
        plan, scenario = checked(Plan, given), Scenario(**settings)
        exact = scenario.no_longer_drawn(changes)
        scenario = scenario.with_settings(exact) if exact else scenario
        for key in plan.varied:
            if key in changes:
                raise InputError(f"{key} is swept, so it cannot be set. Try --set 'sweep.{key}=[…]'.")
        check_unshared(plan.theory_tables, dict.fromkeys(changes, "--set"))
        for key in plan.needs:
            if settings.get(key, OFF) == OFF and key not in plan.varied:
                raise InputError(
                    f"{name} needs {key}. Add --set {key}=…, or set it in a copy from `abm new`."
                )
        return cls(scenario, **{k: v for k, v in tables(plan).items() if k != "needs"})

    @property
    def arms(self) -> list[str]:
        return list(self._plan.arms)

    @property
    def theories(self) -> list[str]:
        return list(self._plan.theory_tables)

    @property
    def replicates(self) -> int:
        return self._plan.replicates

    def scenario_of(
        self, arm: str, point: Mapping[str, Any] | None = None, theory: str | None = None
    ) -> Scenario:
        """The settings of one arm's runs, with the swept keys at `point` and the keys of `theory`."""
        if theory is not None and theory not in self.theories:
            raise InputError(f"This study has no theory {theory!r}. {suggestion(theory, self.theories)}")
        if arm not in self._plan.arms:
            raise InputError(f"There is no arm {arm!r}. {suggestion(arm, self._plan.arms)}")
        table, general = tables(self._plan.arms[arm]), {}
        for key, value in (point or {}).items():
            if not key.startswith("arms."):
                general[key] = value
                continue
            addressed, inner = arm_addressed(self._plan.arms, key)
            if addressed == arm:
                assign(table, inner, value)
        own, changes = checked(Arm, table), flatten(general)
        changes = self._plan.theory_tables[theory] | changes if theory else changes
        if self._plan.trial:
            changes["record.outcomes"] = self._plan.trial.outcomes
        scenario = self.scenario.with_settings(changes | own.set) if changes or own.set else self.scenario
        if not own.interventions:
            return scenario
        return scenario.with_settings({"interventions": [*scenario.interventions, *own.interventions]})

    def toml(self) -> str:
        """The study as a scenario file, with every default spelled out."""
        return self._toml(defaults=True)

    def _toml(self, *, defaults: bool) -> str:
        return tomli_w.dumps(with_off(stored(self._tree(defaults))))

    def _code(self) -> dict[str, Code]:
        """The user's own functions and classes, by their keys in the scenario file."""
        return code_in(self._tree(defaults=True))

    def _tree(self, defaults: bool) -> dict[str, Any]:
        given = flatten(tables(self.scenario))
        settings = flatten(tables(self.scenario, defaults=True)) | {
            "interventions": given.get("interventions", [])
        }
        scenarios = [self.scenario, *(cell.scenario for cell in self._cells)]
        if not defaults:
            usual = flatten(tables(Scenario(), defaults=True))
            settings = {
                key: settings[key]
                for key in given
                if key in settings and settings[key] != usual.get(key) and key != "name"
            }
        elif len({tuple(dependent_defaults(each).items()) for each in scenarios}) > 1:
            # These keys' defaults differ from cell to cell.
            settings = {k: v for k, v in settings.items() if k in given or k not in DEPENDENT_KEYS}
        settings = {key: value for key, value in settings.items() if key != "components" or value}
        settings = {
            key: value for key, value in settings.items() if ".groups." not in key or value is not None
        }
        tree: dict[str, Any] = {}
        for key, value in settings.items():
            assign(tree, key, value)
        return tree | self._plan.given()

    def _check_trial(self) -> None:
        trial = self._plan.trial
        if trial is None:
            return
        try:
            check_outcomes(trial.outcomes, self.scenario.axes)
            check_intervention(self.scenario, at(trial.at, trial.set, who=1.0))
        except InputError as error:
            raise InputError(f"trial: {error}") from None

    def _check_trial_is_judged(self) -> None:
        trial = self._plan.trial
        end = self._period.end or min(cell.scenario.duration for cell in self._cells)
        if trial and trial.at >= end:
            raise InputError(
                f"trial.at is {trial.at:g}, and the outcomes are measured at {end:g}. Start the trial "
                "earlier, or let the runs last longer."
            )

    def _accepted_settings(self) -> AcceptedSettings | None:
        if not self.scenario.data.calibrated:
            return None
        accepted = AcceptedSettings(self.scenario)
        for arm, key in itertools.product(self.arms, self.scenario.data.calibrated):
            if self._applies(key, arm):
                accepted.check_untouched(key, partial(self.scenario_of, arm))
        self._drawn_under: dict[str | None, str] = {
            name: accepted.theory_for(name, keys) for name, keys in self._plan.theory_tables.items()
        } or {None: accepted.theory_for(None)}
        return accepted

    def _applies(self, key: str, arm: str) -> bool:
        return not key.startswith("arms.") or key.startswith(
            (f"arms.{arm}.set.", f"arms.{arm}.interventions.")
        )

    def _run_of(self, cell: Cell, replicate: int) -> tuple[Scenario, Draw | None]:
        """One run's settings and, if they come from a calibration, its draw."""
        if self._accepted is None:
            return cell.scenario, None
        draw = self._accepted.draw(self._drawn_under[cell.theory], self.scenario.seed, replicate)
        keys = [key for key in cell.scenario.data.calibrated if self._applies(key, cell.arm)]
        point = {key: draw.settings[key] for key in keys} | cell.point
        try:
            scenario = self.scenario_of(cell.arm, point, cell.theory)
        except InputError as error:
            raise InputError(
                f"In arm {cell.arm!r}, replicate {replicate} draws {describe_changes(point)}: {error}"
            ) from None
        return settled(scenario.with_settings(self._measured)), draw

    def _judged_period(self) -> Period:
        cells = self._cells
        scenarios = [cell.scenario for cell in cells]
        if self._plan.period is not None:
            return given_period(self._plan.period, scenarios)
        pairs = [(cell.scenario, cells[cell.control].scenario) for cell in cells if cell.control is not None]
        return usual_period(pairs, scenarios)

    @cached_property
    def _points(self) -> list[dict[str, Any]]:
        plan, analysis = self._plan, self._plan.sensitivity
        count = math.prod(map(len, plan.sweep.values()))
        if analysis:
            count = analysis.samples * (len(analysis.ranges) + 1 + (analysis.method == "sobol"))
        cells = count * len(plan.arms) * max(1, len(self.theories))
        if cells > MOST_CELLS or cells * plan.replicates > MOST_RUNS:
            raise InputError(
                f"This study has {cells:,} cells and {cells * plan.replicates:,} runs. The limits are "
                f"{MOST_CELLS:,} and {MOST_RUNS:,}: use fewer values, samples or replicates."
            )
        if analysis:
            return sample_points(analysis, self.scenario.seed, self._takes)
        return [dict(zip(plan.sweep, each, strict=True)) for each in itertools.product(*plan.sweep.values())]

    @cached_property
    def _cells(self) -> list[Cell]:
        """In order of theory, then arm, then point."""
        cells: list[Cell] = []
        for theory in self.theories or [None]:  # type: ignore[list-item]
            cells += self._cells_under(theory, len(cells))
        for key in ("axes", "data.position_range", "space.kind"):
            if len({lookup(each.scenario, key) for each in cells}) > 1:
                raise InputError(
                    f"{key} must be the same in every arm and sweep point, so that measures compare."
                )
        if self.theories:
            for cell in cells:
                check_free_column(cell.scenario)
        # What one cell measures, its control must too.
        self._measured = {key: True for cell in cells for key in measure_in_all_arms(cell.scenario)}
        if self._measured:
            cells = [replace(cell, scenario=cell.scenario.with_settings(self._measured)) for cell in cells]
        return cells

    def _cells_under(self, theory: str | None, first: int) -> list[Cell]:
        """One theory's cells, which are numbered from `first`."""
        plan, points, names = self._plan, self._points, self.arms
        numbers = {name: number for number, name in enumerate(names)}
        cells: list[Cell] = []
        for (name, arm), (place, point) in itertools.product(plan.arms.items(), enumerate(points)):
            try:
                scenario = self.scenario_of(name, point, theory)
            except InputError as error:
                where = [f"arm {name!r}"] if len(names) > 1 or arm.set else []
                if point:
                    where.append(describe_changes(point))
                places = filter(None, [theory and f"theory {theory!r}", " at ".join(where)])
                prefix = ", ".join(places)
                raise InputError(f"In {prefix}: {error}" if prefix else str(error)) from None
            control = numbers[arm.control or names[0]] * len(points) + place
            if len(names) == 1 and plan.sweep:
                control = 0
            cells.append(
                Cell(name, point, scenario, None if control == len(cells) else first + control, theory)
            )
        return cells

    def _takes(self, key: str, value: float) -> bool:
        try:
            for arm in self.arms:
                self.scenario_of(arm, {key: value})
        except InputError:
            return False
        return True


def _arm_table(arm: Any) -> Any:
    if isinstance(arm, Mapping):
        return arm if arm.keys() & {"set", "interventions", "control"} else {"set": arm}
    return {"interventions": [arm] if isinstance(arm, Intervention) else arm}


def with_off(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: with_off(item) for name, item in value.items()}
    return [with_off(item) for item in value] if isinstance(value, list) else OFF if value is None else value


def theory_tables_of(design: Design) -> Mapping[str, Mapping[str, Any]]:
    """The keys of each of a study's theories, for the layers above."""
    return design._plan.theory_tables


def as_given(design: Design) -> str:
    """A scenario file with only the keys that were given, which is short enough to read."""
    return tomli_w.dumps(with_off(stored(tables(design.scenario) | design._plan.given())))


def first_run_of(design: Design, arm: str) -> Scenario:
    """An arm's settings for the dashboard. With a calibration, they are its first run's."""
    if design._accepted is None:
        return design.scenario_of(arm)
    theory = next(iter(design.theories), None)
    return design._run_of(Cell(arm, {}, design.scenario_of(arm, theory=theory), None, theory), 0)[0]
