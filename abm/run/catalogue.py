"""Every stock measure in plain words: those of the core model, and those of the stock components."""

import math
from collections.abc import Collection, Iterable, Mapping

from abm.measures.descriptions import CAMPS, CORE_MEASURES, FOUR, Measure, column_parts, family, flat_measures
from abm.run.scenario import STOCK, measures_of

__all__ = [
    "FOUR",
    "MEASURES",
    "POLARIZED",
    "STOCK_COLUMNS",
    "Measure",
    "MeasureColumns",
    "family",
    "label",
    "state_name",
]

POLARIZED = 0.9

MEASURES = CORE_MEASURES | {name: each for kind in STOCK for name, each in measures_of(kind).items()}


class MeasureColumns:
    """What is declared about each column: by the stock catalogue, or by a study's `own` components.

    A column such as `like_rate[minority]` holds a measure for one group, and shares that measure's entry.
    """

    def __init__(
        self,
        own: Mapping[str, Measure] | None = None,
        columns: Collection[str] = (),
        scale: tuple[float, float] | None = None,
    ) -> None:
        """`scale` is that of a flat space."""
        self.own = dict(own or {})
        self._columns = set(columns)
        self._all = MEASURES | (flat_measures(*scale) if scale else {}) | self.own

    def get(self, column: str) -> Measure | None:
        """None for a column that nobody described, such as one from `record.measures`."""
        return self._all.get(family(column))

    def counts_visits(self, column: str) -> bool:
        measure = self.get(column)
        return measure is not None and measure.counts_visits

    def summary(self, column: str) -> str:
        """The summary that judges the column."""
        return "time_mean" if self.counts_visits(column) else "final"

    def topic(self, column: str) -> str | None:
        measure = self.get(column)
        return measure.topic if measure else None

    def ranked(self, columns: Iterable[str]) -> list[str]:
        """Those of these columns that a report leads with by default, in order. None is for one group."""
        ranks = {}
        for column in columns:
            measure = self.get(column)
            if measure is None or column_parts(column).group:
                continue
            if measure.rank is not None or (column in self.own and column not in MEASURES):
                ranks[column] = math.inf if measure.rank is None else measure.rank
        return sorted(ranks, key=ranks.__getitem__)

    def better(self, column: str) -> str | None:
        """The direction that is plainly good, if any.

        A gap between two groups has none, and neither has how one group stands: a party that splits may be
        just what brings two parties closer.
        """
        measure, parts = self.get(column), column_parts(column)
        if measure is None or self.gap(column):
            return None
        is_a_standpoint = measure.topic == CAMPS or parts.axis is not None
        return None if parts.group and is_a_standpoint else measure.better

    def gap(self, column: str) -> tuple[str, str] | None:
        """The columns `x[b]` and `x[a]`, if `column` is their difference `x[b - a]`."""
        group = column_parts(column).group or ""
        stem, names = column.removesuffix(f"[{group}]"), group.split(" - ")
        for cut in range(1, len(names)):  # a group's own name may hold " - "
            first, second = (f"{stem}[{' - '.join(part)}]" for part in (names[:cut], names[cut:]))
            if {first, second} <= self._columns:
                return first, second
        return None

    def range(self, column: str) -> tuple[float, float]:
        """The lowest and the highest value that the column can take."""
        measure = self.get(column)
        low, high = measure.range if measure else (-math.inf, math.inf)
        return (low - high, high - low) if self.gap(column) else (low, high)


STOCK_COLUMNS = MeasureColumns()


def label(column: str) -> str:
    name = family(column)
    return (
        MEASURES[name].label + column.removeprefix(name).replace("[", " [", 1) if name in MEASURES else column
    )


def state_name(consensus: float, bipolarized: float) -> str:
    if consensus:
        return "consensus"
    return "bi-polarized" if bipolarized else "neither"
