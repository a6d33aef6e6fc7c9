"""The opening of a study with theories, in sentences: the verdict, its price, its certainty, and how the
untouched platform ends."""

from collections import Counter, defaultdict

import numpy as np

from abm.analysis import verdicts as states
from abm.analysis.certainty import certainty
from abm.analysis.changes import WHEN, Change, summaries_in_order
from abm.analysis.endings import all_endings, ending_counts, usual_ending
from abm.analysis.findings import Answer
from abm.analysis.folder import ResultFolder
from abm.analysis.verdicts import HOLDS, REVERSES, UNCLEAR, VANISHES, Verdict, judged, verdicts
from abm.analysis.versions import version_name
from abm.analysis.wording import capitalized, format_number, join_words, quoted
from abm.settings.theories import DESCRIPTIONS
from abm.settings.wording import describe_changes

MOST_VERDICTS = 5
"""So many are spelled out. effects.csv has the others."""
_STATE_WORDS = {
    HOLDS: "it holds",
    states.SOMETIMES: "it holds at only some settings",
    REVERSES: "it reverses",
    states.SOMETIMES_REVERSES: "it reverses at some settings",
    VANISHES: "it vanishes",
    UNCLEAR: "there is no clear change",
    states.MISSING: "no pair of runs has both values",
}


def theory_answer(data: ResultFolder, measure: str) -> tuple[Answer, list[Verdict]]:
    if not data.cells.controls and np.isnan(data.by_replicate(measure, "start")).all():
        return _levels(data, measure), []
    summary, found = judged(data, measure)
    answer, usual = Answer(summary=summary), summaries_in_order(measure)[0]
    over_time = verdicts(data, measure, "time_mean") if summary == usual == "final" else found
    for verdict, averaged in list(zip(found, over_time, strict=True))[:MOST_VERDICTS]:
        answer.claims.append(
            f"{WHEN[summary]}, " * (summary != usual) + _claim(verdict, in_full=len(found) == 1)
        )
        sentences = [_range(verdict, summary), _where(verdict), _delays(verdict, averaged)]
        answer.evidence.append(" ".join(filter(None, sentences)))
        answer.changes += [change for own in verdict.changes.values() for change in own]
    if len(found) > MOST_VERDICTS:
        answer.evidence.append(f"These are {MOST_VERDICTS} of {len(found):,} comparisons. See effects.csv.")
    if not found:
        answer.claims.append("too few runs have finished to compare")
    return answer, found


def theory_certainty(data: ResultFolder, found: list[Verdict]) -> list[str]:
    seen = {state for verdict in found[:MOST_VERDICTS] for state in verdict.states().values()}
    runs, *rest = certainty(data, [])
    sentences = [runs]
    if seen & {UNCLEAR, states.SOMETIMES}:
        sentences.append("“No clear change” is not “no effect”: more runs may show one.")
    if VANISHES in seen:
        sentences.append(f"An effect vanishes where it is under {states.VANISHING:.0%} of the largest one.")
    sentences.append("The count of theories is no probability: the study does not say which one is true.")
    return [*sentences, *repeated_theories(data), *rest]


def repeated_theories(data: ResultFolder) -> list[str]:
    """Theories that change nothing in this study, such as a rule for users who never move."""
    alike = defaultdict[bytes, list[str]](list)
    for theory, own in data.by_theory.items():
        alike[np.nan_to_num(own.summaries.to_numpy(), nan=np.inf).tobytes()].append(theory)
    return [
        f"Under {join_words(rest)} every measure is exactly as under {first}, so that is no further check."
        for first, *rest in alike.values()
        if rest
    ]


def untouched_cell(data: ResultFolder) -> int:
    """The first version that others are compared with, numbered as under one theory."""
    return min(data.cells.controls.values(), default=0)


def untouched_name(data: ResultFolder) -> str:
    first = next(iter(data.by_theory.values()))
    name = version_name(first, untouched_cell(data))
    return "the platform" if len(first.cells) == 1 else "the platform at " * (not name.startswith("“")) + name


def untouched_endings(data: ResultFolder) -> str:
    """How the untouched platform ends, with the theories named together that agree on it."""
    groups, cell = defaultdict[str, list[str]](list), untouched_cell(data)
    for theory, own in data.by_theory.items():
        if counts := ending_counts(own).get(cell):
            groups[usual_ending(counts)].append(theory)
    parts = "; ".join(f"{ending} under {join_words(theories)}" for ending, theories in groups.items())
    parts = parts.replace("scattered", "scattered (neither one camp nor two)", 1)
    return parts and f"{capitalized(untouched_name(data))} ends {parts}."


