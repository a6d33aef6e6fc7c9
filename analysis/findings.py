"""The answer to a study's question: what happens to its leading measure, in sentences computed from the
runs."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from abm.analysis.changes import WHEN, Change, compare, comparisons, same_changes, summaries_in_order
from abm.analysis.folder import ResultFolder
from abm.analysis.trends import VERBS, trend, trend_headline, trend_sentence
from abm.analysis.versions import averaged_over_others, key_name, under
from abm.analysis.wording import capitalized, format_effect, format_number, join_words, quoted
from abm.measures.descriptions import column_parts

__all__ = ["Answer", "answer", "format_effect", "format_number"]

_MOST_COMPARISONS = 4
"""So many are spelled out. The report's tables and effects.csv have the others."""
_OTHER = {"final": "time_mean", "time_mean": "final"}


@dataclass
class Answer:
    claims: list[str] = field(default_factory=list)
    """Clauses without estimates, which make the headline."""
    evidence: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    """The estimates behind the claims."""
    summary: str = "final"

    @property
    def headline(self) -> str:
        return " ".join(f"{capitalized(claim)}." for claim in self.claims)


def answer(data: ResultFolder, measure: str, pairs: dict[int, int] | None = None) -> Answer:
    """What happens to `measure` in these cells against their controls, by default in all of the study's.

    Where the usual summary shows no clear change and the other does, as after a mere delay, both are told.
    """
    pairs = comparisons(data) if pairs is None else pairs
    if not pairs:
        return _without_comparison(data, measure)
    judge = _of_arms if len(data.cells.arms) > 1 else _of_sweep
    usual, other = (judge(data, measure, pairs, summary) for summary in summaries_in_order(measure))
    if any(each.direction for each in usual.changes) or not any(each.direction for each in other.changes):
        return usual
    claims = [f"{WHEN[other.summary]}, {other.claims[0]}", *other.claims[1:]]
    claims.append(f"{WHEN[usual.summary]} there is no clear change")
    return Answer(claims, other.evidence + usual.evidence[:1], other.changes, other.summary)


def _without_comparison(data: ResultFolder, measure: str) -> Answer:
    found, name = Answer(), data.labels.phrase(measure)
    for cell in data.cells.distinct(data.outcomes.index)[:_MOST_COMPARISONS]:
        starts, ends = (data.by_replicate(measure, summary)[cell] for summary in ("start", "final"))
        change, where = (
            Change.between(starts, ends, errors=data.fit_errors),
            f" {under(data, cell)}" * (len(data.cells) > 1),
        )
        if not change.pairs:  # a count has no value at the start
            level = format_number(Change.between(ends, ends).after)
            found.claims.append(f"{name} ends at {level}{where}")
            continue
        found.changes.append(change)
        found.claims.append(
            f"{name} {VERBS.get(change.direction, 'shows no clear change')} over the run{where}"
        )
        levels = f"{format_number(change.before)} at the start and {format_number(change.after)} at the end"
        found.evidence.append(f"{capitalized(name)}{where}: {levels}, {change.verdict}.")
    return found


def _of_sweep(data: ResultFolder, measure: str, pairs: dict[int, int], summary: str) -> Answer:
    found, name = Answer(summary=summary), data.labels.phrase(measure)
    cells = sorted({*pairs, *pairs.values()})
    for key in data.cells.keys:
        if line := trend(data, key, cells, data.by_replicate(measure, summary)):
            subject = f"{capitalized(WHEN[summary])}{averaged_over_others(data, key)}, {name}"
            found.claims.append(trend_headline(line, name, key_name(data, key)))
            found.evidence.append(trend_sentence(line, subject, data.cells.symbol(key)))
            found.changes.append(line.overall)
    return found if found.claims else Answer([f"too few runs have a value of {name} to compare"])


