"""`abm fit`: the model fitted to a log of likes with times."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from abm.cli.options import resumable
from abm.cli.output import echo


def fit(
    log: Annotated[Path, typer.Argument(help="An interaction file with likes, dislikes and times.")],
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="Such as dimensions=4, timing.unit=weeks or fit.creators_move=true.",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the fit goes. By default, results/fit-N.")
    ] = None,
) -> None:
    """Estimate how tastes drift in a log, and say whether that predicts its future."""
    from abm.scenarios.fit import REPORT, SCENARIO, Fit, FitRunner
    from abm.settings.keys import parse_assignments
    from abm.visualizations.report.fit_report import fit_document
    from abm.visualizations.report.terminal import print_document

    runner = FitRunner(log, parse_assignments(assignments or []))
    folder = out or runner.free_folder("fit")
    with resumable(folder, runner.kept):
        runner.run(folder)
    print_document(fit_document(Fit.load(folder).record))
    echo(f"The report is {folder / REPORT}")
    echo(f"To go on from the log's end: abm run {shlex.quote(str(folder / SCENARIO))}")


def write_and_print_fit(folder: Path, formats: Sequence[str] = ()) -> None:
    """Write the report from fit.json, and print the summary."""
    from abm.scenarios.fit import REPORT, Fit, write_fit_report
    from abm.visualizations.report.terminal import print_document

    print_document(write_fit_report(Fit.load(folder).record, folder, formats))
    echo(f"Report: {folder / REPORT}")
