"""Taking the measures. Each observer keeps its own window, so that looking changes nothing for the others."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar, copy_context
from typing import Any, NamedTuple

import numpy as np

from abm.arrays import State
from abm.errors import InputError
from abm.measures import positions
from abm.measures.axes import axes
from abm.measures.descriptions import FOUR
from abm.measures.feeds import agreement, feeds
from abm.measures.visits import visits
from abm.measures.window import EXACT_AGENTS, GroupMeasures, Window, ratio
from abm.platform.agent import Platform
from abm.state.context import Context
from abm.state.population import Population

Family = Callable[[Window], Mapping[str, float]]
"""Measures that share their work."""

CORE_FAMILIES: tuple[Family, ...] = (
    positions.creators,
    feeds,
    positions.users,
    positions.divisions,
    positions.shape,
    visits,
    agreement,
    axes,
)

_IN_OWN_MEASURE = ContextVar("in_own_measure", default=False)
"""A measure of one's own may call `model.measures()`, which must then not call it back."""


class Measures(NamedTuple):
    """What a run measures, in the order of the columns."""

    families: Sequence[Family]
    counting: Sequence[Family]
    """Those of `families` in which a measure may count visits."""
    of_groups: Sequence[GroupMeasures]
    platform: Callable[[], Platform]
    tallies: Callable[[], Mapping[str, float]]

    def window(self, context: Context, since: State | None, *, is_judged: bool = False) -> Window:
        return Window(context, self.platform(), since, self.of_groups, self.tallies(), is_judged=is_judged)


class Observer:
    def __init__(self, context: Context, measures: Measures) -> None:
        self._context, self._measures = context, measures
        self._counts: list[State] = []
        """Those of the last two looks."""
        self._family_of: dict[str, Family] = {}

    def measure_all(self, *, remember: bool) -> dict[str, float]:
        window = self._look(remember)
        values = dict.fromkeys(
            FOUR[:3] if self._context.space.is_flat else FOUR, math.nan
        )  # these come first
        for family in self._measures.families:
            found = family(window)
            values |= found
            self._family_of |= dict.fromkeys(found, family)
        return values

    def measure(self, name: str) -> float:
        if name not in self._family_of:
            return self.measure_all(remember=True)[name]
        return self._family_of[name](self._look(remember=True))[name]

    def measure_only(self, names: Sequence[str] | None) -> dict[str, float]:
        """These measures, at the cost of their families alone. With None, all of them."""
        if names is None or not all(name in self._family_of for name in names):
            values = self.measure_all(remember=True)
        else:
            window, values = self._look(remember=True), {}
            for family in dict.fromkeys(self._family_of[name] for name in names):
                values |= family(window)
        return values if names is None else {name: values[name] for name in names if name in values}

    def state(self) -> State:
        return {"counts": self._counts}

    def restore(self, state: State) -> None:
        self._counts = state["counts"]

    def _look(self, remember: bool) -> Window:
        earlier = [counts for counts in self._counts if counts["time"] < self._context.clock.now][-1:]
        window = self._measures.window(self._context, next(iter(earlier), None))
        if remember:
            self._counts = [*earlier, window.counts]
        return window


def core_of_group(window: Window, population: Population, group: int) -> dict[str, float]:
    count = int(np.count_nonzero(population.groups[population.present] == group))
    points = population.coordinates[population.sample(EXACT_AGENTS, group)]
    spread = positions.spread(population.space, population.side, points, count)
    division = positions.division(population.space, points)
    if population.side == "creators":
        own = window.exposure[population.groups[window.creators] == group]
        return spread | {
            "exposure_share": ratio(own.sum(), window.exposure.sum()),
            "creator_division": division,
        }
    shown, liked = window.by_group[:, group]
    return feeds(window, group) | {"like_rate": ratio(liked, shown)} | spread | {"user_division": division}


def sampled(window: Window) -> dict[str, float]:
    return {"sampled": int(window.sampled)}


def functions_of(model: Any, window: Window) -> dict[str, float]:
    """The columns of `record.measures`."""
    values: dict[str, float] = {}
    for name, measure in () if _IN_OWN_MEASURE.get() else window.context.scenario.record.measures.items():
        inside = copy_context()
        inside.run(_IN_OWN_MEASURE.set, True)
        values[name] = float(as_number(f"record.measures: {name!r}", inside.run(measure, model)))
    return values


def as_number(what: str, value: Any) -> float:
    """A count stays a whole number."""
    try:
        return int(value) if isinstance(value, int | np.integer) else float(value)
    except (TypeError, ValueError):
        raise InputError(f"{what} must return one number, not {value!r}.") from None
