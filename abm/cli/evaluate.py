"""`abm evaluate`: recommenders and attacks on an interaction file."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from abm.cli.options import Plugins
from abm.cli.output import echo
from abm.errors import printable

if TYPE_CHECKING:
    import pandas as pd
    from rich.table import Table


def evaluate(
    train: Annotated[Path, typer.Argument(help="An interaction file.")],
    test: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The test part. By default, a fifth of each user's rows."),
    ] = None,
    recommenders: Annotated[
        list[str] | None,
        typer.Option(
            "--recommender",
            metavar="KIND",
            help="item_knn, denoised_bpr, a plug-in, or any of the usual five: popularity, two_tower, bpr, "
            "apr and pamacf.",
        ),
    ] = None,
    attacks: Annotated[
        list[str] | None,
        typer.Option(
            "--attack",
            metavar="KIND|FILE",
            help="random, bandwagon, optimized, a plug-in, or a file of profiles.",
        ),
    ] = None,
    defences: Annotated[
        list[str] | None, typer.Option("--defence", metavar="KIND", help="detector, or a plug-in.")
    ] = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="How many times to repeat each.")] = 1,
    validation: Annotated[
        bool, typer.Option("--validation", help="Measure on a part of the training rows, to choose settings.")
    ] = False,
    split: Annotated[
        str,
        typer.Option(
            metavar="user|time", help="Hold out each user's latest fifth, or the latest fifth of all rows."
        ),
    ] = "user",
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE", help="The seed, or a data, recommender, attack or defence key."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where evaluation.csv goes. By default, results/evaluation-N."),
    ] = None,
    plugins: Plugins = None,
) -> None:
    """Measure how accurate recommenders are on a file, and how far fake accounts can move them."""
    import pandas as pd
    from rich.console import Console
    from rich.progress import track

    from abm.evaluation.datasets import SPLITS
    from abm.evaluation.evaluation_folder import TABLE, describe_evaluation, prepare_folder, write_results
    from abm.evaluation.experiment import Experiment
    from abm.settings.keys import parse_assignments

    settings = parse_assignments(assignments or [])
    experiment = Experiment(
        train, test, recommenders or [], attacks or [], seeds, settings, validation, defences or [], split
    )
    manifest = describe_evaluation(
        experiment, {"train": train, "test": None if validation else test}, validation
    )
    folder = prepare_folder(out)
    console = Console(markup=False, emoji=False, highlight=False)
    progress = Console(stderr=True)
    early = list(experiment.notes)
    for note in early:
        echo(note)
    rows = []
    try:
        for row in track(
            experiment.rows(), "Training", len(experiment), console=progress, transient=True,
            disable=not progress.is_terminal,
        ):  # fmt: skip
            rows.append(row)
            # After every row, so that a late failure loses nothing.
            write_results(folder, pd.DataFrame(rows), manifest)
    finally:
        for note in experiment.notes[len(early) :]:
            echo(note)
        if rows:
            spread = f", as the mean ± standard deviation of {seeds} seeds" if seeds > 1 else ""
            table = pd.DataFrame(rows).drop(columns="split")
            measures = list(table.loc[:, "seed":])[1:]
            heading = f"\nOn the {manifest['part']} part ({SPLITS[experiment.split]}){spread}:"
            console.print(heading, _summary(table, measures[:4]))
            if "defence" in table and (table["defence"] != "none").any():
                defended = table[table["defence"] != "none"]
                harm = defended.rename(columns=lambda name: name.replace("_", " "))
                console.print("\nWhom the defences hit, as shares:", _summary(harm, list(harm)[-3:]))
        if (folder / TABLE).exists():
            echo(f"Wrote {len(rows)} of {len(experiment)} rows to {folder / TABLE}")


def _summary(table: "pd.DataFrame", measures: list[Any]) -> "Table":
    from rich import box
    from rich.table import Column, Table

    keys = list(table.loc[:, :"seed"])[:-1]
    names = [Column(str(name), overflow="fold") for name in keys]
    summary = Table(
        *names, *(Column(name, justify="right") for name in measures), box=box.SIMPLE_HEAD, show_edge=False
    )
    for _, runs in table.groupby("recommender", sort=False):
        for case, rows in runs.groupby(keys, sort=False):
            summary.add_row(*map(printable, case), *(_cell(rows[name]) for name in measures))
    return summary


def _cell(values: "pd.Series[float]") -> str:
    if not values.count():
        return "n/a"
    # T-HR is often under a thousandth, so it needs the fifth digit.
    digits = 5 if str(values.name).startswith("t_") else 4
    mean = f"{values.mean():.{digits}f}"
    return f"{mean}\n±{values.std():.{digits}f}" if values.count() > 1 else mean
