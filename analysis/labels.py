"""The label, meaning and ceiling of each measure column, for stock measures and a user's own alike."""

import math
from collections.abc import Collection, Mapping

from abm.measures.descriptions import column_parts
from abm.simulation.catalogue import MEASURES, Measure, family

_ALIGNMENT = {
    column: MEASURES[column]._replace(
        label=f"{who.capitalize()} alignment",
        meaning=f"How closely {who}s line up on one axis: it is 1 both when all agree and when they form "
        "two opposite camps. Lin et al. call this measure polarization",
        better=None,
    )
    for column, who in (("polarization", "creator"), ("user_polarization", "user"))
}


class MeasureLabels:
    """The stock catalogue, plus the measures that a study's own components declare.

    A column such as `like_rate[minority]` holds a measure for one group, and shares that measure's entry.
    """

    def __init__(
        self,
        own: Mapping[str, Measure] | None = None,
        columns: Collection[str] = (),
        *,
        agreement: bool = False,
    ) -> None:
        """`agreement` says that some runs end on one side. Lin et al.'s measure is then called alignment."""
        self.own, self._columns = dict(own or {}), set(columns)
        self._all = MEASURES | (_ALIGNMENT if agreement else {}) | self.own

    def get(self, column: str) -> Measure | None:
        """None for a column that nobody described, such as one from `record.measures`."""
        return self._all.get(family(column))

    def label(self, column: str) -> str:
        """The column's name as a heading, such as "Like rate [minority]"."""
        if (measure := self.get(column)) and measure.label:
            return measure.label + column.removeprefix(family(column)).replace("[", " [", 1)
        return column

    def in_sentence(self, column: str) -> str:
        """The label without its capital letter, unless it starts with an acronym such as "CTR"."""
        label = self.label(column)
        return label if label == column or label[1:2].isupper() else label[0].lower() + label[1:]

    def phrase(self, column: str) -> str:
        """As `in_sentence`, with words for the brackets: "like rate for “minority”"."""
        measure, group, axis, tag = column_parts(column)
        if tag is not None and measure not in self.own:
            return f"exposure of the tag “{tag}”"
        text = self.in_sentence(measure) + (f" on “{axis}”" if axis else "")
        if gap := self.gap(column):
            first, second = (column_parts(each).group for each in gap)
            return f"the gap in {text} between “{first}” and “{second}”"
        text = "the " * text.startswith(("gap ", "number ", "share ", "drift ", "targets")) + text
        return text + (f" for “{group or tag}”" if group or tag else "")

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
        low, high = known.range if (known := self.get(column)) else (-math.inf, math.inf)
        return (low - high, high - low) if self.gap(column) else (low, high)


STOCK_LABELS = MeasureLabels()
