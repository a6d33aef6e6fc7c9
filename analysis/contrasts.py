"""What a study compares with what. Replicate r draws the same random numbers in every cell, so each side of
a comparison is a weighted sum of cells, taken replicate by replicate."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from abm.analysis.cells import Cells
from abm.analysis.settings_in_force import StudySettings

EFFECT = "effect"
"""A cell against its control. These are the rows of effects.csv."""
COURSE = "course"
"""A cell's end against its own start."""
SPAN = "span"
"""With one arm: a swept key's last value against its first, averaged over the other keys."""
STEP = "step"
"""The same for two neighbouring values."""
EFFECT_SPAN = "effect_span"
"""With several arms: an arm's effect at a swept key's last value against that at its first."""
INTERACTION = "interaction"
"""The effect of one change on one control against its effect on another."""
GAP = "gap"
"""A gap between two groups, in a control, against zero."""
SAME_PEOPLE = "same_people"
"""As EFFECT, among the founders whom both runs of a pair have kept."""
HEADCOUNT = "headcount"
"""As EFFECT, for the number of users or of creators, where the runs of a pair end with different ones."""
OF_EFFECTS = (EFFECT_SPAN, INTERACTION)
"""The kinds whose two sides are themselves effects."""

Terms = tuple[tuple[int, float], ...]
"""Cells, each with its weight."""


class Contrast(NamedTuple):
    kind: str
    cell: int
    """The cell that names the side `after`."""
    control: int
    """The cell that names the side `before`."""
    after: Terms
    before: Terms
    key: str = ""
    """The swept key along which it runs."""


def between(kind: str, cell: int, control: int) -> Contrast:
    return Contrast(kind, cell, control, ((cell, 1.0),), ((control, 1.0),))


def effects(cells: Cells) -> list[Contrast]:
    return [between(EFFECT, cell, control) for cell, control in cells.controls.items()]


def courses(cells: Cells) -> list[Contrast]:
    return [between(COURSE, cell, cell) for cell in cells.distinct(range(len(cells)))]


def gaps(cells: Cells) -> list[Contrast]:
    controls = cells.distinct(dict.fromkeys(cells.controls.values()))
    return [Contrast(GAP, cell, cell, ((cell, 1.0),), ()) for cell in controls]


def along_the_sweep(cells: Cells) -> Iterator[Contrast]:
    """How the level of the only arm, or else each arm's effect, changes along each numeric key."""
    for key in cells.keys:
        values = cells.tried(key)
        if not cells.is_numeric(key) or len(values) < 2:
            continue
        column = cells.table[key].tolist()
        for first in range(0, len(cells), cells.per_arm):
            at: dict[Any, list[int]] = defaultdict(list)
            for cell in range(first, first + cells.per_arm):
                at[column[cell]].append(cell)
            start, end = at[values[0]], at[values[-1]]
            if len(cells.arms) == 1:
                yield Contrast(SPAN, end[0], start[0], _mean(end), _mean(start), key)
                for one, other in pairwise(at[value] for value in values):
                    yield Contrast(STEP, other[0], one[0], _mean(other), _mean(one), key)
            elif first in cells.controls and cells.arm_of_key(key) in _arms_compared(cells, first):
                yield Contrast(EFFECT_SPAN, end[0], start[0], _effect(cells, end), _effect(cells, start), key)


def interactions(cells: Cells, settings: StudySettings) -> Iterator[Contrast]:
    """Where cells make the same change to different controls, each against the first that makes it."""
    if len({cells.arm(control) for control in cells.controls.values()}) < 2:
        return
    first_with: dict[tuple[str, int, str], int] = {}
    for cell, control in cells.controls.items():
        change = repr(settings.difference(cell, control))
        first = first_with.setdefault((cells.theory(cell), cell % cells.per_arm, change), cell)
        if cells.controls[first] != control:
            yield Contrast(INTERACTION, cell, first, _effect(cells, [cell]), _effect(cells, [first]))


def _arms_compared(cells: Cells, cell: int) -> tuple[str | None, ...]:
    """None stands for the keys that belong to no one arm."""
    return None, cells.arm(cell), cells.arm(cells.controls[cell])


def _mean(members: Sequence[int]) -> Terms:
    return tuple((cell, 1 / len(members)) for cell in members)


def _effect(cells: Cells, members: Sequence[int]) -> Terms:
    """The mean of these cells' differences from their controls."""
    return _mean(members) + tuple((cells.controls[cell], -1 / len(members)) for cell in members)
