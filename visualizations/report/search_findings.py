"""What a search looked for and what it found, in sentences. Every figure is a row of estimates.csv."""

import math
from collections import Counter
from collections.abc import Iterator

from abm.analysis.comparisons import FALLS, RISES, UNCLEAR, Comparison
from abm.analysis.search_folder import (
    BROKEN,
    BROKEN_NARROWLY,
    CONTROL,
    KEPT,
    KEPT_NARROWLY,
    UNKNOWN,
    VERDICTS,
    Estimate,
    SearchFolder,
)
from abm.analysis.search_goals import Goal
from abm.arrays import State
from abm.visualizations.report import caveats as study_caveats
from abm.visualizations.report.certainty import OF_A_MODEL, rare_endings, what_intervals_cover
from abm.visualizations.report.statements import estimate
from abm.visualizations.words.key_phrases import value_words
from abm.visualizations.words.prose import (
    counted,
    format_number,
    format_with_interval,
    join_words,
    quoted,
    sentence,
)
from abm.visualizations.words.search_names import SearchNames, bound_words

_EDGE = 0.01
"""A value within this share of a range's end counts as being at that end."""
_VERDICT_WORDS = {
    KEPT: "That keeps the bound of {}.",
    KEPT_NARROWLY: "That keeps the bound of {} on average, but the interval reaches across it.",
    BROKEN_NARROWLY: "That breaks the bound of {}, though the interval reaches across it.",
    BROKEN: "That clearly breaks the bound of {}.",
    UNKNOWN: "Some runs have no value, so the bound of {} cannot be confirmed.",
}
_EXTREMES = {"lower": "lowest", "higher": "highest"}


def question(data: SearchFolder) -> str:
    """What was looked for, and among which policies."""
    trials, names = data.trials, SearchNames(data)
    aims = [
        f"the {_EXTREMES[x.better]} {names.judged(x.measure).removeprefix('the ')}" for x in trials.objectives
    ]
    text = f"The search looked for {join_words(aims)}"
    if trials.constraints:
        bounds = [
            f"{names.judged(x.measure)} is {bound_words(x)}{_of_control(x)}" for x in trials.constraints
        ]
        text += f", where {join_words(bounds)}"
    if data.record["theories"]:
        text += ". It judged each policy, and each bound, by the worst case over the theories"
    ranges = [f"{names.key(each['key'])} {_range_words(each)}" for each in data.record["ranges"]]
    return f"{text}. It varied {join_words(ranges, most=20)}."


def headline(data: SearchFolder) -> str:
    trials, first = data.trials, data.trials.objectives[0]
    if not data.feasible:
        return f"None of the {len(trials):,} policies tried keeps every constraint."
    if len(trials.objectives) > 1:
        return _front_headline(data)
    theory, own = data.worst(data.best, first)
    text = (
        f"{SearchNames(data).judged(first.measure)} is {format_number(own.mean)}{_in_the_worst_case(theory)}"
    )
    change = data.change(data.best, first.measure, theory)
    if change and change.pairs:
        level = format_number(data.level(CONTROL, first.measure, theory).mean)
        text += f", against {level} in the control, {quoted(data.answer.cells.arms[0])}"
        if not change.clear:
            text += ", which is no clear change"
    if data.keeps_constraints(data.best):
        return f"With the best policy found, {text}."
    is_unknown = data.worst_verdict(data.best, trials.constraints) == UNKNOWN
    fault = "cannot be shown to keep every constraint" if is_unknown else "breaks a constraint"
    return f"The best policy found {fault} on fresh seeds. With it, {text}."


def _front_headline(data: SearchFolder) -> str:
    count, first = len(data.trials.front), data.trials.objectives[0]
    text = "One of the policies tried is best in every objective, so the Pareto front is a single point."
    if count > 1:
        means = [data.worst(each, first)[1].mean for each in data.winners]
        worst = " in the worst case" if data.record["theories"] else ""
        text = (
            f"No policy is best in every objective: {count:,} are on the Pareto front. Along it, "
            f"{SearchNames(data).judged(first.measure)} goes from {format_number(min(means))} to "
            f"{format_number(max(means))}{worst}."
        )
    broken = sum(not data.keeps_constraints(each) for each in data.winners)
    if broken:
        text += (
            f" On fresh seeds, {broken} of the {len(data.winners)} that ran again did not keep a constraint."
        )
    return text


def feasibility(data: SearchFolder) -> str:
    """How many trials the winner was chosen from. It is empty if that was all of them, or none."""
    count, total = int(data.trials.feasible.sum()), len(data.trials)
    if not (data.trials.constraints and count):
        return ""
    if count == 1 and total > 1:
        return f"Only 1 of the {total:,} policies tried kept every constraint, so it won without a rival."
    return f"{count:,} of the {total:,} policies tried kept every constraint."


def evidence(data: SearchFolder) -> Iterator[str]:
    """The winner's settings, objectives and constraints. Of a front, those of its end."""
    trials, names, first = data.trials, SearchNames(data), data.trials.objectives[0]
    who = "The best policy" if data.feasible else "The policy that came closest"
    if len(data.winners) > 1:
        measure = names.measures.phrase(first.measure).removeprefix("the ")
        who = f"The policy with the {_EXTREMES[first.better]} {measure}"
    values = [f"{names.key(key)} to {value_words(value)}" for key, value in data.settings(data.best).items()]
    yield f"{who}, trial {data.best}, sets {join_words(values, most=20)}."
    for goal in trials.objectives:
        yield _objective(data, goal)
    for goal in trials.constraints:
        worst = data.worst(data.best, goal)[0]
        verdicts = {theory: data.verdict(data.best, goal, theory) for theory in (worst, *data.theories)}
        theory = max(verdicts, key=lambda name: VERDICTS.index(verdicts[name]))
        level = figure(data.estimate(data.best, goal, theory), goal) + _of_control(goal)
        text = sentence(f"{names.judged(goal.measure)} is {level}{_in_the_worst_case(theory)}")
        yield f"{text} {_VERDICT_WORDS[verdicts[theory]].format(bound_words(goal))}"


