"""`abm reproduce`: the two papers' synthetic experiments, with a verdict on each claim."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from abm.cli.options import Workers, claim_folder, resumable
from abm.cli.output import echo

if TYPE_CHECKING:
    import pandas as pd


def reproduce(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The result folder.")] = Path("results/reproduce"),
    replicates: Annotated[int, typer.Option(metavar="N", min=2, help="For each setting.")] = 50,
    workers: Workers = None,
) -> None:
    """Rerun Lin et al.'s synthetic experiments and Zhang et al.'s Gaussian one, and judge their claims.

    Lin et al.'s claims about policies are also judged under each theory of behaviour.
    """
    import pandas as pd

    from abm.analysis.papers.gaussian import gaussian_errors
    from abm.analysis.papers.gaussian_claims import gaussian_verdicts
    from abm.analysis.papers.lin_claims import CLAIMS, beside_published, claims_by_theory, lin_verdicts
    from abm.run.catalogue import FOUR
    from abm.scenarios.running.runner import Runner
    from abm.scenarios.study.design import Design
    from abm.scenarios.study.study_api import Results
    from abm.storage.spreadsheet import write_csv
    from abm.visualizations.figures.gaussian_errors import gaussian_figure
    from abm.visualizations.figures.published import published_figure
    from abm.visualizations.figures.style import save_figure

    claim_folder(out, "reproduce", ".reproduction")
    studies = {}
    with resumable(out):
        for name in CLAIMS:
            design = Design.load(name, {"replicates": replicates, "record.snapshots": 0})
            echo(f"{name}: {design.scenario.name}", err=True)
            Runner(design, workers).run(out / name)
            studies[name] = Results(out / name)
            save_figure(studies[name].figure("sweep", *FOUR), out / f"{name}.png")
            save_figure(studies[name].figure("measures", *FOUR), out / f"{name}-over-time.png")
        design = Design.load("lin-theories", {"replicates": replicates})
        echo(f"lin-theories: {design.scenario.name}", err=True)
        Runner(design, workers).run(out / "lin-theories")
        under_theories = Results(out / "lin-theories")
        by_theory = claims_by_theory(under_theories)
        save_figure(under_theories.figure("theories"), out / "lin-theories.png")
        table = beside_published(studies["lin-beta"])
        errors = gaussian_errors()
        save_figure(published_figure(table), out / "published.png")
        save_figure(gaussian_figure(errors), out / "gaussian.png")
    lin = lin_verdicts(studies).assign(case="Lin et al.")
    zhang = gaussian_verdicts(errors).assign(case=lambda rows: "Zhang et al., " + rows["case"])
    verdicts = pd.concat([lin, zhang])[["case", "claim", "holds", "measured"]]
    write_csv(table, out / "published.csv")
    write_csv(verdicts, out / "verdicts.csv")
    write_csv(by_theory, out / "theories.csv")
    _print_verdicts(table, verdicts)
    _print_theories(by_theory)
    echo(f"\nFigures and tables are in {out}")


def _print_verdicts(table: "pd.DataFrame", verdicts: "pd.DataFrame") -> None:
    from abm.run.catalogue import label

    echo(f"\n{'At t = 1000, β =':<36}" + "".join(f"{beta:>7g}" for beta in table["policy.beta"].unique()))
    for measure, rows in table.groupby("measure", sort=False):
        for title, source, column in ((label(str(measure)), "ours", "mean"), ("", "published", "published")):
            echo(f"{title:<26}{source:<10}" + "".join(f"{value:>z7.2f}" for value in rows[column]))
    for case, rows in verdicts.groupby("case", sort=False):
        echo(f"\n{case}")
        for claim, holds, measured in zip(rows["claim"], rows["holds"], rows["measured"], strict=True):
            echo(f"  {'met  ' if holds else 'FAILS'}  {claim}\n         {measured}")


def _print_theories(by_theory: "pd.DataFrame") -> None:
    from abm.run.catalogue import label
    from abm.visualizations.words.prose import format_effect

    echo("\nLin et al.'s policy claims by theory of behaviour. Their measure is 1 in consensus too.")
    for measure, table in by_theory.groupby("measure", sort=False):
        echo(f"\n{label(str(measure))}: the change at the end")
        for claim, rows in table.groupby("claim", sort=False):
            echo(f"  {claim}: as claimed under {rows['as_claimed'].sum()} of {len(rows)} theories")
            for _, row in rows.iterrows():
                echo(f"    {row['theory']:<20}{row['verdict']:<17}{format_effect(row)}")
