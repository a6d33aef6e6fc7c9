"""`abm search`: the best policy within some ranges, from its scenario to its report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from abm.cli.options import Assignments, Plugins, ScenarioName, Scheduler, Workers, resumable
from abm.cli.output import echo


def search(
    scenario: ScenarioName,
    assignments: Assignments = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The search's folder. By default, results/SCENARIO.")
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    plugins: Plugins = None,
) -> None:
    """Search for the best policy. The same command again does only what is missing."""
    from abm.scenarios.search.candidates import Candidates
    from abm.scenarios.search.search_runner import SearchRunner
    from abm.scenarios.study.design import Design
    from abm.settings.keys import parse_assignments

    candidates = Candidates(Design.load(scenario, parse_assignments(assignments or [])))
    runner = SearchRunner(candidates, workers, scheduler)
    folder = out or runner.free_folder(Path(scenario).stem)
    with resumable(folder):
        runner.run(folder, then=lambda: write_and_print_search(folder))
    if runner.any_failed:
        raise typer.Exit(1)


def write_and_print_search(folder: Path, formats: Sequence[str] = ()) -> None:
    """Write the tables and the report, and print the summary."""
    from abm.scenarios.search.search_api import SearchResults, write_search_report
    from abm.visualizations.report.terminal import print_document

    results = SearchResults(folder)
    print_document(write_search_report(results, formats))
    if results.best is not None:
        echo(f"As a study of its own: {folder / 'best.toml'}")
    echo(f"Report: {folder / 'report.html'}")