def _of_arms(data: ResultFolder, measure: str, pairs: dict[int, int], summary: str) -> Answer:
    changes = {cell: compare(data, cell, control, measure, summary) for cell, control in pairs.items()}
    found, name = Answer(changes=list(changes.values()), summary=summary), data.labels.phrase(measure)
    by_arms: dict[tuple[str, str], list[int]] = defaultdict(list)
    for cell in pairs:
        by_arms[data.cells.entries[cell]["arm"], data.cells.entries[pairs[cell]]["arm"]].append(cell)
    if len(controls := set(pairs.values())) == 1 and _add_gap(found, data, measure, *controls):
        name = "that gap"
    other = _OTHER[summary]
    otherwise = _clear_by_the_other_summary(data, measure, pairs, changes, other)
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (arm, control), cells in by_arms.items():
        verb = _verb(data, measure, [changes[cell] for cell in cells])
        if len(cells) == 1 and cells[0] in otherwise:
            verb = f"{_verb(data, measure, [otherwise[cells[0]]])} clearly only {WHEN[other]}"
        alike[control, verb].append(quoted(arm))
    for place, ((control, verb), arms) in enumerate(list(alike.items())[:_MOST_COMPARISONS]):
        words = verb.format(s="s" * (len(arms) == 1), name="it" if place else name)
        found.claims.append(f"{join_words(arms, most=4)} {words}, compared with {quoted(control)}")
    if len(pairs) <= _MOST_COMPARISONS:
        _add_levels(found, data, measure, pairs, otherwise)
        _add_course(found, data, measure, pairs)
    else:
        for (arm, control), cells in list(by_arms.items())[:_MOST_COMPARISONS]:
            subject = f"{capitalized(name)} {WHEN[summary]}, {quoted(arm)} minus {quoted(control)}"
            own = {cell: pairs[cell] for cell in cells}
            found.evidence.append(
                f"{subject}: {_effect_range(data, {cell: changes[cell] for cell in cells})}."
            )
            trends = _effect_trends(data, measure, own, summary)
            if len(by_arms) == 1:
                found.claims += trends
            else:
                found.evidence[-1] += "".join(f" {capitalized(each)}." for each in trends)
        if len(by_arms) > _MOST_COMPARISONS:
            found.evidence.append(f"effects.csv has all {len(by_arms):,} comparisons.")
    _add_same_change(found, data, measure, pairs)
    return found


def _clear_by_the_other_summary(
    data: ResultFolder, measure: str, pairs: dict[int, int], changes: dict[int, Change], other: str
) -> dict[int, Change]:
    """The cells whose change is clear only in the summary `other`. If no change is clear at all, `answer`
    turns to that summary as a whole."""
    if len(pairs) > _MOST_COMPARISONS or not any(each.direction for each in changes.values()):
        return {}
    unclear = [cell for cell in pairs if not changes[cell].direction]
    others = {cell: compare(data, cell, pairs[cell], measure, other) for cell in unclear}
    return {cell: change for cell, change in others.items() if change.direction}


def _add_course(found: Answer, data: ResultFolder, measure: str, pairs: dict[int, int]) -> None:
    """Say so where an arm only slows a change over the run, since "lowers" could be read as undoing it."""
    starts, ends = (data.by_replicate(measure, each) for each in ("start", "final"))
    gap = _is_gap(data, measure)
    courses = [Change.between(starts[n], ends[n], errors=data.fit_errors) for n in {*pairs, *pairs.values()}]
    course, effects = (
        {each.growth if gap else each.direction for each in changes} for changes in (courses, found.changes)
    )
    for sign, verb in ({1: "widens", -1: "narrows"} if gap else VERBS).items():
        if course == {sign} and -sign in effects:
            found.claims.append(f"it still {verb} over the run in every version")


def _is_gap(data: ResultFolder, measure: str) -> bool:
    return bool(data.labels.gap(measure)) or column_parts(measure).measure.endswith("_gap")


def _add_levels(
    found: Answer, data: ResultFolder, measure: str, pairs: dict[int, int], otherwise: dict[int, Change]
) -> None:
    """A sentence for each comparison. A control's level is given once."""
    told = set(pairs.values()) if found.evidence else set()
    for cell, control in sorted(pairs.items(), key=lambda pair: pair[1]):
        change = compare(data, cell, control, measure, found.summary)
        before, after = format_number(change.before), format_number(change.after)
        if control in told:
            place = under(data, cell, control)
            levels = f"{place} {'the gap' if data.labels.gap(measure) else 'it'} is {after}"
        else:
            subject = "it" if told else f"{WHEN[found.summary]}, {data.labels.phrase(measure)}"
            levels = f"{subject} is {before} {under(data, control)} and {after} {under(data, cell, control)}"
        told.add(control)
        found.evidence.append(f"{capitalized(levels)}: {change.verdict}.")
        if cell in otherwise:
            other = _OTHER[found.summary]
            found.evidence[-1] += f" {capitalized(WHEN[other])} there is {otherwise[cell].verdict}."
            found.changes.append(otherwise[cell])