def theory_rows(data: ResultFolder, found: list[Verdict]) -> list[tuple[str, str, list[str]]]:
    """Each theory's name and meaning, and sentences on the effects and the untouched platform under it."""
    rows, cell = [], untouched_cell(data)
    for theory in data.cells.theories:
        lines = []
        for verdict in found[:MOST_VERDICTS]:
            estimates = [
                change.estimate + f" at {setting}" * bool(setting)
                for change, setting in zip(verdict.changes[theory], verdict.settings, strict=True)
            ]
            lines.append(f"{verdict.label}: {verdict.states()[theory]}; {join_words(estimates, most=4)}.")
        if theory in data.by_theory and not data.manifest["sensitivity"]:
            counts = ending_counts(data.by_theory[theory]).get(cell)
            lines += [f"For {untouched_name(data)}, {all_endings(counts)}."] if counts else []
        rows.append((theory, theory_meaning(data, theory), lines))
    return rows


def theory_meaning(data: ResultFolder, theory: str) -> str:
    keys = describe_changes(data.settings.theories.get(theory, {}))
    return DESCRIPTIONS.get(theory) or (f"It sets {keys}." if keys else "The scenario as it is.")


def _levels(data: ResultFolder, measure: str) -> Answer:
    """Where there is nothing to compare with: no control, and a count, which has no value at the start."""
    ends = {theory: own.by_replicate(measure, "final")[0] for theory, own in data.by_theory.items()}
    means = {theory: Change.between(values, values).after for theory, values in ends.items()}
    levels = join_words(f"{format_number(mean)} under {theory}" for theory, mean in means.items())
    return Answer([f"{data.labels.phrase(measure)} ends at {levels}"])


def _claim(verdict: Verdict, *, in_full: bool) -> str:
    """With several verdicts, each counts only where the effect holds and where it reverses."""
    counts, total = Counter(verdict.states().values()), len(verdict.changes)
    claim = verdict.claim.format(verdict.verbs[verdict.direction])
    theories = f"{total} {'theories' if total > 1 else 'theory'}" + " of behaviour" * in_full
    if not verdict.direction:
        known = total - counts[states.MISSING]
        return (
            f"{claim} under {known} of {theories}" if known else f"{quoted(verdict.label)} cannot be judged"
        )
    claim += f" under {counts[HOLDS]} of {theories}"
    claim += f", and at some settings under {counts[states.SOMETIMES]} more" * (states.SOMETIMES in counts)
    partly = counts[states.SOMETIMES_REVERSES]
    others = {"reverses" + " at one setting or more" * bool(partly): counts[REVERSES] + partly}
    if in_full:
        others |= {"vanishes": counts[VANISHES], "is unclear": counts[UNCLEAR]}
    others["cannot be judged"] = counts[states.MISSING]
    rest = [f"{words} under {count}" for words, count in others.items() if count]
    return claim + f"; the effect {join_words(rest)}" * bool(rest)


def _range(verdict: Verdict, summary: str) -> str:
    known = [
        (change, f"{change.estimate} under {theory}" + f" at {setting}" * bool(setting))
        for theory, own in verdict.changes.items()
        for change, setting in zip(own, verdict.settings, strict=True)
        if change.pairs
    ]
    if not known:
        return ""
    low, high = (end(known, key=lambda each: each[0].effect)[1] for end in (min, max))
    subject = f"{capitalized(WHEN[summary])}, {verdict.against}"
    if verdict.against.startswith("minus"):
        subject = f"The {'end' if summary == 'final' else 'mean over the run'} {verdict.against}"
    return f"{subject} is {low}." if low == high else f"{subject} ranges from {low} to {high}."


def _where(verdict: Verdict) -> str:
    parts, found = [], verdict.states()
    for state, words in _STATE_WORDS.items():
        if theories := [theory for theory in found if found[theory] == state]:
            parts.append(f"{capitalized(words)} under {join_words(theories)}")
            if state == UNCLEAR:
                parts[-1] += _still_possible([each for name in theories for each in verdict.changes[name]])
    return "" if set(found.values()) == {HOLDS} else " ".join(f"{each}." for each in parts)


def _still_possible(changes: list[Change]) -> str:
    if not (known := [each for each in changes if each.pairs > 1]):
        return ""
    ends = min(each.low for each in known), max(each.high for each in known)
    return ", where the runs allow {} to {}".format(*(format_number(end, signed=True) for end in ends))


def _delays(final: Verdict, averaged: Verdict) -> str:
    """Where the effect is gone at the end but shows in the mean over the run."""
    at_end, on_average = final.states(), averaged.states(final.direction)
    gone = [name for name in at_end if at_end[name] in (VANISHES, UNCLEAR) and on_average[name] == HOLDS]
    return f"Averaged over the run, it holds under {join_words(gone)} too." * bool(gone)
