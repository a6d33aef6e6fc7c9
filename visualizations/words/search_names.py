"""What a report calls a search's keys and goals."""

from abm.analysis.search_folder import SearchFolder
from abm.analysis.search_goals import Goal
from abm.visualizations.words.key_phrases import value_words
from abm.visualizations.words.names import Names


class SearchNames(Names):
    def __init__(self, data: SearchFolder) -> None:
        super().__init__(data.answer)
        self._summaries = data.summaries
        keys = [each["key"] for each in data.record["ranges"]]
        tails = [key.rpartition(".set.")[2] if ".set." in key else _field_of_a_change(key) for key in keys]
        self._tails = {key: tail for key, tail in zip(keys, tails, strict=True) if tails.count(tail) == 1}

    def key(self, key: str) -> str:
        """Two searched keys with the same words keep their full names."""
        return self.keys.name(self._tails[key]) if key in self._tails else key

    def symbol(self, key: str) -> str:
        return self.keys.of(self._tails.get(key, "")).symbol or self.key(key).removeprefix("the ")

    def judged(self, measure: str) -> str:
        """Such as "user division at the end"."""
        return f"{self.measures.phrase(measure)} {self.when(measure, self._summaries[measure])}"

    def goal(self, goal: Goal) -> str:
        """For an axis or a column."""
        label = self.judged(goal.measure).removeprefix("the ")
        return f"{label}, % of the control's" if goal.relative else label


def bound_words(goal: Goal) -> str:
    """Such as "at least 95%"."""
    side, bound = "at most" if goal.better == "lower" else "at least", goal.bound or 0.0
    return f"{side} {value_words(100 * bound)}%" if goal.relative else f"{side} {value_words(bound)}"


def _field_of_a_change(key: str) -> str:
    return key.partition("interventions.")[2].partition(".")[2] or key