def _objective(data: SearchFolder, goal: Goal) -> str:
    theory, level = data.worst(data.best, goal)
    text = sentence(
        f"{SearchNames(data).judged(goal.measure)} is {figure(level)}{_in_the_worst_case(theory)}"
    )
    changes = {each: data.change(data.best, goal.measure, each) for each in data.theories}
    change = changes.pop(theory)
    if change and change.pairs:
        verdict = {RISES: "higher than", FALLS: "lower than"}.get(_way(change), "not clearly different from")
        text += f" That is {verdict} the control's: a difference of {estimate(change)}."
    harm = RISES if goal.better == "lower" else FALLS
    worse = [quoted(name) for name, each in changes.items() if each and _way(each) == harm]
    return f"{text} It is worse than the control under {join_words(worse)}." if worse else text


def _way(change: Comparison) -> str:
    """An objective has a good direction even if it is a gap, so its sign counts and not its size."""
    if not change.clear:
        return UNCLEAR
    return RISES if change.effect > 0 else FALLS


def certainty(data: SearchFolder) -> str:
    record, trials = data.record, data.trials
    runs = counted(record["replicates"], "run") + (" under each theory" if record["theories"] else "")
    is_complete = len(trials) == _space_size(record)
    sentences = [
        f"The search tried {'every one' if is_complete else f'{len(trials):,}'} of the possible policies, "
        f"with {runs} of each. The best of many is partly lucky, so the winner's figures come from "
        f"{data.answer.manifest['replicates']:,} further runs on fresh seeds.",
        what_intervals_cover(data.answer),
        rare_endings(data.answer),
    ]
    if not is_complete:
        sentences.append("A better policy may lie among those that were not tried.")
    return " ".join([*sentences, OF_A_MODEL])


def caveats(data: SearchFolder) -> list[str]:
    """One sentence for each reason to doubt the answer."""
    found = [*data.record["warnings"], *trial_caveats(data), *_advice(data)]
    found += study_caveats.caveats(data.findings[data.answer])
    for study in data.studies[1:]:
        failures = study.manifest["failures"]
        if failures:
            found.append(f"{counted(len(failures), 'run')} of the curve failed: {min(failures.values())}")
    if len(data.record["versions"]) > 1:
        found.append("The trials were made with different package versions, which search.json lists.")
    return list(dict.fromkeys(found))


def trial_caveats(data: SearchFolder) -> Iterator[str]:
    trials = data.trials
    causes = Counter(each["failure"] for each in trials.entries if each["failure"])
    if causes:
        yield (
            f"{causes.total():,} of the {len(trials):,} trials failed, and could not win. trials.csv "
            f"has each cause. The most common: {causes.most_common(1)[0][0]}"
        )
    lacking = int((~trials.measured).sum()) - causes.total()
    if lacking:
        yield (
            f"{lacking:,} of the {len(trials):,} trials could not win, because a run had no value for an "
            "objective or a constraint, as when the platform empties."
        )


def _advice(data: SearchFolder) -> Iterator[str]:
    if not data.feasible:
        yield "No best.toml was written. Loosen a bound, widen a range, or allow more trials."
        return
    if len(data.winners) > 1:
        return
    if data.worst_verdict(data.best, data.trials.constraints) in (BROKEN, BROKEN_NARROWLY):
        yield (
            "A search ends close to a bound, so chance can carry its winner across. Search again with a "
            "tighter bound, or with more replicates."
        )
    for given in data.record["ranges"]:
        key, low, high = given["key"], given["low"], given["high"]
        can_widen = data.record["can_widen"][key]
        if any(can_widen):
            value = data.settings(data.best)[key]
            share = math.log(value / low, high / low) if given["log"] else (value - low) / (high - low)
            if (share <= _EDGE and can_widen[0]) or (share >= 1 - _EDGE and can_widen[1]):
                yield (
                    f"The best policy is at the {'low' if share < 0.5 else 'high'} end of the range of "
                    f"{SearchNames(data).key(key)}. A wider range may hold a better one."
                )


def _space_size(record: State) -> float:
    ranges = record["ranges"]
    return math.prod(
        len(x["choices"]) or (x["high"] - x["low"] + 1 if x["whole"] else math.inf) for x in ranges
    )


def _range_words(given: State) -> str:
    if given["choices"]:
        return f"among {join_words(map(value_words, given['choices']))}"
    text = f"from {value_words(given['low'])} to {value_words(given['high'])}"
    return f"{text} on a log scale" if given["log"] else text


def _of_control(goal: Goal) -> str:
    return " of the control's" if goal.relative else ""


def _in_the_worst_case(theory: str) -> str:
    return f" in the worst case, under {theory}" if theory else ""


def figure(estimate: Estimate, goal: Goal | None = None) -> str:
    """With its interval, and in per cent if the goal is relative."""
    if not (goal and goal.relative) or math.isnan(estimate.mean):
        return format_with_interval(*estimate)
    mean, low, high = (format_number(100 * each, digits=1) for each in estimate)
    return f"{mean}%" if estimate.high - estimate.low < 1e-6 else f"{mean}% ({low} to {high})"
