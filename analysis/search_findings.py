"""What a search looked for and what it found, in sentences and tables. Every figure is from fresh seeds."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from abm.analysis import caveats as study_caveats
from abm.analysis.changes import WHEN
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
from abm.analysis.setting_words import NAMES, SYMBOLS, intervention_words, value_words
from abm.analysis.wording import capitalized, counted, format_with_interval, join_words, quoted
from abm.arrays import State

_EDGE = 0.01
"""A value within this share of a range's end counts as being at that end."""
_VERDICT_WORDS = {
    KEPT: "That keeps the bound of {}.",
    KEPT_NARROWLY: "That keeps the bound of {} on average, but the interval reaches across it.",
    BROKEN_NARROWLY: "That breaks the bound of {}, though the interval reaches across it.",
    BROKEN: "That clearly breaks the bound of {}.",
    UNKNOWN: "Some runs have no value, so the bound of {} cannot be confirmed.",
}


def phrase(data: SearchFolder, measure: str) -> str:
    """Such as "user division at the end"."""
    return f"{data.answer.labels.phrase(measure)} {WHEN[data.summaries[measure]]}"


def short_keys(data: SearchFolder) -> dict[str, str]:
    """Each searched key without its arm and intervention, unless another key would then have its name."""
    keys = [each["key"] for each in data.record["ranges"]]
    tails = {key: key.partition("interventions.")[2].partition(".")[2].removeprefix("set.") for key in keys}
    return _distinct({key: tails[key] or key for key in keys})


def _distinct(short: dict[str, str]) -> dict[str, str]:
    return {key: name if list(short.values()).count(name) == 1 else key for key, name in short.items()}


def question(data: SearchFolder) -> list[str]:
    """What was looked for, and among which policies."""
    trials, names = data.trials, short_keys(data)
    aims = [
        f"the {x.better[:-2]}est {phrase(data, x.measure).removeprefix('the ')}" for x in trials.objectives
    ]
    bounds = [f"{phrase(data, x.measure)} is {_bound(x)}" for x in trials.constraints]
    text = f"The search looked for {join_words(aims)}{', where ' * bool(bounds)}{join_words(bounds)}."
    if data.record["theories"]:
        text += " It judged each policy by its worst case over the theories"
        text += ", and the bounds must hold under all of them." if bounds else "."
    ranges = [f"{_key_words(names[each['key']])} {_range_words(each)}" for each in data.record["ranges"]]
    return [text, f"It varied {join_words(ranges, most=20)}."]


def headline(data: SearchFolder) -> str:
    trials, first = data.trials, data.trials.objectives[0]
    if not data.feasible:
        return f"None of the {len(trials):,} policies tried keeps every constraint."
    if len(trials.objectives) > 1:
        return _front_headline(data)
    own, control = (data.worst(each, first)[1].mean for each in (data.best, CONTROL))
    level = f"{phrase(data, first.measure)} is {_figure(Estimate(own, math.nan, math.nan))}"
    text = f"{'in the worst case ' * bool(data.record['theories'])}{level}"
    if not math.isnan(control):
        text += f", against {_figure(Estimate(control, math.nan, math.nan))} in the control"
    if not data.keeps_constraints(data.best):
        unknown = data.worst_verdict(data.best, trials.constraints) == UNKNOWN
        fault = "cannot be shown to keep every constraint" if unknown else "breaks a constraint"
        return f"The best policy found {fault} on fresh seeds. Under it, {text}."
    return f"Under the best policy found, {text}."


def _front_headline(data: SearchFolder) -> str:
    count, first = len(data.trials.front), data.trials.objectives[0]
    if count == 1:
        text = "One policy is best in every objective, so the Pareto front is a single point."
    else:
        low, high = (f(data.worst(each, first)[1].mean for each in data.winners) for f in (min, max))
        ends = [_figure(Estimate(each, math.nan, math.nan)) for each in (low, high)]
        text = (
            f"No policy is best in every objective: {count:,} are on the Pareto front. Along it, "
            f"{phrase(data, first.measure)} goes from {ends[0]} to {ends[1]}"
            f"{' in the worst case' * bool(data.record['theories'])}."
        )
    if broken := sum(not data.keeps_constraints(each) for each in data.winners):
        text += (
            f" On fresh seeds, {broken} of the {len(data.winners)} that ran again did not keep a constraint."
        )
    return text


