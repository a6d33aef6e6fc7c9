"""`abm fit`: the model fitted to a log of likes with times."""

import shlex
from pathlib import Path
from typing import Annotated

import typer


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
    from rich.console import Console

    from abm.scenarios.fit import REPORT, SCENARIO, free_folder, run_fit
    from abm.settings.keys import parse_assignments
    from abm.visualizations.fit_report import print_fit

    folder = out or free_folder()
    found = run_fit(log, parse_assignments(assignments or []), folder, progress=True)
    console = Console(markup=False, emoji=False, highlight=False)
    print_fit(found.record, console)
    console.print(f"\nThe report is {folder / REPORT}", soft_wrap=True)
    console.print(
        f"To go on from the log's end: abm run {shlex.quote(str(folder / SCENARIO))}", soft_wrap=True
    )
