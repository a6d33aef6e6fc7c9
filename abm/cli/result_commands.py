"""`abm report`, `abm export` and `abm graph`, which read a result folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from abm.cli.calibrate_command import write_and_print_calibration
from abm.cli.fit_command import write_and_print_fit
from abm.cli.output import echo
from abm.cli.search_command import write_and_print_search
from abm.errors import InputError

FolderArgument = Annotated[Path, typer.Argument(metavar="DIR", help="A result folder.")]


def report(
    folder: FolderArgument,
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", metavar="svg|pdf", help="Write the figures so too, beside PNG."),
    ] = None,
    gif: Annotated[
        bool,
        typer.Option("--gif", help="Animate the sphere, one frame for each snapshot. Not for a flat space."),
    ] = False,
    odd: Annotated[
        bool, typer.Option("--odd", help="Also write odd.md, the ODD description of a study's model.")
    ] = False,
) -> None:
    """Write the tables, figures and report of a study, a search, a fit or a calibration from its folder."""
    holds_study = (folder / "manifest.json").is_file() and (folder / "runs").is_dir()
    others = ("search.json", "fit.json", "calibration.json")
    if odd and not holds_study and any((folder / name).is_file() for name in others):
        raise InputError(f"--odd describes a study. First run the scenario file in {folder}.")
    if (folder / "search.json").is_file():
        if gif:
            raise InputError(f"A search has no GIF. Ask for that of a study in {folder / 'fresh'}.")
        write_and_print_search(folder, formats or ())
    elif (folder / "fit.json").is_file() and not holds_study:
        if gif:
            raise InputError(f"A fit has no GIF. Ask for that of a study of {folder / 'scenario.toml'}.")
        write_and_print_fit(folder, formats or ())
    elif (folder / "calibration.json").is_file() and not holds_study:
        if gif:
            raise InputError(
                f"A calibration has no GIF. Ask for that of a study of {folder / 'scenario.toml'}."
            )
        write_and_print_calibration(folder, formats or ())
    else:
        write_and_print_results(folder, formats or (), gif)
        if odd:
            from abm.scenarios.study.study_api import Results

            echo(f"ODD description: {folder / Results(folder).odd().name}")


def export(
    folder: FolderArgument,
    file: Annotated[Path, typer.Argument(help="The file to write, ending in .csv or .parquet.")],
) -> None:
    """Export every record as one long table, for R or Stata."""
    from abm.analysis.folder import ResultFolder
    from abm.analysis.tidy import write_tidy

    data = ResultFolder(folder.resolve())
    write_tidy(data, file)
    echo(f"Wrote the records of {len(data.run_records):,} runs to {file}")


def graph(
    folder: FolderArgument,
    file: Annotated[Path, typer.Argument(help="The file to write, ending in .graphml or .gexf.")],
    arm: Annotated[str | None, typer.Option(metavar="NAME", help="By default, the first.")] = None,
    points: Annotated[
        list[str] | None, typer.Option("--at", metavar="KEY=VALUE", help="The point of a sweep.")
    ] = None,
    replicate: Annotated[int, typer.Option(metavar="N")] = 0,
    start: Annotated[float | None, typer.Option(metavar="T", help="By default, the last window's.")] = None,
    end: Annotated[float | None, typer.Option(metavar="T")] = None,
) -> None:
    """Export who was shown whom in one run, for Gephi."""
    from abm.analysis.tables import Tables, data_of
    from abm.measures.graphs import write_graph
    from abm.settings.keys import parse_assignments

    tables = Tables(folder)
    cell = {"arm": arm or data_of(tables).cells.arms[0]} | parse_assignments(points or [])
    built = tables.graph(cell, replicate, start, end)
    write_graph(built, file)
    span = f"from t = {built.graph['start']:g} to {built.graph['end']:g}"
    echo(f"Wrote {len(built):,} nodes and {built.number_of_edges():,} edges, {span}, to {file}")


def write_and_print_results(folder: Path, formats: Sequence[str] = (), gif: bool = False) -> None:
    """Write the tables and the report, and print the summary."""
    from abm.analysis.tables import Tables, findings_of, write_tables
    from abm.visualizations.report.study_report import write_study_report
    from abm.visualizations.report.terminal import print_document

    tables = Tables(folder)
    write_tables(tables)
    print_document(write_study_report(findings_of(tables), formats, gif))
    echo(f"Report: {folder / 'report.html'}")
