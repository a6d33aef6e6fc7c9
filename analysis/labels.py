"""The label, meaning and ceiling of each measure column, for stock measures and a user's own alike."""

from collections.abc import Mapping

from abm.simulation.catalogue import MEASURES, Measure, family


class MeasureLabels:
    """The stock catalogue, plus the measures that a study's own components declare.

    A column such as `like_rate[minority]` holds a measure for one group, and shares that measure's entry.
    """

    def __init__(self, own: Mapping[str, Measure] | None = None) -> None:
        self.own = dict(own or {})
        self._all = MEASURES | self.own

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


STOCK_LABELS = MeasureLabels()
