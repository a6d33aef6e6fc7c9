"""What a report says of how well its first version from data resembles that data."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from abm.analysis.folder import ResultFolder
from abm.analysis.likeness import compared_runs
from abm.measures.resemblance import ASPECTS, resemblance_table
from abm.visualizations.figures.resemblance_figure import resemblance_figure
from abm.visualizations.figures.study_figures import RESEMBLANCE_CAPTION
from abm.visualizations.report.document import Picture, Section, Table
from abm.visualizations.words.names import Names
from abm.visualizations.words.prose import format_number, join_words, quoted

_NOTE = (
    "The simulation is counted from its start to its end. The inequalities are Gini coefficients, among "
    "creators and among users. Popularity is correlated with that in one half of the log, so the log's own "
    "value is that of its other half. For these three, the side with more rows is thinned to the other's "
    "size."
)


def resemblance_section(data: ResultFolder) -> Section:
    blocks: list[Table | Picture] = []
    if compared := compared_runs(data):
        cell, runs = next(iter(compared.items()))
        rows = [
            [ASPECTS[name].label, format_number(log), format_number(run), _verdict(matches)]
            for name, log, run, matches in resemblance_table(runs).itertuples(index=False)
        ]
        headings = ["measure", "the log", _subject(data, cell), "match"]
        blocks += [
            Table(headings, rows, note=_NOTE),
            Picture("resemblance", RESEMBLANCE_CAPTION, partial(resemblance_figure, runs)),
        ]
    return Section("resemblance", "The log beside the simulation", blocks, "printed")


def resemblance_caveats(data: ResultFolder) -> Iterator[str]:
    for cell, runs in list(compared_runs(data).items())[:1]:
        table = resemblance_table(runs)
        poor = table[~table["matches"].fillna(True)]
        faults = [
            f"{ASPECTS[name].label.lower()} ({format_number(run)} against the log's {format_number(log)})"
            for name, log, run, _ in poor.itertuples(index=False)
        ]
        if faults:
            subject = "The simulation" if len(data.cells) == 1 else f"The version {_subject(data, cell)}"
            yield (
                f"{subject} is unlike its log in {join_words(faults)}. So its numbers may not hold for the "
                "platform that the log came from."
            )


def _subject(data: ResultFolder, cell: int) -> str:
    return "the simulation" if len(data.cells) == 1 else quoted(Names(data).full_label(cell))


def _verdict(matches: bool) -> str:
    if pd.isna(matches):
        return "not compared"
    return "close" if matches else "poor"
