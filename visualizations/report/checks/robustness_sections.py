"""Whether a study's answer survives other values of its assumptions. Its numbers are in robustness.csv."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from abm.analysis.checks.robust_effects import Repeated, Robustness
from abm.analysis.intervals import share_interval
from abm.visualizations.figures.checks.robustness_figure import MOST_EFFECTS, robustness_figure
from abm.visualizations.report.document import Block, Picture, Section, Table, Text
from abm.visualizations.words.calibration_names import range_words
from abm.visualizations.words.key_phrases import value_words
from abm.visualizations.words.names import Names
from abm.visualizations.words.prose import counted, format_number, format_share, join_words, sentence

_MOST_TOLD = 4
_MOST_BY_CHANCE = 0.2


def robustness_answer(robustness: Robustness) -> Section:
    names = Names(robustness.data)
    by_arm = defaultdict(list)
    for each in robustness.repeated:
        by_arm[robustness.data.cells.arm(each.own.cell)].append(each)
    texts = [Text(_share(robustness, names, own), "headline") for own in list(by_arm.values())[:_MOST_TOLD]]
    turning = sorted((each for each in robustness.repeated if each.turn), key=lambda each: each.share)
    for each in turning[:_MOST_TOLD]:
        where = f"for {names.full_label(each.own.cell)}, " if len(robustness.repeated) > 1 else ""
        texts.append(Text(sentence(where + _turn(robustness, names, each)), "item"))
    if len(turning) > _MOST_TOLD:
        texts.append(Text(f"The table has {len(turning) - _MOST_TOLD:,} more such cases.", "item"))
    if not turning and any(each.share < 1 for each in robustness.repeated):
        texts.append(Text("No one assumption clearly tells where the direction fails.", "item"))
    texts += (Text(text, "item") for text in _doubts(robustness))
    fixed = join_words(list(robustness.plan["left_alone"]), most=99)
    varied = f"It varied {join_words(list(robustness.ranges), most=99)}"
    texts.append(Text(f"{varied}, but not {fixed}." if fixed else f"{varied}.", "item"))
    return Section("robustness", "Under other assumptions", texts, "opening")


def robustness_in_full(robustness: Robustness) -> Section:
    return Section("assumptions", "The assumptions that were varied", list(_in_full(robustness)))


def _share(robustness: Robustness, names: Names, cases: Sequence[Repeated]) -> str:
    row = cases[0].own
    effect = f"the effect of {names.side(row.cell)} on {names.measures.phrase(robustness.measure)}"
    if len(cases) > 1 and len(robustness.data.cells.arms) == 1:
        effect = f"the effect on {names.measures.phrase(robustness.measure)}"
    if robustness.summary != robustness.data.columns.summary(robustness.measure):
        effect += f", {names.when(robustness.measure, robustness.summary)},"
    clear = sorted((each for each in cases if each.own.clear), key=lambda each: each.share)
    if not clear:
        signs = np.concatenate([each.signs for each in cases])
        rises, falls = (format_share(float((signs == sign).mean())) for sign in (1, -1))
        return sentence(
            f"{effect} is not clear in the study itself. It is a rise in {rises} of the other settings, and "
            f"a fall in {falls}"
        )
    if len(cases) == 1:
        found = clear[0]
        text = (
            f"{effect} keeps its direction in {_with_interval(found)} of {len(found.places):,} other settings"
        )
        return sentence(
            text + (f", and is reversed in {format_share(found.opposite)}" if found.opposite else "")
        )
    least, most = (format_share(each.share) for each in (clear[0], clear[-1]))
    shares = least if least == most else f"{least} ({names.full_label(clear[0].own.cell)}) to {most}"
    noun = "cases" if robustness.data.cells.keys else "theories"
    which = f"the {len(cases)} {noun}"
    if len(clear) < len(cases):
        which = f"the {len(clear)} of {len(cases)} {noun} where it is clear"
    return sentence(f"over {which}, {effect} keeps its direction in {shares} of the other settings")


def _with_interval(found: Repeated) -> str:
    low, high = share_interval(found.share, len(found.places))
    return f"{format_share(found.share)} ({low:.0%} to {high:.0%})"


def _turn(robustness: Robustness, names: Names, found: Repeated) -> str:
    assert found.turn
    key, at, *shares, reverses = found.turn
    if "choices" in robustness.ranges[key]:
        sides = ["otherwise", f"at {value_words(at)}"]
    else:
        where = value_words(float(f"{at:.2g}"))
        sides = [f"below about {where}", f"above about {where}"]
    (least, worse), (most, _) = sorted(zip(shares, sides, strict=True))
    verb = "turns it" if reverses and most > 0.5 else "matters most"
    direction = "a rise" if found.direction > 0 else "a fall"
    return (
        f"{names.key(key)} {verb}: {worse} the effect is {direction} in {format_share(least)} of the "
        f"settings, against {format_share(most)} elsewhere"
    )


def _doubts(robustness: Robustness) -> Iterator[str]:
    planned = len(robustness.plan["settings"])
    found = robustness.repeated
    fewest = min((len(each.places) for each in found), default=0)
    if fewest < planned:
        cause = next(
            iter(robustness.causes), "Their runs ended early, lack the measure, or are not made yet."
        )
        yield f"Up to {planned - fewest:,} of the {counted(planned, 'setting')} gave no value. {cause}"
    by_chance = max((each.by_chance for each in found), default=0)
    if by_chance > _MOST_BY_CHANCE:
        yield (
            f"In up to {format_share(by_chance)} of the settings the two pairs of runs disagree, so there "
            "chance decides the direction."
        )


def _in_full(robustness: Robustness) -> Iterator[Block]:
    names = Names(robustness.data)
    for key, given in robustness.ranges.items():
        yield Text(f"{range_words(given)}.", "item", f"{key}:")
    by_reason = defaultdict(list)
    for key, reason in robustness.plan["left_alone"].items():
        by_reason[reason].append(key)
    for reason, keys in by_reason.items():
        yield Text(f"not varied, as {reason}.", "item", f"{join_words(keys)}:")
    if not robustness.repeated:
        return
    caption = (
        "Each dot is the effect at one setting, in which all the assumptions vary together. A line joins the "
        "medians, and a triangle marks where an assumption clearly matters for the direction."
    )
    if len(robustness.repeated) > MOST_EFFECTS:
        caption += f" {MOST_EFFECTS} of the {len(robustness.repeated):,} effects are drawn."
    yield Picture("robustness", caption, partial(robustness_figure, robustness))
    rows = [
        [
            names.full_label(each.own.cell),
            ("a rise" if each.direction > 0 else "a fall")
            + ("" if each.own.clear else ", but not in the study"),
            _with_interval(each),
            format_share(each.opposite),
            " to ".join(format_number(x, signed=True) for x in np.quantile(each.effects, [0.05, 0.95])),
            sentence(_turn(robustness, names, each)) if each.turn else "",
        ]
        for each in robustness.repeated
    ]
    headings = ["version", "direction", "share with it", "reversed", "90% of the effects", "what matters"]
    yield Table(headings, rows, note="In the remaining settings the effect is negligible.")
