"""A study's question, answer, price and certainty as text, which both the terminal and the report show."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from abm.analysis import caveats, versions
from abm.analysis.certainty import certainty
from abm.analysis.changes import WHEN, Change, compare, comparisons
from abm.analysis.endings import endings_sentence
from abm.analysis.findings import Answer, answer
from abm.analysis.folder import ResultFolder
from abm.analysis.price import price, side_effects, weighed_pairs
from abm.analysis.sensitivity import ranking
from abm.analysis.tables import Tables
from abm.analysis.trends import VERBS
from abm.analysis.wording import capitalized, evenly_spaced, format_number, format_with_interval, quoted
from abm.simulation.catalogue import family
from abm.visualizations.fonts import font_caveats

MOST_ROWS = 24
LEVEL_COLUMNS = ("version", "at the end", "change", "mean over the run", "change")


class MeasureTable(NamedTuple):
    label: str
    definition: str
    rows: list[list[str]]
    """A row of `LEVEL_COLUMNS` for each version. A change is empty in a version that has no control."""


@dataclass(frozen=True)
class StudySummary:
    question: str
    setup: str
    arms: list[tuple[str, str]]
    answer: Answer
    definition: str
    """What the leading measure means."""
    endings: str
    price: list[str]
    certainty: list[str]
    caveats: list[str]
    notes: list[str]
    measures: list[str]
    """The focus, and then the other measures that the price names."""
    tables: list[MeasureTable]


def summarize_study(tables: Tables) -> StudySummary:
    data = tables._data
    lead, pairs, ranked = data.focus[0], weighed_pairs(data), bool(data.manifest["sensitivity"])
    found = _sensitivity_answer(tables) if ranked else answer(data, lead)
    losses = [] if ranked else side_effects(data, pairs)
    names = list(dict.fromkeys([*data.focus, *[each.measure for each in losses if each.notable][:3]]))
    return StudySummary(
        question=data.manifest["name"],
        setup=versions.what_was_simulated(data),
        arms=versions.arm_descriptions(data),
        answer=found,
        definition=_definition(data, lead, named=True),
        endings="" if ranked else endings_sentence(data),
        price=[] if ranked else price(data, pairs, losses),
        certainty=certainty(data, found.changes),
        caveats=[*caveats.caveats(data), *font_caveats(_names_in_figures(data))],
        notes=caveats.notes(data),
        measures=names,
        tables=[
            MeasureTable(
                data.labels.label(name), _definition(data, name), [] if ranked else _levels(data, name)
            )
            for name in names
        ],
    )


def _sensitivity_answer(tables: Tables) -> Answer:
    data, found = tables._data, Answer()
    for arm, rows in tables.sensitivity(data.focus[0]).groupby("arm", sort=False):
        place = f" under {quoted(str(arm))}" * (len(data.cells.arms) > 1)
        claim, evidence = ranking(data.labels.phrase(data.focus[0]) + place, rows)
        found.claims.append(claim)
        found.evidence.append(capitalized(evidence))
    return found


def _definition(data: ResultFolder, name: str, *, named: bool = False) -> str:
    """What the measure means, and where it starts if that is the same in every version."""
    known, starts, label = (
        data.labels.get(name),
        data.by_replicate(name, "start"),
        data.labels.label(family(name)),
    )
    text = f"{known.meaning.removesuffix('.')}." if known and known.meaning else ""
    if named and text:
        text = (
            f"{label} is {text[0].lower()}{text[1:]}"
            if text.startswith(("How ", "The "))
            else f"{label}: {text}"
        )
    levels = {format_number(np.nanmean(row)) for row in starts if np.isfinite(row).any()}
    subject = "The gap" if data.labels.gap(name) else "It" if text else label
    if len(levels) != 1:
        return text
    cells, ends = data.cells.distinct(data.outcomes.index), data.by_replicate(name, "final")
    moves = {Change.between(starts[n], ends[n]).direction for n in cells} if 1 < len(cells) <= 200 else set()
    common = f", and {VERBS[moves.pop()]} in every version" if moves in ({1}, {-1}) else ""
    return f"{text} {subject} starts at {levels.pop()}{common}.".strip()


def _levels(data: ResultFolder, name: str) -> list[list[str]]:
    means = data.means[data.means["measure"] == name].set_index(["cell", "summary"])[["mean", "low", "high"]]
    pairs, rows = comparisons(data), []
    for cell in evenly_spaced(sorted({*data.cells.distinct(data.outcomes.index), *pairs}), MOST_ROWS):
        rows.append([data.cells.label(cell)])
        for summary in WHEN:
            change = compare(data, cell, pairs[cell], name, summary) if cell in pairs else None
            level = format_with_interval(*means.iloc[means.index.get_loc((cell, summary))].to_numpy())
            text = change.estimate if change else ""
            if change and change.pairs and not change.direction:
                text = f"no clear change {text.partition(' ')[2]}".strip()
            rows[-1] += [level, text]
    return rows


def _names_in_figures(data: ResultFolder) -> list[str]:
    """The researcher's own text that a figure may hold. Columns name the groups, the axes and the tags."""
    cells = evenly_spaced(list(range(len(data.cells))), 200)
    return [*data.cells.arms, *map(data.cells.label, cells), *map(data.labels.label, data.names)]
