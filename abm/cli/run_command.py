"""`abm run`: a study, from its scenario to its report."""

from pathlib import Path
from typing import Annotated

import typer

from abm.cli.options import Assignments, Plugins, ScenarioName, Scheduler, Workers, resumable


def run(
    scenario: ScenarioName,
    assignments: Assignments = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The result folder. By default, results/SCENARIO.")
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    plugins: Plugins = None,
) -> None:
    """Run a scenario. The same command again does only what is missing."""
    from abm.cli.result_commands import write_and_print_results
    from abm.scenarios.study.design import Design
    from abm.scenarios.study.study_runner import StudyRunner
    from abm.settings.keys import parse_assignments

    runner = StudyRunner(Design.load(scenario, parse_assignments(assignments or [])), workers, scheduler)
    folder = out or runner.free_folder(Path(scenario).stem)
    with resumable(folder):
        runner.run(folder, then=lambda: write_and_print_results(folder))
    if runner.manifest["failures"]:
        raise typer.Exit(1)
