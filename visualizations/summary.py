"""A study's findings, caveats and main table as text, which both the terminal and the report show."""

from dataclasses import dataclass

from abm.analysis import caveats, findings
from abm.analysis.findings import format_number, format_with_interval
from abm.analysis.folder import ResultFolder
from abm.analysis.tables import Tables
from abm.visualizations.comparisons import MOST_ROWS
from abm.visualizations.layout import evenly_spaced


@dataclass(frozen=True)
class StudySummary:
    question: str
    scope: str
    """The study's size, such as "2 arms × 20 replicates"."""
    findings: list[str]
    caveats: list[str]
    notes: list[str]
    levels: list[list[str]]
    """A table of start, end and mean values: a header, then a row for each cell and measure."""


def summarize_study(tables: Tables) -> StudySummary:
    data = tables._data
    sentences, manifest = findings.findings(data), data.manifest
    if manifest["sensitivity"]:
        sentences = [
            findings.sensitivity_finding(str(arm), data.labels.in_sentence(measure), rows)
            for measure in data.focus
            for arm, rows in tables.sensitivity(measure).groupby("arm", sort=False)
        ]
    arms = len(data.cells.arms)
    counts = {"arm": arms, "point": len(data.cells) // arms, "replicate": manifest["replicates"]}
    scope = " × ".join(
        f"{n:,} {word}{'s' * (n != 1)}" for word, n in counts.items() if n > 1 or word == "replicate"
    )
    scope += ". Brackets hold 95% intervals." if manifest["replicates"] > 1 else "."
    levels = [] if manifest["sensitivity"] else _levels_table(data)
    return StudySummary(
        manifest["name"], scope, sentences, caveats.caveats(data), caveats.notes(data), levels
    )


def _levels_table(data: ResultFolder) -> list[list[str]]:
    starts = data.measures[data.measures["time"] == 0].groupby("cell")[data.focus].mean()
    levels = {(row[0], row[1], row[2]): row[3:6] for row in data.means.itertuples(index=False, name=None)}
    rows = [["", "measure", "start", "end", "mean over time"]]
    for cell in evenly_spaced(data.cells.distinct(data.outcomes.index), MOST_ROWS):
        for place, name in enumerate(data.focus):
            later = [format_with_interval(*levels[cell, name, summary]) for summary in ("final", "time_mean")]
            rows.append(
                [
                    "" if place else data.cells.label(cell),
                    data.labels.label(name),
                    format_number(starts[name][cell]),
                    *later,
                ]
            )
    return rows
