"""A study's question, answer, price and certainty as text, which both the terminal and the report show."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from abm.analysis import caveats, theories, versions
from abm.analysis.certainty import brief_certainty, certainty
from abm.analysis.changes import WHEN, Change, compare, comparisons
from abm.analysis.endings import endings_sentence
from abm.analysis.findings import Answer, answer
from abm.analysis.folder import ResultFolder
from abm.analysis.price import (
    SideEffect,
    brief_price,
    losses_by_theory,
    price,
    price_by_theory,
    side_effects,
    weighed_pairs,
)
from abm.analysis.sensitivity import ranking, study_indices
from abm.analysis.tables import Tables
from abm.analysis.trends import VERBS
from abm.analysis.verdicts import Verdict
from abm.analysis.wording import (
    capitalized,
    evenly_spaced,
    format_number,
    format_with_interval,
    join_words,
    quoted,
)
from abm.simulation.catalogue import family
from abm.visualizations.fonts import font_caveats

_MOST_ROWS, _MOST_ROWS_OF_A_THEORY = 24, 8
LEVEL_COLUMNS = ("version", "at the end", "change", "mean over the run", "change")


class MeasureTable(NamedTuple):
    label: str
    definition: str
    rows: dict[str, list[list[str]]]
    """By theory, or under an empty name, a row of `LEVEL_COLUMNS` for each version. A change is empty in a
    version that has no control."""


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
    in_brief: list[tuple[str, str]]
    """The price and the certainty, each with its heading, short enough for a phone's first screen."""
    theories: list[tuple[str, str, list[str]]]
    """Each theory's name, its meaning, and what was found under it."""
    caveats: list[str]
    notes: list[str]
    measures: list[str]
    """The focus, and then the other measures that the price names."""
    tables: list[MeasureTable]


class _Findings(NamedTuple):
    answer: Answer
    certainty: list[str]
    endings: str
    price: list[str]
    losses: list[SideEffect]
    verdicts: list[Verdict]


def summarize_study(tables: Tables) -> StudySummary:
    data = tables._data
    lead, ranked = data.focus[0], bool(data.manifest["sensitivity"])
    found = _ranked(data) if ranked else _across_theories(data) if data.cells.theories else _compared(data)
    losses = list(dict.fromkeys(each.measure for each in found.losses if each.notable))
    names = list(dict.fromkeys([*data.focus, *losses[:3]]))
    in_brief = {
        "The start": "".join(caveats.start_caveats(data)[:1]),
        "The price": brief_price(data, found.losses) if found.price else "",
        "How certain": "" if ranked else brief_certainty(data, found.answer.changes),
    }
    return StudySummary(
        question=data.manifest["name"],
        setup=versions.what_was_simulated(data),
        arms=versions.arm_descriptions(data),
        answer=found.answer,
        definition=_definition(data, lead, named=True),
        endings=found.endings,
        price=found.price,
        certainty=found.certainty,
        in_brief=[(heading, text) for heading, text in in_brief.items() if text],
        theories=theories.theory_rows(data, found.verdicts),
        caveats=[*caveats.caveats(data), *font_caveats(_names_in_figures(data))],
        notes=caveats.notes(data),
        measures=names,
        tables=[
            MeasureTable(
                data.labels.label(name),
                _definition(data, name),
                {} if ranked else {t: _levels(own, name, most_rows(data)) for t, own in data.parts.items()},
            )
            for name in names
        ],
    )


def most_rows(data: ResultFolder) -> int:
    """How many versions a table lists, under each theory if there are any."""
    return _MOST_ROWS_OF_A_THEORY if data.cells.theories else _MOST_ROWS


def _compared(data: ResultFolder) -> _Findings:
    found, pairs = answer(data, data.focus[0]), weighed_pairs(data)
    losses = side_effects(data, pairs)
    sure = certainty(data, found.changes)
    return _Findings(found, sure, endings_sentence(data), price(data, pairs, losses), losses, [])


def _across_theories(data: ResultFolder) -> _Findings:
    (found, verdicts), losses = theories.theory_answer(data, data.focus[0]), losses_by_theory(data)
    return _Findings(
        found,
        theories.theory_certainty(data, verdicts),
        theories.untouched_endings(data),
        price_by_theory(data, losses),
        [loss for own in losses.values() for loss in own.values()],
        verdicts,
    )


def _ranked(data: ResultFolder) -> _Findings:
    """Of a sensitivity analysis. Theories that agree on what matters most are named together."""
    found, agreeing = Answer(), defaultdict[str, list[str]](list)
    for theory, own in data.parts.items():
        for arm, rows in study_indices(own, data.focus[0]).groupby("arm", sort=False):
            place = f" under {quoted(str(arm))}" * (len(data.cells.arms) > 1)
            claim, evidence = ranking(data.labels.phrase(data.focus[0]) + place, rows)
            agreeing[claim].append(theory)
            found.evidence.append(f"Under {theory}: " * bool(theory) + capitalized(evidence))
    for claim, names in agreeing.items():
        found.claims.append(f"under {join_words(names)}, " * bool(data.cells.theories) + claim)
    return _Findings(found, [*certainty(data, []), *theories.repeated_theories(data)], "", [], [], [])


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
    moves = (
        {Change.between(starts[n], ends[n], errors=data.fit_errors).direction for n in cells}
        if 1 < len(cells) <= 200
        else set()
    )
    common = f", and {VERBS[moves.pop()]} in every version" if moves in ({1}, {-1}) else ""
    return f"{text} {subject} starts at {levels.pop()}{common}.".strip()


def _levels(data: ResultFolder, name: str, most: int) -> list[list[str]]:
    means = data.means[data.means["measure"] == name].set_index(["cell", "summary"])[["mean", "low", "high"]]
    pairs, rows = comparisons(data), []
    for cell in evenly_spaced(sorted({*data.cells.distinct(data.outcomes.index), *pairs}), most):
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
    return [
        *data.cells.arms,
        *data.cells.theories,
        *map(data.cells.label, cells),
        *map(data.labels.label, data.names),
    ]
