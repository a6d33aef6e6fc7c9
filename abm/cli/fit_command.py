"""`abm fit`: the model fitted to a log of likes with times."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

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
    from abm.scenarios.fit import REPORT, SCENARIO, free_folder, run_fit
    from abm.settings.keys import parse_assignments
    from abm.visualizations.report.fit_report import fit_document
    from abm.visualizations.report.terminal import print_document

    folder = out or free_folder()
    found = run_fit(log, parse_assignments(assignments or []), folder, progress=True)
    print_document(fit_document(found.record))
    echo(f"The report is {folder / REPORT}")
    echo(f"To go on from the log's end: abm run {shlex.quote(str(folder / SCENARIO))}")
