"""Whether a study's effect survives each theory of behaviour."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from abm.analysis.changes import Change, comparisons, same_changes, summaries_in_order
from abm.analysis.folder import ResultFolder
from abm.analysis.setting_words import value_words
from abm.analysis.versions import averaged_over_others, key_name, under
from abm.analysis.wording import NEGLIGIBLE, quoted
from abm.arrays import Floats
from abm.measures.descriptions import column_parts

HOLDS, REVERSES, VANISHES, UNCLEAR = "holds", "reverses", "vanishes", "no clear change"
SOMETIMES, SOMETIMES_REVERSES = "holds at only some settings", "reverses at some settings"
MISSING = "cannot be judged"
VANISHING = 0.05
"""An effect vanishes where its whole interval is within this share of the largest clear effect."""


@dataclass(frozen=True)
class Verdict:
    """One comparison of a study, made under every theory."""

    label: str
    """Its name in a legend or a table."""
    claim: str
    """A clause with {} where the verb goes."""
    verbs: dict[int, str]
    """For a rise (1), a fall (-1) and no clear change (0)."""
    against: str
    """What is compared with what, such as "“top-5” minus “baseline”"."""
    changes: dict[str, list[Change]]
    """For each theory, the estimate at each of `settings`."""
    settings: list[str]
    """The points of the sweep at which it is made. Without any, one empty text."""
    cell: int | None = None
    """A cell of the arm that it is about, under one theory."""
    by_size: bool = False
    """Whether a rise means moving away from zero, as for a gap."""

    @cached_property
    def direction(self) -> int:
        """The way that the effect goes under the first theory or, if it has no way there, most often."""
        signs = [[self._sign(theory, n) for n in range(len(self.settings))] for theory in self.changes]
        for considered in (signs[0], [sign for own in signs for sign in own]):
            if counts := Counter(filter(None, considered)):
                return counts.most_common(1)[0][0]
        return 0

    def states(self, direction: int | None = None) -> dict[str, str]:
        """For each theory, what becomes of an effect in `direction`, by default its own."""
        return {theory: self._state(theory, direction or self.direction) for theory in self.changes}

    def _state(self, theory: str, direction: int) -> str:
        found = set()
        for place, change in enumerate(self.changes[theory]):
            if sign := self._sign(theory, place):
                found.add(HOLDS if sign == direction else REVERSES)
            else:
                found.add(VANISHES if self._vanishes(theory, place) else UNCLEAR if change.pairs else MISSING)
        if len(found) == 1:
            return found.pop()
        return SOMETIMES_REVERSES if REVERSES in found else SOMETIMES if HOLDS in found else UNCLEAR

    def _sign(self, theory: str, place: int) -> int:
        change = self.changes[theory][place]
        return 0 if self._vanishes(theory, place) else change.growth if self.by_size else change.direction

    def _vanishes(self, theory: str, place: int) -> bool:
        clear = [abs(own[place].effect) for own in self.changes.values() if own[place].direction]
        change, bound = self.changes[theory][place], max(NEGLIGIBLE, VANISHING * max(clear, default=0))
        ends = (change.low, change.high) if change.pairs > 1 else (change.effect,)
        return all(abs(end) < bound for end in ends)


def judged(data: ResultFolder, measure: str) -> tuple[str, list[Verdict]]:
    """The summary that judges `measure`, and the verdicts by it.

    As in a study without theories, the other summary is used where only that shows a change.
    """
    usual, other = summaries_in_order(measure)
    for summary in (usual, other):
        if any(each.direction for each in verdicts(data, measure, summary)):
            return summary, verdicts(data, measure, summary)
    return usual, verdicts(data, measure, usual)


def verdicts(data: ResultFolder, measure: str, summary: str) -> list[Verdict]:
    """One for each arm against its control. With one arm, one for each swept key, or for the run itself."""
    first = next(iter(data.by_theory.values()))
    values = _by_theory(data, measure, summary)
    if len(data.cells.arms) > 1 and data.cells.controls:
        return list(_of_arms(data, first, measure, values))
    if data.cells.controls:
        return list(_of_sweep(first, measure, values))
    return list(_of_the_run(first, measure, _by_theory(data, measure, "start"), values))


def _by_theory(data: ResultFolder, measure: str, summary: str) -> dict[str, Floats]:
    """For each theory a (cells, replicates) array, which is NaN where a run is missing."""
    theories = data.cells.theories
    return dict(zip(theories, np.split(data.by_replicate(measure, summary), len(theories)), strict=True))


def _of_arms(
    data: ResultFolder, first: ResultFolder, measure: str, values: dict[str, Floats]
) -> Iterator[Verdict]:
    pairs = dict(sorted(pair for each in data.by_theory.values() for pair in comparisons(each).items()))
    entries, by_arms = first.cells.entries, defaultdict[tuple[str, str], list[int]](list)
    for cell, control in pairs.items():
        by_arms[entries[cell]["arm"], entries[control]["arm"]].append(cell)
    name, gap = _escaped(data.labels.phrase(measure)), bool(data.labels.gap(measure))
    verbs = {1: "raises", -1: "lowers", 0: "makes no clear change to"}
    if gap or column_parts(measure).measure.endswith("_gap"):
        verbs |= {1: "widens", -1: "narrows"}
    for (arm, control_arm), cells in by_arms.items():
        changes = {
            t: [Change.between(own[pairs[n]], own[n], errors=data.fit_errors) for n in cells]
            for t, own in values.items()
        }
        settings = [first.cells.point_label(n) if cells[1:] else "" for n in cells]
        claim, against = f"{_escaped(quoted(arm))} {{}} {name}", f"{quoted(arm)} minus {quoted(control_arm)}"
        yield Verdict(arm, claim, verbs, against, changes, settings, cells[0], gap)
    for one, other in same_changes(first, pairs):
        changes = {
            theory: [Change.between(*(own[n] - own[pairs[n]] for n in (one, other)), errors=data.fit_errors)]
            for theory, own in values.items()
        }
        before, after = (entries[pairs[n]]["arm"] for n in (one, other))
        yield Verdict(
            f"effect on {after} − on {before}",
            "the effect {} " + _escaped(f"on {quoted(after)} than on {quoted(before)}"),
            {1: "is larger", -1: "is smaller", 0: "is not clearly different"},
            f"the effect on {quoted(after)} minus that on {quoted(before)}",
            changes,
            [""],
            by_size=True,
        )


def _of_sweep(first: ResultFolder, measure: str, values: dict[str, Floats]) -> Iterator[Verdict]:
    """A number goes from one end of its values to the other. Any other value is compared with the first."""
    name, verbs = (
        _escaped(first.labels.phrase(measure)),
        {1: "rises", -1: "falls", 0: "shows no clear change"},
    )
    for key in first.cells.keys:
        column, symbol = first.cells.table[key], first.cells.symbol(key)
        tried = column.unique().tolist()
        if (numeric := column.dtype.kind in "if") and tried != sorted(tried, reverse=True):
            tried.sort()
        for value in tried[1:][-1:] if numeric else tried[1:]:
            ends = [(column == each).to_numpy() for each in (tried[0], value)]
            changes = {
                t: [Change.between(*(own[end].mean(0) for end in ends), errors=first.fit_errors)]
                for t, own in values.items()
            }
            start, stop = value_words(tried[0]), value_words(value)
            yield Verdict(
                f"{symbol} from {start} to {stop}",
                f"{name} {{}} " + _escaped(f"as {key_name(first, key)} goes from {start} to {stop}"),
                verbs,
                f"{symbol} = {stop} minus {symbol} = {start}{averaged_over_others(first, key)}",
                changes,
                [""],
            )


def _of_the_run(
    first: ResultFolder, measure: str, starts: dict[str, Floats], ends: dict[str, Floats]
) -> Iterator[Verdict]:
    name, verbs = (
        _escaped(first.labels.phrase(measure)),
        {1: "rises", -1: "falls", 0: "shows no clear change"},
    )
    for cell in first.cells.distinct(range(len(first.cells))):
        changes = {
            theory: [Change.between(starts[theory][cell], ends[theory][cell], errors=first.fit_errors)]
            for theory in ends
        }
        where = f" {under(first, cell)}" * (len(first.cells) > 1)
        claim = f"{name} {{}} over the run{_escaped(where)}"
        yield Verdict(first.cells.label(cell), claim, verbs, f"minus the start{where}", changes, [""], cell)


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
