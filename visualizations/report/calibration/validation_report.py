"""The report of `abm validate`: how well calibrated models predict what they were not shown."""

import math
from collections.abc import Iterator, Mapping
from functools import partial

import pandas as pd

from abm.analysis.calibration.conclusions import OPEN_ABOVE
from abm.analysis.papers import held_out
from abm.analysis.papers.held_out import DIETS, MUSIC_LAB, OPINIONS, WEIGHTED, YOUTUBE, Score
from abm.arrays import State
from abm.visualizations.figures.held_out_figure import held_out_figure
from abm.visualizations.report.calibration import calibration_findings as findings
from abm.visualizations.report.document import (
    Block,
    Document,
    Link,
    Picture,
    Section,
    Table,
    Text,
    made_with,
    warnings_section,
)
from abm.visualizations.words.calibration_names import estimate_words
from abm.visualizations.words.prose import format_number, format_share, format_with_interval, join_words

_LIMITS = (
    "These figures were held out of the calibration. They are not blind, since they were published before.",
    "Neither experiment has creators who adapt, so that half of the model is untested.",
    "One sitting of five videos cannot show whether a shift lasts, whether shifts add up over months, or "
    "what a recommender that learns would do. Theories that agree on five videos can disagree on all that.",
    "On YouTube people are taken to choose at random, so the diets test the lists and no theory of drift.",
    "Three things about YouTube are assumed: that there were five videos, that they stand at the two ends of "
    "the scale, and that a slanted list has three videos from the side of the last one.",
)


def validation_document(records: Mapping[str, State]) -> Document:
    """`records` has the calibration.json of each scenario."""
    table = held_out.predictions(records)
    errors = held_out.errors(table)
    picture = Picture(
        "predictions",
        "Each dot is a held-out figure, and a perfect prediction lies on the diagonal. Music Lab's are the "
        "Gini coefficient, the unpredictability and the downloads per visitor, as changes from a world that "
        "shows no counts.",
        partial(held_out_figure, table),
    )
    caveats = [sentence for record in records.values() for sentence in findings.doubts(record)]
    sections = [
        Section("answer", "The answer", list(_answer(records["youtube"], table, errors)), "opening"),
        warnings_section(caveats),
        Section("limits", "What this cannot show", [Text(each, "item") for each in _LIMITS], "beside"),
        Section("predictions", "The predictions", [picture, *_predictions(table)], "printed"),
        Section("theories", "YouTube, theory by theory", _theories(records["youtube"], errors), "printed"),
        Section("method", "Method and files", list(_method(records))),
    ]
    return Document("Does DualDrift predict real experiments?", sections)


def _answer(youtube: State, table: pd.DataFrame, errors: pd.DataFrame) -> Iterator[Text]:
    for score in (MUSIC_LAB, YOUTUBE):
        yield Text(_verdict(score, errors), "headline")
    for score in (OPINIONS, DIETS):
        yield Text(_verdict(score, errors), "item")
    if opinions := _errors_by_theory(OPINIONS, errors):
        best, worst = min(opinions, key=opinions.__getitem__), max(opinions, key=opinions.__getitem__)
        yield Text(
            f"{len(opinions)} of the {len(youtube['theories'])} theories can meet YouTube's calibration "
            f"figure. On opinions their errors run from {format_number(opinions[best])} ({best}) to "
            f"{format_number(opinions[worst])} ({worst}).",
            "item",
        )
    yield from _needing_a_wide_distance(youtube)
    pooled = held_out.by_weight(table)
    missed = pooled["name"][held_out.is_missed(pooled)]
    if len(missed):
        listed = join_words(f"“{name}”" for name in missed)
        yield Text(f"Missed by more than chance and the calibration allow: {listed}.", "item")