def evidence(data: SearchFolder) -> list[str]:
    """The winner's settings, objectives and constraints. Of a front, those of its end."""
    trials, names, best = data.trials, short_keys(data), data.best
    who = "The best policy" if data.feasible else "The policy that came closest"
    if len(data.winners) > 1:
        who = f"The policy with the {trials.objectives[0].better[:-2]}est "
        who += data.answer.labels.phrase(trials.objectives[0].measure).removeprefix("the ")
    values = [f"{_key_words(names[k])} to {value_words(v)}" for k, v in data.settings(best).items()]
    sentences = [f"{who}, trial {best}, sets {join_words(values, most=20)}."]
    arm = data.winners.index(best) + 1
    start, planned = data.answer.settings.shared, data.answer.settings.difference(arm, 0).interventions
    if len(planned) == 1 and all("interventions." in key for key in names):
        sentences[0] += (
            f" The change applies {intervention_words(planned[0] | {'set': {}}, start).rstrip(', ')}."
        )
    for goal in trials.objectives:
        theory, level = data.worst(best, goal)
        text = f"{capitalized(phrase(data, goal.measure))} is {_figure(level)}"
        text += f" under {quoted(theory)}, its worst case." if theory else "."
        if (change := data.change(best, goal.measure, theory)).pairs:
            verdict = {-1: "better than", 0: "not clearly different from", 1: "worse than"}
            text += f" That is {verdict[goal.sign * change.direction]} the control"
            text += f"{' under that theory' * bool(theory)}: the difference is {change.estimate}."
        others = {x: data.change(best, goal.measure, x) for x in data.theories if x != theory}
        if worse := [quoted(name) for name, each in others.items() if goal.sign * each.direction > 0]:
            text += f" It is worse than the control under {join_words(worse)}."
        sentences.append(text)
    for goal in trials.constraints:
        worst = data.worst(best, goal)[0]
        verdicts = {theory: data.verdict(best, goal, theory) for theory in (worst, *data.theories)}
        theory = max(verdicts, key=lambda name: VERDICTS.index(verdicts[name]))
        level_words = _figure(data.estimate(best, goal, theory), goal) + " of the control's" * goal.relative
        sentences.append(
            f"{capitalized(phrase(data, goal.measure))} is {level_words}"
            f"{f' under {quoted(theory)}, its worst case' * bool(theory)}. "
            + _VERDICT_WORDS[verdicts[theory]].format(_bound(goal).removesuffix(" of the control's"))
        )
    return sentences


def certainty(data: SearchFolder) -> str:
    record, trials = data.record, data.trials
    each = f"{counted(record['replicates'], 'run')}{' under each theory' * bool(record['theories'])}"
    tried = "every one" if len(trials) == _space_size(record) else f"{len(trials):,}"
    return (
        f"The search tried {tried} of the possible policies, with {each} on the same random draws. The best "
        "of many noisy trials is partly lucky, so every figure here comes from "
        f"{data.answer.manifest['replicates']:,} further runs on fresh seeds. Brackets hold 95% intervals, "
        "which cover the chance in the simulation and not whether the model is right."
        + " A better policy may lie among those that were not tried."
        * (tried != "every one")
    )


class PolicyRow(NamedTuple):
    name: str
    settings: dict[str, str]
    """By each key's shortest name. The control has none."""
    figures: dict[str, str]
    """By each measure's label."""
    verdict: str
    """Whether it keeps the constraints, if there are any."""


