"""A wave: a study in which each pair of replicates has settings of its own."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from abm.analysis.folder import ResultFolder
from abm.analysis.unpredictability import shares_of_likes
from abm.arrays import Floats
from abm.scenarios.calibration.calibration_keys import Quantity
from abm.scenarios.calibration.calibration_problem import Problem
from abm.scenarios.running.identity import digest
from abm.scenarios.running.job import Job
from abm.scenarios.running.runner import Runner
from abm.scenarios.study.checked_ranges import Point
from abm.scenarios.study.design import Cell
from abm.storage.results import Store, run_name, run_numbers

_FIRST_REPLICATE, _REPLICATES_IN_A_WAVE = 10**9, 10**4
"""No two settings share their random draws, and none shares those of a study."""
NO_VALUE = "A run had no value for a target, as when the platform empties."


class Outcomes(NamedTuple):
    """Of one theory's settings."""

    values: Floats
    """(settings, 2, quantities), with NaN where there is none."""
    causes: list[str]
    """For each setting that could not be run, why not."""


class WaveRunner(Runner):
    """`points` has equally many settings for each theory. `options` are those of a `Runner`."""

    def __init__(
        self,
        problem: Problem,
        quantities: Sequence[Quantity],
        points: Mapping[str, Sequence[Point]],
        number: int,
        **options: Any,
    ) -> None:
        count = len(next(iter(points.values())))
        super().__init__(problem.study(quantities, list(points), 2 * count), **options)
        self._problem = problem
        self._quantities = quantities
        self._points = points
        self._first_replicate = _FIRST_REPLICATE + number * _REPLICATES_IN_A_WAVE
        self._faults = {name: [problem.fault(each, name) for each in own] for name, own in points.items()}
        self.manifest["identity"] = digest([self.manifest["identity"], number, points])
        self.manifest["idle_settings"] = []
        if not problem.code:  # which might read the records
            self.only = tuple(dict.fromkeys(each.measure for each in quantities if each.time is not None))

    def run_names(self) -> list[str]:
        """Without the settings whose values cannot go together."""
        cells = self.design._cells
        return [
            run_name(number, replicate)
            for replicate in range(self.design.replicates)
            for number, cell in enumerate(cells)
            if not self._faults[cell.theory or ""][replicate // 2]
        ]

    def outcomes(self, folder: Path) -> dict[str, Outcomes]:
        """Make the runs that the folder lacks, and read them."""
        failures = self.run_despite_failures(folder, "calibration")
        data = ResultFolder(folder) if Store(folder).finished() else None
        found = {}
        for theory, faults in self._faults.items():
            cells = {
                cell.arm: n for n, cell in enumerate(self.design._cells) if (cell.theory or "") == theory
            }
            causes = dict(enumerate(faults))
            for name, cause in sorted(failures.items()):
                cell, replicate = run_numbers(name)
                if cell in cells.values():
                    causes[replicate // 2] = cause
            columns = [self._values(data, cells, each) for each in self._quantities]
            values = np.stack(columns, axis=1).reshape(len(faults), 2, len(columns))
            found[theory] = Outcomes(values, list(filter(None, causes.values())))
        return found

    def _job_of(self, name: str, cell: Cell, replicate: int) -> Job:
        point = self._points[cell.theory or ""][replicate // 2]
        arms = tuple(f"arms.{arm}." for arm in self.design.arms)
        own = {
            key: value for key, value in point.items() if key.startswith(arms) or not key.startswith("arms.")
        }
        scenario = self.design.scenario_of(cell.arm, own, cell.theory)
        return Job(name, scenario, self._first_replicate + replicate, self.design._period, only=self.only)

    def _values(self, data: ResultFolder | None, cells: Mapping[str, int], quantity: Quantity) -> Floats:
        """By replicate."""
        if data is None:
            return np.full(self.design.replicates, np.nan)
        values = self._levels(data, cells[str(quantity.arm)], quantity)
        return values - self._levels(data, cells[quantity.against], quantity) if quantity.against else values

    def _levels(self, data: ResultFolder, cell: int, quantity: Quantity) -> Floats:
        levels = np.full(self.design.replicates, np.nan)
        measure = quantity.measure
        if self._problem.needs_both(quantity):
            for first in range(0, len(levels), 2):
                pair = [first, first + 1]
                if all((cell, replicate) in data.run_records for replicate in pair):
                    shares = shares_of_likes(data, cell, pair)
                    levels[pair] = abs(shares[0] - shares[1]).mean() if len(shares) == 2 else np.nan
        elif measure in data.names and quantity.time is None:
            levels = data.by_replicate(measure, data.columns.summary(measure))[cell]
        elif measure in data.names and quantity.time is not None:
            records = data.measures[data.measures["cell"] == cell]
            records = records[np.isclose(records["time"], quantity.time, rtol=0, atol=1e-8)]
            levels[records["replicate"]] = records[measure]
        return levels
