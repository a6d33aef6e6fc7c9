"""The answer of a sensitivity analysis: which settings matter most. Its numbers are in sensitivity.csv."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from abm.analysis.sensitivity import study_indices
from abm.visualizations.report.certainty import OF_A_MODEL, repeated_theories
from abm.visualizations.report.document import Section, Table, Text
from abm.visualizations.report.statements import Statements
from abm.visualizations.words.prose import format_with_interval, join_words, quoted, sentence

_INDICES = {
    "ST": "Sobol's total index, the share of the variance that involves each setting",
    "mu_star": "Morris's μ*, the typical change over a setting's whole range",
}


def _rankings(say: Statements) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """The theory, what is ranked for, and its indices. The effects come before the levels."""
    data, lead = say.data, say.findings.lead
    name, summary = say.names.measures.phrase(lead), data.columns.summary(lead)
    for theory, own in data.parts.items() if data.cells.controls else ():
        for arm, rows in study_indices(own, lead, summary, of_effects=True).groupby("arm", sort=False):
            yield theory, f"the effect of {quoted(str(arm))} on {name}", rows
    for theory, own in data.parts.items():
        for arm, rows in study_indices(own, lead, summary).groupby("arm", sort=False):
            yield theory, f"{name} with {quoted(str(arm))}" if len(data.cells.arms) > 1 else name, rows


def ranking(say: Statements) -> list[Section]:
    data, lead = say.data, say.findings.lead
    summary = data.columns.summary(lead)
    theories_of, tables = defaultdict(list), []
    for theory, subject, rows in _rankings(say):
        ranked = rows[rows["index"].isin(_INDICES)].sort_values("value", ascending=False)
        if not ranked["value"].max() > 0:
            theories_of[f"no setting can be ranked: {subject} never varies, or some runs lack it"].append(
                theory
            )
            continue
        first, *rivals = map(say.names.key, ranked.loc[ranked["high"] >= ranked["low"].iloc[0], "key"])
        claim = f"{first} matters most for {subject}"
        theories_of[f"{claim}, but not clearly more than {join_words(rivals)}" if rivals else claim].append(
            theory
        )
        lines = [
            [say.names.key(key), format_with_interval(value, max(low, 0), high)]
            for key, value, low, high in ranked[["key", "value", "low", "high"]].itertuples(index=False)
        ]
        title = f"For {subject} {say.names.when(lead, summary)}" + (f", under {theory}" if theory else "")
        note = f"The settings rank by {_INDICES[ranked['index'].iloc[0]]}."
        tables.append(Table(["setting", "index"], lines, title, note))
    claims = [
        Text(sentence(f"under {join_words(theories)}, {claim}" if data.cells.theories else claim), "headline")
        for claim, theories in theories_of.items()
    ]
    luck = "Brackets give 95% intervals, for the luck of which combinations were tried."
    return [
        Section(
            "answer", "The answer", [*claims, Text(say.names.measures.definition(lead), "quiet")], "opening"
        ),
        Section(
            "certainty",
            "How certain it is",
            [Text(" ".join([luck, *repeated_theories(say), OF_A_MODEL]))],
            "opening",
        ),
        Section("ranking", "The ranking", tables, "printed"),
    ]