def policy_rows(data: SearchFolder) -> list[PolicyRow]:
    """The control, and each trial that was run again."""
    trials, keys = data.trials, short_keys(data)
    names = _distinct({key: SYMBOLS.get(name, name.removeprefix("policy.")) for key, name in keys.items()})
    goals = {x.measure: x for x in (*trials.traded, *trials.constraints, *trials.objectives)}
    shown, mark = [goals[name] for name in data.summaries], ", the best" if data.feasible else ", the closest"
    return [
        PolicyRow(
            f"trial {trial}{mark * ([trial] == data.winners)}" if trial else "control",
            {names[key]: value_words(x) for key, x in data.settings(trial).items()} if trial else {},
            {goal_label(data, goal): _figure(data.worst(trial, goal)[1], goal) for goal in shown},
            data.worst_verdict(trial, trials.constraints) if trials.constraints else "",
        )
        for trial in (CONTROL, *data.fresh_trials)
    ]


def theory_table(data: SearchFolder) -> list[list[str]]:
    """The best trial under each theory, after a row of headings. It is empty without theories."""
    if not data.record["theories"]:
        return []
    first, best = data.trials.objectives[0], data.best
    bounded = list({goal.measure: goal for goal in data.trials.constraints}.values())
    rows = [["theory", goal_label(data, first), "change from the control"]]
    rows[0] += [goal_label(data, goal) for goal in bounded]
    for theory in data.theories:
        own = [_figure(data.estimate(best, first, theory)), data.change(best, first.measure, theory).estimate]
        rows.append([theory, *own, *(_figure(data.estimate(best, x, theory), x) for x in bounded)])
    return rows


def goal_label(data: SearchFolder, goal: Goal) -> str:
    return data.answer.labels.in_sentence(goal.measure) + ", % of the control's" * goal.relative


def definitions(data: SearchFolder) -> list[str]:
    labels = data.answer.labels
    known = {name: each for name in data.summaries if (each := labels.get(name)) and each.meaning}
    return [f"{labels.label(name)}: {x.meaning[0].lower()}{x.meaning[1:]}." for name, x in known.items()]


def caveats(data: SearchFolder) -> list[str]:
    """One sentence for each reason to doubt the answer."""
    found = [*data.record["warnings"], *trial_caveats(data), *_advice(data)]
    found += study_caveats.caveats(data.answer)
    for study in data.studies[1:]:
        if failures := study.manifest["failures"]:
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
    if lacking := int((~trials.measured).sum()) - causes.total():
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
        if any(can_widen := data.record["can_widen"][key]):
            value = data.settings(data.best)[key]
            share = math.log(value / low, high / low) if given["log"] else (value - low) / (high - low)
            if (share <= _EDGE and can_widen[0]) or (share >= 1 - _EDGE and can_widen[1]):
                yield (
                    f"The best policy is at the {'low' if share < 0.5 else 'high'} end of the range of "
                    f"{short_keys(data)[key]}. A wider range may hold a better one."
                )


def _space_size(record: State) -> float:
    ranges = record["ranges"]
    return math.prod(
        len(x["choices"]) or (x["high"] - x["low"] + 1 if x["whole"] else math.inf) for x in ranges
    )


def _key_words(key: str) -> str:
    return f"{NAMES[key]} ({key})" if key in NAMES else key


def _range_words(given: State) -> str:
    if given["choices"]:
        return f"among {join_words(map(value_words, given['choices']))}"
    return (
        f"from {value_words(given['low'])} to {value_words(given['high'])}{' on a log scale' * given['log']}"
    )


def _bound(goal: Goal) -> str:
    side, bound = "at most" if goal.better == "lower" else "at least", goal.bound or 0.0
    return (
        f"{side} {value_words(100 * bound)}% of the control's"
        if goal.relative
        else f"{side} {value_words(bound)}"
    )


def _figure(estimate: Estimate, goal: Goal | None = None) -> str:
    """With its interval, and in per cent if the goal is relative."""
    if not (goal and goal.relative) or math.isnan(estimate.mean):
        return format_with_interval(*estimate)
    mean, low, high = (f"{100 * x:z.1f}".replace("-", "−").replace("inf", "∞") for x in estimate)
    return f"{mean}%" if estimate.high - estimate.low < 1e-6 else f"{mean}% ({low} to {high})"