def _needing_a_wide_distance(record: State) -> Iterator[Text]:
    distances = {each["name"]: each["estimates"].get("space.neutral_distance") for each in record["theories"]}
    least = [
        f"{format_number(found['low'], digits=2)} under {name}"
        for name, found in distances.items()
        if found and found["status"] == OPEN_ABOVE
    ]
    if least:
        yield Text(
            f"Some need a wide neutral distance, on the scale of 0 to 1: at least {join_words(least)}.",
            "item",
        )


def _verdict(score: Score, errors: pd.DataFrame) -> str:
    rows = errors[(errors["score"] == score.label) & (errors["theory"] == WEIGHTED)]
    if rows.empty:
        return f"{score.label}: no setting met the calibration's figures, so nothing is predicted."
    error, no_effect = rows["error"].item(), rows["no_effect"].item()
    shown = format_share if score.is_relative else format_number
    if error <= no_effect / 2:
        verdict = "That is less than half"
    else:
        verdict = "That is better, but not by half" if error < no_effect else "That is no better"
    misses = f"the predictions are off by {shown(error)}, and “no effect” by {shown(no_effect)}"
    return f"{score.label}: {misses}. {verdict}."


def _errors_by_theory(score: Score, errors: pd.DataFrame) -> dict[str, float]:
    rows = errors[(errors["score"] == score.label) & (errors["theory"] != WEIGHTED)]
    return dict(zip(rows["theory"], rows["error"], strict=True))


def _predictions(table: pd.DataFrame) -> list[Table]:
    pooled = held_out.by_weight(table)
    rows = [
        [
            row["name"],
            format_with_interval(row["predicted"], row["low"], row["high"]),
            _observed(row["observed"], row["error"]),
            "" if math.isnan(row["no_effect"]) else format_number(row["no_effect"]),
        ]
        for _, row in pooled.iterrows()
    ]
    note = (
        "Brackets give 95% intervals, and ± a standard error. For YouTube, the theories are averaged by "
        "their weights, and the brackets span all their intervals."
    )
    return [Table(["figure", "predicted", "observed", "no effect"], rows, note=note)]


def _observed(value: float, error: float) -> str:
    if math.isnan(value):
        return "not compared"
    return f"{value:g}".replace("-", "−") + ("" if math.isnan(error) else f" ± {error:g}")


def _theories(record: State, errors: pd.DataFrame) -> list[Table]:
    scores = [_errors_by_theory(score, errors) for score in (OPINIONS, DIETS)]
    rows = [
        [
            theory["name"],
            format_share(theory["weight"]) if theory["allowed"] else "ruled out",
            *map(estimate_words, theory["estimates"].values()),
            *(format_number(each[theory["name"]]) if theory["allowed"] else "" for each in scores),
        ]
        for theory in sorted(record["theories"], key=lambda each: -each["weight"])
    ]
    note = "The weights and the keys come from study 4 alone, and the errors from study 3."
    return [
        Table(["theory", "weight", *record["ranges"], "error, opinions", "error, diets"], rows, note=note)
    ]


def _method(records: Mapping[str, State]) -> Iterator[Block]:
    yield Text(
        "Music Lab is calibrated on experiments 1 and 2, and on the independent world of experiment 3. It "
        "predicts that experiment's social worlds, and experiment 4. YouTube is calibrated on study 4 under "
        "each theory, and predicts study 3. “Off by” is the root of the mean squared miss. In Music Lab a "
        "miss counts as a share of the observed figure, and “no effect” is the independent world: as it was "
        "observed or, for unpredictability, as it is simulated. In YouTube “no effect” is 0."
    )
    yield Text(
        "Music Lab's figures are recomputed from the data of Salganik, Dodds and Watts (Science 311, 2006) "
        "and Salganik and Watts (Social Psychology Quarterly 71, 2008). YouTube's are from Liu et al. (PNAS "
        "122, 2025) and their replication data."
    )
    yield Text("predictions.csv has every prediction under every theory, and errors.csv their errors.")
    for name in records:
        yield Link(f"The calibration of {name}", f"{name}/report.html")
    yield from made_with(records["youtube"]["versions"])
