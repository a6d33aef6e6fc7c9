"""`Calibration` and `CalibrationResults`: the Python API of `abm calibrate`."""

import warnings
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from abm.analysis.calibration import calibration_tables as tables
from abm.errors import Caveat, InputError
from abm.run.scenario import Scenario
from abm.scenarios.calibration.calibration_problem import Problem
from abm.scenarios.calibration.calibration_runner import SCENARIO, CalibrationRunner
from abm.scenarios.study.design import Design
from abm.scenarios.study.study_api import Study
from abm.settings.code import OwnCode
from abm.settings.keys import flatten
from abm.storage.calibration_file import FILE, read_calibration
from abm.storage.spreadsheet import write_csv

if TYPE_CHECKING:
    from abm.visualizations.report.document import Document

_IN_USE: list["CalibrationResults"] = []
"""A study reads calibration.json, so a temporary folder that has given one must outlast its results."""


class CalibrationResults:
    """The folder of a finished calibration: `CalibrationResults("results/calibration").estimates`.

    The tables start with `theory` if the calibration has theories. `record` is the whole of calibration.json.
    """

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder)
        self.record = read_calibration(self.folder / FILE)

    @property
    def estimates(self) -> dict[str, dict[str, Any]]:
        """For each key its `value`, the `low` and `high` ends of its 95% interval, and its `status`.

        They pool the allowed theories by their weights, and are None if no setting meets the targets.
        """
        return dict(self.record["estimates"])

    def accepted(self) -> pd.DataFrame:
        """The accepted settings, with a column for each key.

        Each row is as likely as any other of its theory.
        """
        return tables.accepted(self.record)

    def theories(self) -> pd.DataFrame:
        """For each `theory`, whether it is `allowed` by the targets, and its `weight` among those that
        are."""
        return tables.theories(self.record)

    def targets(self) -> pd.DataFrame:
        """Each target, its `verdict`, and the `simulated` value of the accepted or else the closest
        settings."""
        return tables.targets(self.record)

    def predictions(self) -> pd.DataFrame:
        """Each of `predictions`, with its `predicted` value and the `low` and `high` ends of its interval."""
        return tables.predictions(self.record)

    def study(self, changes: Mapping[str, Any] | None = None, *, code: OwnCode = ()) -> Study:
        """The study in scenario.toml, as `Study.load` gives it. Its `scenario` can start a study of yours."""
        if not self.record["central"]:
            raise InputError(
                "No setting meets the targets, so there is no calibrated scenario. See targets()."
            )
        _IN_USE.append(self)
        return Study.load(self.folder / SCENARIO, changes, code=code)

    def report(self, formats: Sequence[str] = ()) -> Path:
        """Write the tables, and report.html, whose path it returns. Figures are PNG, and also `formats`."""
        write_calibration_report(self, [formats] if isinstance(formats, str) else formats)
        return self.folder / "report.html"

    def __repr__(self) -> str:
        return f"CalibrationResults({str(self.folder)!r})"


class Calibration:
    """Finds all the values of some keys at which the simulation meets published figures."""

    def __init__(
        self,
        scenario: Scenario | None = None,
        *,
        ranges: Mapping[str, Any],
        targets: Sequence[Mapping[str, Any]],
        predictions: Sequence[Mapping[str, Any]] = (),
        waves: int = 4,
        samples: int | None = None,
        fresh: int = 100,
        arms: Mapping[str, Any] | None = None,
        theories: str | Sequence[str] | Mapping[str, Mapping[str, Any]] | None = None,
        period: float | Sequence[float] | None = None,
    ) -> None:
        """`arms`, `theories` and `period` are as in a `Study`. The rest are keys of `[calibrate]`."""
        table: dict[str, Any] = {"ranges": ranges, "targets": targets, "predictions": predictions}
        table |= {"waves": waves, "samples": samples, "fresh": fresh}
        self._problem = Problem(
            Design(scenario, arms=arms, theories=theories, period=period, calibrate=table)
        )

    @classmethod
    def load(
        cls, name: str | PathLike[str], changes: Mapping[str, Any] | None = None, *, code: OwnCode = ()
    ) -> Self:
        """Read a scenario file with a `[calibrate]` table, or a bundled one by name, as `Study.load` does."""
        calibration = cls.__new__(cls)
        calibration._problem = load_problem(name, changes or {}, code)
        return calibration

    def run(
        self,
        out: str | PathLike[str] | None = None,
        *,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: bool = True,
    ) -> CalibrationResults:
        """Make the runs that `out` lacks, and write calibration.json, scenario.toml and the report.

        With no `out`, the folder is a temporary one, and has no report.
        """
        from abm.visualizations.report.calibration.calibration_findings import doubts

        runner = CalibrationRunner(self._problem, workers, scheduler, progress)
        results = runner.results(out, CalibrationResults, CalibrationResults.report)
        for sentence in doubts(results.record):
            warnings.warn(sentence, Caveat, stacklevel=2)
        return results


def load_problem(name: str | PathLike[str], changes: Mapping[str, Any], code: OwnCode = ()) -> Problem:
    problem = Problem(Design.load(name, changes, code=code))
    for key in flatten(changes).keys() & problem.ranges.keys():
        raise InputError(f"{key} is calibrated, so it cannot be set. Try --set 'calibrate.ranges.{key}=[…]'.")
    return problem


def write_calibration_report(results: CalibrationResults, formats: Sequence[str]) -> "Document":
    from abm.visualizations.report.calibration.calibration_report import calibration_document
    from abm.visualizations.report.html_page import check_formats, write_page

    check_formats(formats)
    write_csv(results.accepted(), results.folder / "accepted.csv")
    write_csv(results.targets(), results.folder / "targets.csv")
    if results.record["predictions"]:
        write_csv(results.predictions(), results.folder / "predictions.csv")
    document = calibration_document(results.record)
    write_page(document, results.folder, formats)
    return document
