"""What a report calls a study's versions, keys, times and endings. A *version* is a cell."""

from typing import Any

from abm.analysis.endings import EARLY, UNRECORDED
from abm.analysis.folder import ResultFolder
from abm.visualizations.words.key_phrases import KeyPhrases, moment, value_words
from abm.visualizations.words.measure_labels import MeasureLabels
from abm.visualizations.words.paths import without_folders
from abm.visualizations.words.prose import quoted

ENDINGS = {
    "consensus": "in consensus",
    "near consensus": "near consensus",
    "one side": "mostly on one side",
    "two camps": "in two opposite camps",
    "loose camps": "in two loose camps",
    "one heap": "in one heap",
    "two heaps": "in two heaps",
    "several heaps": "in several heaps",
    "scattered": "scattered",
    UNRECORDED: "at unrecorded positions",
    "empty": "with an empty platform",
    EARLY: "early",
}
"""Each state of the users or the creators, and how a sentence says it."""


class Names:
    def __init__(self, data: ResultFolder) -> None:
        self._data, self._cells = data, data.cells
        self.keys = KeyPhrases(
            data.manifest.get("declared_keys", {}), data.with_posts
        )  # older folders have none
        self.measures = MeasureLabels(data.columns.own, data.names, data.scale, agreement=data.any_run_agrees)

    def key(self, key: str) -> str:
        """A swept key in words."""
        short = self._cells.short_key(key)
        if short == key and "interventions." in key:  # several keys end alike
            owner, _, rest = key.partition("interventions.")
            number, _, rest = rest.partition(".")
            arm = self._cells.arm_of_key(key) if owner else None
            place = f"change {number} of {quoted(arm)}" if arm else f"change {number}"
            return f"{self.keys.name(rest.removeprefix('set.'))} in {place}"
        arm = self._cells.arm_of_key(short)
        if arm:
            return f"{self.keys.name(short.removeprefix(f'arms.{arm}.set.'))} in {quoted(arm)}"
        return self.keys.name(short)

    def symbol(self, key: str) -> str:
        """Its shortest name."""
        return self.keys.of(self._cells.short_key(key)).symbol or self.key(key).removeprefix("the ")

    def value(self, value: Any) -> str:
        return without_folders(value_words(value), self._data.manifest["checksums"])

    def value_in(self, cell: int, key: str) -> str:
        value = self._cells.table[key].iloc[cell]
        return self.value(value.item() if self._cells.is_numeric(key) else value)

    def point(self, cell: int) -> str:
        """The cell's swept values, such as "β = 3, k = 5"."""
        return ", ".join(f"{self.symbol(key)} = {self.value_in(cell, key)}" for key in self._cells.keys)

    def label(self, cell: int) -> str:
        """The cell's name in a figure or a table, such as "early [β = 3]". It leaves out the theory."""
        arm = self._cells.arm(cell)
        if len(self._cells.arms) == 1:
            return self.point(cell) or arm
        return f"{arm} [{self.point(cell)}]" if self._cells.is_swept(arm) else arm

    def full_label(self, cell: int) -> str:
        """With the theory, if the study has several."""
        if len(self._cells.theories) < 2:
            return self.label(cell)
        if self._cells.per_theory == 1:
            return self._cells.theory(cell)
        return f"{self.label(cell)}, under {self._cells.theory(cell)}"

    def side(self, cell: int) -> str:
        """What sets a cell apart from its control: its arm or, if there is only one, its point."""
        if len(self._cells.arms) > 1 or not self._cells.keys:
            return quoted(self._cells.arm(cell))
        return self.point(cell) if len(self._cells.keys) == 1 else f"({self.point(cell)})"

    def when(self, measure: str, summary: str) -> str:
        """Such as "at the end" or "averaged from round 30 on"."""
        (start, end), settings = self._data.period, self._data.settings.shared
        if summary == "final":
            return "at the end" if end is None else f"at {moment(end, settings)}"
        if end is not None:
            stretch = f"from {moment(start, settings)} to {value_words(end)}"
        else:
            stretch = f"from {moment(start, settings)} on" if start else "over the run"
        if not self.measures.counts_visits(measure):
            return f"averaged {stretch}"
        return stretch if self._data.periods else "averaged over the records"


def theory_label(theory: str) -> str:
    return theory.replace("_", " ")


def ending_phrase(users: str, creators: str) -> str:
    if users == creators:
        return ENDINGS[users]
    return f"with users {ENDINGS[users]} and creators {ENDINGS[creators]}"
