"""`abm validate`: held-out predictions of two sets of real experiments."""

import warnings
from pathlib import Path
from typing import Annotated

import typer

from abm.cli.options import Workers, claim_folder, resumable
from abm.cli.output import echo
from abm.errors import Caveat


def validate(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The result folder.")] = Path("results/validate"),
    workers: Workers = None,
) -> None:
    """Calibrate on parts of Music Lab and of Liu et al.'s YouTube experiments, and predict the rest."""
    from abm.analysis.papers import held_out
    from abm.scenarios.calibration.calibration_api import Calibration
    from abm.storage.spreadsheet import write_csv
    from abm.visualizations.report.calibration.validation_report import validation_document
    from abm.visualizations.report.html_page import write_page
    from abm.visualizations.report.terminal import print_document

    claim_folder(out, "validate", ".validation")
    records = {}
    with resumable(out), warnings.catch_warnings(action="ignore", category=Caveat):  # the report has them
        for name in held_out.HELD_OUT:
            echo(f"Calibrating {name}, which takes a few minutes.", err=True)
            records[name] = Calibration.load(name).run(out / name, workers=workers).record
    predictions = held_out.predictions(records)
    write_csv(predictions, out / "predictions.csv")
    write_csv(held_out.errors(predictions), out / "errors.csv")
    document = validation_document(records)
    write_page(document, out, ())
    print_document(document)
    echo(f"Report: {out / 'report.html'}")
