"""Small studies, and the text of their reports."""

import warnings

import abm
from abm.visualizations.report.document import Text
from abm.visualizations.report.study_report import study_document

SMALL = abm.Scenario(
    duration=200, users={"count": 30}, creators={"count": 12}, dimensions=4, record={"every": 20}
)
TOP_2 = {"baseline": [], "top-2": [abm.at(10, {"policy.top_k": 2})]}


def run(changes=None, **plan):
    study = abm.Study(SMALL.with_settings(changes or {}), **{"replicates": 6} | plan)
    with warnings.catch_warnings(action="ignore", category=abm.Caveat):
        return study.run(workers=1, progress=False)


def texts(results, *sections):
    document = study_document(results._findings)
    return [block for name in sections for block in document.section(name).blocks if isinstance(block, Text)]


def said(results, *sections):
    return " ".join(f"{each.label} {each.text}".strip() for each in texts(results, *sections))


def headlines(results):
    return [each for each in texts(results, "answer") if each.style == "headline"]


def effect(results, measure, summary="final", **cell):
    table = results.effects()
    for key, value in ({"measure": measure, "summary": summary} | cell).items():
        table = table[table[key] == value]
    assert len(table) == 1
    return table.iloc[0]
