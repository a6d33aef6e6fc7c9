"""`abm calibrate`: all the settings that meet some published figures, from a scenario to a report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from abm.cli.options import Assignments, Plugins, ScenarioName, Scheduler, Workers, resumable
from abm.cli.output import echo


def calibrate(
    scenario: ScenarioName,
    assignments: Assignments = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The calibration's folder. By default, results/SCENARIO."),
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    plugins: Plugins = None,
) -> None:
    """Find the settings that meet published figures. The same command again does only what is missing."""
    from abm.scenarios.calibration.calibration_api import load_problem
    from abm.scenarios.calibration.calibration_runner import CalibrationRunner
    from abm.settings.keys import parse_assignments

    runner = CalibrationRunner(
        load_problem(scenario, parse_assignments(assignments or [])), workers, scheduler
    )
    folder = out or runner.free_folder(Path(scenario).stem)
    with resumable(folder):
        runner.run(folder, then=lambda: write_and_print_calibration(folder))


def write_and_print_calibration(folder: Path, formats: Sequence[str] = ()) -> None:
    """Write the tables and the report, and print the summary."""
    from abm.scenarios.calibration.calibration_api import CalibrationResults, write_calibration_report
    from abm.visualizations.report.terminal import print_document

    results = CalibrationResults(folder)
    print_document(write_calibration_report(results, formats))
    if results.record["central"]:
        echo(f"A study that draws from the accepted settings: {folder / 'scenario.toml'}")
    echo(f"Report: {folder / 'report.html'}")
