"""How a value changes along a swept key, in one sentence."""

from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from abm.analysis.changes import Change
from abm.analysis.folder import ResultFolder
from abm.analysis.setting_words import value_words
from abm.analysis.wording import format_number, join_words
from abm.arrays import Floats

_SMALL_STEP = 0.02
"""A step counts towards a trend's shape if it is clear, and at least this share of the whole spread."""
VERBS = {1: "rises", -1: "falls"}


class Trend(NamedTuple):
    values: list[str]
    """The key's values, in order."""
    means: list[float]
    ordered: bool
    """Whether the values are numbers. If not, they are sorted by their means."""
    turns: list[int]
    """The directions that it takes, such as [-1, 1] for a fall and then a rise."""
    overall: Change
    """From the first value to the last."""


def trend(data: ResultFolder, key: str, cells: Sequence[int], values: Floats) -> Trend | None:
    """The trend of `values` (cells, replicates) among `cells`, averaged over any other swept key."""
    column = data.cells.table[key].iloc[list(cells)]
    series = {value: values[rows.index].mean(0) for value, rows in column.groupby(column, sort=False)}
    series = {value: row for value, row in series.items() if np.isfinite(row).any()}
    if len(series) < 2:
        return None
    mean_of = {value: float(np.nanmean(row)) for value, row in series.items()}
    order: list[Any] = list(series)
    if not (ordered := column.dtype.kind in "if"):
        order.sort(key=mean_of.__getitem__)
    elif order != sorted(order, reverse=True):
        order.sort()
    means, overall = (
        [mean_of[value] for value in order],
        Change.between(series[order[0]], series[order[-1]], errors=data.fit_errors),
    )
    steps = [
        Change.between(series[one], series[other], errors=data.fit_errors) for one, other in pairwise(order)
    ]
    least = _SMALL_STEP * (max(means) - min(means))
    signs = [step.direction for step in steps if step.direction and abs(step.effect) >= least]
    turns = [sign for sign, _ in groupby(signs)]
    if len(turns) < 2:
        turns = [overall.direction] if overall.direction else []
    names = [value_words(value.item() if isinstance(value, np.generic) else value) for value in order]
    return Trend(names, means, ordered, turns, overall)


def shape(found: Trend) -> str:
    """Such as "falls" or "falls and then rises"."""
    if len(found.turns) > 2:
        return "rises and falls"
    return " and then ".join(VERBS[turn] for turn in found.turns) or "shows no clear change"


def trend_headline(found: Trend, subject: str, key: str) -> str:
    first, last = found.values[0], found.values[-1]
    if found.ordered:
        return f"{subject} {shape(found)} as {key} goes from {first} to {last}"
    if not found.overall.direction:
        return f"{subject} shows no clear change with {key}"
    return f"{subject} is lowest where {key} is {first}, and highest where it is {last}"


def trend_sentence(found: Trend, subject: str, key: str) -> str:
    """The levels at both ends, the turning point or the level stretch if there is one, and the difference."""
    means, last = np.array(found.means), len(found.means) - 1
    places = {0, last}
    if found.ordered and len(found.turns) > 1:
        places |= {int(means.argmin()), int(means.argmax())}
    elif found.ordered and found.turns:
        level = abs(means - means[0]) < _SMALL_STEP * np.ptp(means)
        places.add(max(0, int(level.argmin()) - 1))
    levels = join_words(f"{format_number(means[n])} at {key} = {found.values[n]}" for n in sorted(places))
    span = f"From {found.values[0]} to {found.values[-1]}"
    return f"{subject} is {levels}. {span} that is {found.overall.verdict}."
