"""A study's findings in plain sentences, computed from its results."""

import math
from typing import Any

from abm.analysis.folder import ResultFolder
from abm.analysis.summaries import STATES
from abm.simulation.catalogue import POLARIZED

MOST_SENTENCES = 12
_STATE_PHRASES = {
    "consensus": "in consensus",
    "bi-polarized": "bi-polarized",
    "neither": "neither in consensus nor bi-polarized",
    "empty": "empty",
}


def format_number(value: float, *, signed: bool = False, digits: int | None = None) -> str:
    if math.isnan(value):
        return "n/a"
    return f"{value:{'+' * signed}z,.{_digits(value) if digits is None else digits}f}".replace("-", "−")


def format_with_interval(value: float, low: float, high: float, *, signed: bool = False) -> str:
    """Such as "0.512 (0.480 to 0.544)", or the value alone if it has no interval."""
    if math.isnan(low):
        return format_number(value, signed=signed)
    digits = _digits(max(abs(low), abs(high)))
    return "{} ({} to {})".format(
        *(format_number(each, signed=signed, digits=digits) for each in (value, low, high))
    )


def format_effect(row: Any) -> str:
    return format_with_interval(row["effect"], row["low"], row["high"], signed=True)


def _digits(value: float) -> int:
    """Three decimals as a rule, fewer for a count, and one more for a small share."""
    return 0 if abs(value) >= 1000 else 1 if abs(value) >= 10 else 4 if 5e-5 < abs(value) < 0.01 else 3


def findings(data: ResultFolder) -> list[str]:
    """A sentence on how each control developed, then one on each other cell's effects."""
    cells, finished = data.cells, data.outcomes.index
    if data.manifest["sensitivity"]:
        return []
    controls = cells.distinct(cell for cell in finished if cell not in cells.controls)
    compared = [cell for cell in finished if cells.controls.get(cell) in finished]
    sentences = [_control_sentence(data, cell) for cell in controls[:4]]
    effects = data.effects.set_index(["cell", "measure", "summary"]).sort_index()
    sentences += [_effect_sentence(data, cell, effects.loc[cell]) for cell in compared[:MOST_SENTENCES]]
    if rest := len(compared[MOST_SENTENCES:]):
        sentences.append(f"effects.csv holds {rest:,} more comparisons.")
    return sentences


def _control_sentence(data: ResultFolder, cell: int) -> str:
    records, outcome = data.measures[data.measures["cell"] == cell], data.outcomes.loc[cell].to_dict()
    start, end = records["polarization"][records["time"] == 0].mean(), records["time"].max()
    final = data.summaries["polarization", "final"].loc[cell].mean()
    sentence = f"In {data.cells.label(cell)}, polarization starts at {format_number(start)}"
    sentence += "." if math.isnan(final) else f" and stands at {format_number(final)} at t = {end:g}."
    states = [state for state in STATES if outcome[state]]
    if outcome["runs"] == 1:
        when = (
            f"reaches {POLARIZED} at t = {outcome['median_time']:g}"
            if outcome["polarized"]
            else f"never reaches {POLARIZED}"
        )
        return f"{sentence} It {when}, and the platform ends {_STATE_PHRASES[states[0]]}."
    median = "" if math.isnan(outcome["median_time"]) else f", at a median time of {outcome['median_time']:g}"
    shares = _join_words([f"{outcome[state]:.0%} end {_STATE_PHRASES[state]}" for state in states])
    reached = f"{outcome['polarized']:.0%} reach {POLARIZED}{median}"
    return f"{sentence} Of {outcome['runs']:,g} runs, {reached}; {shares}."


def _effect_sentence(data: ResultFolder, cell: int, effects: Any) -> str:
    cells, (lead, *others) = data.cells, data.focus
    name = data.labels.in_sentence
    final, mean = (effects.loc[lead, summary] for summary in ("final", "time_mean"))
    control = cells.controls[cell]
    against = cells.entries[control]["arm"] if len(cells.arms) > 1 else cells.label(control)
    sentence = (
        f"Against {against}, {cells.label(cell)} changes final {name(lead)} by {format_effect(final)}, "
        f"and its mean over time by {format_effect(mean)}."
    )
    changes, unclear = [], []
    for measure in others:
        row = effects.loc[measure, "final"]
        if row["low"] <= 0 <= row["high"] or abs(row["effect"]) < 5e-5:
            unclear.append(name(measure))
        elif not math.isnan(row["effect"]):
            changes.append(f"{name(measure)} by {format_effect(row)}")
    if changes:
        sentence += f" At the end it changes {_join_words(changes)}."
    if unclear:
        sentence += f" It makes no clear difference to final {_join_words(unclear, 'or')}."
    return sentence


def sensitivity_finding(arm: str, label: str, indices: Any) -> str:
    """A sentence that ranks the settings, from one arm's rows of `Tables.sensitivity`."""
    ranked = indices[indices["index"].isin(["mu_star", "ST"])].sort_values("value", ascending=False)
    if ranked["value"].isna().all():
        return f"In {arm}, final {label} has no indices: it never varies, or some points lack it."
    index = "Sobol's total index" if "ST" in set(ranked["index"]) else "Morris's μ*"
    keys = [f"{row.key} {format_with_interval(row.value, row.low, row.high)}" for row in ranked.itertuples()]
    return f"In {arm}, the settings rank by {index} for final {label}: {'; '.join(keys)}."


def _join_words(parts: list[str], last: str = "and") -> str:
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} {last} {parts[-1]}"
