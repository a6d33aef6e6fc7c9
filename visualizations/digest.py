"""A study in words and one small table, for the terminal and the report alike."""

from dataclasses import dataclass

from abm.analysis import caveats, findings
from abm.analysis.findings import number, with_interval
from abm.analysis.folder import Folder
from abm.analysis.tables import Tables
from abm.visualizations.comparisons import MOST_ROWS
from abm.visualizations.layout import spread_over


@dataclass(frozen=True)
class Digest:
    question: str
    scope: str
    findings: list[str]
    caveats: list[str]
    notes: list[str]
    levels: list[list[str]]
    """A header, then a row for each cell and measure."""


def digest(tables: Tables) -> Digest:
    data = tables._data
    said, manifest = findings.findings(data), data.manifest
    if manifest["sensitivity"]:
        said = [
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
    levels = [] if manifest["sensitivity"] else _levels(data)
    return Digest(manifest["name"], scope, said, caveats.caveats(data), caveats.notes(data), levels)


def _levels(data: Folder) -> list[list[str]]:
    starts = data.measures[data.measures["time"] == 0].groupby("cell")[data.focus].mean()
    levels = {(row[0], row[1], row[2]): row[3:6] for row in data.levels.itertuples(index=False, name=None)}
    rows = [["", "measure", "start", "end", "mean over time"]]
    for cell in spread_over(data.cells.distinct(data.outcomes.index), MOST_ROWS):
        for place, name in enumerate(data.focus):
            later = [with_interval(*levels[cell, name, summary]) for summary in ("final", "time_mean")]
            rows.append(
                [
                    "" if place else data.cells.label(cell),
                    data.labels.label(name),
                    number(starts[name][cell]),
                    *later,
                ]
            )
    return rows
