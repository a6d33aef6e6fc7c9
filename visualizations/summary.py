"""A study's question, answer, price and certainty as text, which both the terminal and the report show."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from abm.analysis import caveats, versions
from abm.analysis.certainty import certainty
from abm.analysis.changes import WHEN, compare, comparisons
from abm.analysis.endings import endings_sentence
from abm.analysis.findings import Answer, answer
from abm.analysis.folder import ResultFolder
from abm.analysis.price import price, side_effects
from abm.analysis.sensitivity import ranking
from abm.analysis.tables import Tables
from abm.analysis.wording import capitalized, evenly_spaced, format_number, format_with_interval, quoted
from abm.simulation.catalogue import family
from abm.visualizations.fonts import font_caveats

MOST_ROWS = 24
LEVEL_COLUMNS = ("version", WHEN["final"], "difference", WHEN["time_mean"], "difference")


class MeasureTable(NamedTuple):
    label: str
    definition: str
    rows: list[list[str]]
    """A row of `LEVEL_COLUMNS` for each version. A difference is empty in a version that has no control."""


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
    lead, pairs, ranked = data.focus[0], comparisons(data), bool(data.manifest["sensitivity"])
    found = _sensitivity_answer(tables) if ranked else answer(data, lead)
    losses = [] if ranked else side_effects(data, pairs)
    names = list(dict.fromkeys([*data.focus, *[each.measure for each in losses if each.notable][:3]]))
    return StudySummary(
        question=data.manifest["name"],
        setup=versions.what_was_simulated(data),
        arms=versions.arm_descriptions(data),
        answer=found,
        definition=f"{data.labels.label(family(lead))}: {text[0].lower()}{text[1:]}"
        if (text := _definition(data, lead))
        else "",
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


def _definition(data: ResultFolder, name: str) -> str:
    """What the measure means, and where it starts if that is the same in every version."""
    known, starts = data.labels.get(name), data.by_replicate(name, "start")
    text = f"{known.meaning.removesuffix('.')}." if known and known.meaning else ""
    levels = {format_number(np.nanmean(row)) for row in starts if np.isfinite(row).any()}
    subject = "The gap" if data.labels.gap(name) else "It"
    return f"{text} {subject} starts at {levels.pop()}.".strip() if len(levels) == 1 else text


def _levels(data: ResultFolder, name: str) -> list[list[str]]:
    means = data.means[data.means["measure"] == name].set_index(["cell", "summary"])[["mean", "low", "high"]]
    pairs, rows = comparisons(data), []
    for cell in evenly_spaced(sorted({*data.cells.distinct(data.outcomes.index), *pairs}), MOST_ROWS):
        rows.append([data.cells.label(cell)])
        for summary in WHEN:
            change = compare(data, cell, pairs[cell], name, summary) if cell in pairs else None
            unclear = "no clear change, " if change and change.pairs and not change.direction else ""
            level = format_with_interval(*means.iloc[means.index.get_loc((cell, summary))].to_numpy())
            rows[-1] += [level, unclear + change.estimate if change else ""]
    return rows


def _names_in_figures(data: ResultFolder) -> list[str]:
    """The researcher's own text that a figure may hold. Columns name the groups, the axes and the tags."""
    cells = evenly_spaced(list(range(len(data.cells))), 200)
    return [*data.cells.arms, *map(data.cells.label, cells), *map(data.labels.label, data.names)]
