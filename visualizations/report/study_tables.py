"""The tables of a study's report. Each row is a row of comparisons.csv, levels.csv or endings.csv."""

from collections import defaultdict
from collections.abc import Sequence

from abm.analysis import contrasts
from abm.analysis.comparisons import Comparison
from abm.analysis.endings import UNRECORDED
from abm.analysis.findings import OTHER
from abm.analysis.heaps import HELD_BY_HEAPS
from abm.visualizations.report.document import Table
from abm.visualizations.report.statements import DIRECTIONS, Statements, estimate
from abm.visualizations.words.names import ending_phrase
from abm.visualizations.words.prose import capitalized, format_with_interval

MOST_ROWS = 40


def comparisons(say: Statements, kind: str, measure: str, summary: str) -> list[Table]:
    """One measure's comparisons of one kind, the largest first. The list is empty if there are none."""
    rows = [row for row in say.findings.rows(kind, measure, summary) if row.pairs]
    if not rows:
        return []
    rows.sort(key=lambda row: -abs(row.effect))
    title = f"{say.names.measures.label(measure)} {say.when(rows[0])}"
    if kind == contrasts.SAME_PEOPLE:
        title += f", among the {rows[0].key} who stay in both versions"
    headings = ["version", *_level_headings(say, rows), "difference", "verdict"]
    lines = [
        [
            _version(say, row, rows),
            say.level(row, row.before),
            say.level(row, row.after),
            estimate(row),
            DIRECTIONS[row.direction].adjective,
        ]
        for row in rows[:MOST_ROWS]
    ]
    return [Table(headings, lines, title, _note(len(rows), "the largest", "comparisons.csv"))]


def side_effects(say: Statements) -> list[Table]:
    found, lines = say.findings.side_effects, []
    for each in found[:MOST_ROWS]:
        row, rows = each.largest, each.tally.rows
        name = say.names.measures.phrase(row.measure).removeprefix("the ")
        change = f"{DIRECTIONS[each.direction].adjective} {name} {say.when(row)}"
        version = say.cells.arm(row.cell) + say.scope(len(each.rows), rows)
        if len(say.cells.arms) == 1:
            version = say.scope(len(each.rows), rows).strip() or say.names.full_label(row.cell)
        worth = "neither" if each.worth == OTHER else each.worth
        lines.append([capitalized(change), version, estimate(row), worth])
    note = "The order is by size, as a share of each measure's range, or of its level where it has no range. "
    note += _note(len(found), "the largest", "comparisons.csv")
    return (
        [Table(["change", "where", "largest difference", "worse or better"], lines, note=note.strip())]
        if lines
        else []
    )


def levels(say: Statements, measure: str) -> Table:
    """For a study that compares nothing."""
    means, summary = say.data.means, say.data.columns.summary(measure)
    means = means[(means["measure"] == measure) & (means["summary"] == summary)]
    lines = [
        [say.names.full_label(cell), format_with_interval(mean, low, high)]
        for cell, mean, low, high in means[["cell", "mean", "low", "high"]][:MOST_ROWS].itertuples(
            index=False
        )
    ]
    title = f"{say.names.measures.label(measure)} {say.names.when(measure, summary)}"
    return Table(["version", "mean"], lines, title, _note(len(means), "the first", "levels.csv"))


def endings(say: Statements) -> Table:
    counts, ways = say.data.ending_counts, defaultdict(list)
    distinct = counts[counts["cell"].isin(say.cells.distinct(counts["cell"].unique()))]
    for cell, users, creators, runs, total, _ in distinct.itertuples(index=False):
        ways[cell].append(f"{runs:,} of {total:,} {ending_phrase(users, creators)}")
    lines = [[say.names.full_label(cell), "; ".join(ways[cell])] for cell in list(ways)[:MOST_ROWS]]
    note = "“Scattered” is neither one camp nor two. "
    if say.data.scale:
        note = f"“Scattered” is when under {HELD_BY_HEAPS:.0%} stand in tight, separate heaps. "
    if (counts[["user_ending", "creator_ending"]] == UNRECORDED).to_numpy().any():
        note += "To record the positions, let record.snapshots include the end. "
    note += _note(len(ways), "the first", "endings.csv")
    return Table(["version", "its runs end"], lines, note=note.strip())


def _level_headings(say: Statements, rows: Sequence[Comparison]) -> tuple[str, str]:
    if rows[0].kind == contrasts.COURSE:
        return "start", "end"
    controls = {say.names.side(row.control) for row in rows}
    return controls.pop() if len(controls) == 1 else "its control", "this version"


def _version(say: Statements, row: Comparison, rows: Sequence[Comparison]) -> str:
    name = say.names.full_label(row.cell)
    if row.kind != contrasts.COURSE and len({say.cells.arm(each.control) for each in rows}) > 1:
        name += f" (against {say.cells.arm(row.control)})"
    return name


def _note(count: int, which: str, file: str) -> str:
    return f"These are {which} {MOST_ROWS} of {count:,}. {file} has them all." if count > MOST_ROWS else ""
