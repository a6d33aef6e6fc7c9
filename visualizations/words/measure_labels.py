"""The label, meaning and ceiling of each measure column, for stock measures and a user's own alike."""

from collections.abc import Collection, Mapping

from abm.measures.descriptions import column_parts
from abm.run.catalogue import MEASURES, Measure, MeasureColumns, family

_ALIGNMENT = {
    column: MEASURES[column]._replace(
        label=f"{who.capitalize()} alignment",
        meaning=f"How closely {who}s line up on one axis: it is 1 both when all agree and when they form "
        "two opposite camps. Lin et al. call this measure polarization",
    )
    for column, who in (("polarization", "creator"), ("user_polarization", "user"))
}


NETWORK_MEASURES = {
    "communities": Measure("Communities", "How many circles of users and creators the Louvain method finds"),
    "modularity": Measure("Modularity", "How much exposure stays inside those circles"),
    "cross_camp_share": Measure(
        "Exposure across camps", "The share of recommendations that showed a creator of the other camp"
    ),
    "components": Measure("Components", "How many parts of the platform no recommendation joins"),
    "audience_overlap": Measure(
        "Audience overlap", "Of the users who saw either of two creators, the share who saw both", 1
    ),
}


class MeasureLabels(MeasureColumns):
    def __init__(
        self,
        own: Mapping[str, Measure] | None = None,
        columns: Collection[str] = (),
        scale: tuple[float, float] | None = None,
        *,
        agreement: bool = False,
    ) -> None:
        """`agreement` says that some runs end on one side. Lin et al.'s measure is then called alignment."""
        super().__init__(own, columns, scale)
        if agreement:
            self._all = self._all | _ALIGNMENT | self.own

    def label(self, column: str) -> str:
        """The column's name as a heading, such as "Like rate [minority]"."""
        measure = self.get(column)
        if measure and measure.label:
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
        text = self.in_sentence(measure)
        if axis:
            text += f" on “{axis}”"
        gap = self.gap(column)
        if gap:
            first, second = (column_parts(each).group for each in gap)
            return f"the gap in {text} between “{first}” and “{second}”"
        if text.startswith(("gap ", "number ", "share ", "drift ", "targets")):
            text = f"the {text}"
        return f"{text} for “{group or tag}”" if group or tag else text

    def gap_parts(self, column: str) -> tuple[str, str]:
        """Of a gap: the measure, and such as "for “few” than for “many”"."""
        columns = self.gap(column) or ("", "")
        first, second = (column_parts(each).group for each in columns)
        return self.phrase(columns[0].removesuffix(f"[{first}]")), f"for “{first}” than for “{second}”"

    def definition(self, column: str) -> str:
        """Such as "Like rate is the share of recommendations that were liked.", or else empty."""
        measure = self.get(column)
        if not (measure and measure.meaning):
            return ""
        meaning = measure.meaning.removesuffix(".")
        link = " is" if meaning.startswith(("How ", "The ")) else ":"
        return f"{self.label(family(column))}{link} {meaning[0].lower()}{meaning[1:]}."