def _verb(data: ResultFolder, measure: str, changes: list[Change]) -> str:
    """What one arm does at all its points, with {name} for the measure and {s} for a verb's ending."""
    gap = _is_gap(data, measure)
    verbs = {1: "widen{s}", -1: "narrow{s}"} if gap else {1: "raise{s}", -1: "lower{s}"}
    signs = [each.growth if gap else each.direction for each in changes]
    if not any(each.pairs for each in changes):
        return "cannot be compared in {name}"
    if not any(signs):
        return "make{s} no clear change to {name}"
    if len(set(signs)) == 1:
        return f"{verbs[signs[0]]} {{name}}" + " at every setting tried" * (len(signs) > 1)
    first, *rest = (sign for sign in verbs if sign in signs)
    parts = [f"{verbs[first]} {{name}} at {signs.count(first)} of the {len(signs)} settings tried"]
    parts += [f"{verbs[sign]} it at {signs.count(sign)}" for sign in rest]
    return join_words(parts) + f", with no clear change at {signs.count(0)}" * (0 in signs)


def _effect_range(data: ResultFolder, changes: dict[int, Change]) -> str:
    """One arm's effect: at its one point, or at the points where it is lowest and highest."""
    known = [cell for cell in changes if changes[cell].pairs] or list(changes)
    ends = {min(known, key=lambda n: changes[n].effect), max(known, key=lambda n: changes[n].effect)}
    if len(changes) == 1:
        return changes[known[0]].verdict
    return "; ".join(f"at {data.cells.point_label(cell)}, {changes[cell].verdict}" for cell in sorted(ends))


def _effect_trends(data: ResultFolder, measure: str, pairs: dict[int, int], summary: str) -> list[str]:
    """For each swept key, a clause on how one arm's effect depends on it."""
    values, clauses = data.by_replicate(measure, summary), []
    effects = np.full_like(values, np.nan)
    effects[list(pairs)] = values[list(pairs)] - values[list(pairs.values())]
    for key in data.cells.keys:
        if line := trend(data, key, list(pairs), effects):
            words = trend_headline(line, "the difference", key_name(data, key))
            if line.ordered and len(line.turns) == 1 and line.overall.before * line.overall.after >= 0:
                words = words.replace(
                    VERBS[line.turns[0]], "grows" if line.overall.growth > 0 else "shrinks", 1
                )
            clauses.append(words + averaged_over_others(data, key))
    return clauses


def _add_gap(found: Answer, data: ResultFolder, measure: str, control: int) -> bool:
    """If the measure is a gap between two groups, say how large it is before anything is changed."""
    if not (columns := data.labels.gap(measure)):
        return False
    gap = Change.between(
        *(data.by_replicate(name, found.summary)[control] for name in columns[::-1]), errors=data.fit_errors
    )
    first, second = (quoted(str(column_parts(name).group)) for name in columns)
    name, place = data.labels.phrase(columns[0]).removesuffix(f" for {first}"), under(data, control)
    relation = {1: "higher", -1: "lower", 0: "not clearly different"}[gap.direction]
    found.claims.append(f"{place}, {name} is {relation} for {first} than for {second}")
    found.evidence.append(
        f"{capitalized(WHEN[found.summary])}, {place}, it is {format_number(gap.after)} for {first} and "
        f"{format_number(gap.before)} for {second}: a gap of {gap.estimate}."
    )
    return True


def _add_same_change(found: Answer, data: ResultFolder, measure: str, pairs: dict[int, int]) -> None:
    """Where two arms make the same change to different controls, say on which it has the larger effect."""
    values = data.by_replicate(measure, found.summary)
    for one, other in same_changes(data, pairs):
        change = Change.between(
            *(values[cell] - values[pairs[cell]] for cell in (one, other)), errors=data.fit_errors
        )
        size = {1: "larger", -1: "smaller", 0: "not clearly different"}[change.growth]
        first, second = under(data, pairs[one]), under(data, pairs[other])
        found.claims.append(f"the effect is {size} {second} than {first}")
        found.evidence.append(f"The effect {second} minus the effect {first}: {change.verdict}.")
        found.changes.append(change)
