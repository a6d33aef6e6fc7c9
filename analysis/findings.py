"""The table of comparisons sorted into tallies: one question, asked under each theory and at each point."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from abm.analysis import contrasts
from abm.analysis.comparisons import FALLS, NEGLIGIBLE, RISES, Comparison, comparison_table
from abm.analysis.folder import ResultFolder
from abm.analysis.intervals import differences
from abm.analysis.same_people import side_measured
from abm.analysis.summaries import SUMMARIES
from abm.settings.scope import SIDES, Side

WORSE, BETTER, OTHER = "worse", "better", "other"


@dataclass(frozen=True)
class Tally:
    """Rows of one kind, measure and summary that compare the same two arms, or run along the same key."""

    rows: tuple[Comparison, ...]

    @property
    def first(self) -> Comparison:
        return self.rows[0]

    @cached_property
    def counts(self) -> Counter[str]:
        """How many rows go in each direction."""
        return Counter(row.direction for row in self.rows)

    @property
    def clear(self) -> list[Comparison]:
        return [row for row in self.rows if row.clear]

    @property
    def known(self) -> list[Comparison]:
        """The rows that have an estimate, from the lowest to the highest."""
        return sorted((row for row in self.rows if row.pairs), key=lambda row: row.effect)


@dataclass(frozen=True)
class SideEffect:
    """The rows of a tally that clearly go in one direction."""

    tally: Tally
    direction: str
    worth: str
    """WORSE, BETTER, or OTHER where no direction is plainly good."""

    @property
    def rows(self) -> list[Comparison]:
        return [row for row in self.tally.rows if row.direction == self.direction]

    @property
    def largest(self) -> Comparison:
        return max(self.rows, key=lambda row: abs(row.effect))


class Findings:
    """A study's comparisons, and the questions that its report asks of them."""

    def __init__(self, data: ResultFolder) -> None:
        self.data = data
        self.lead = data.focus[0]
        self.main_kind = contrasts.EFFECT if data.cells.controls else contrasts.COURSE

    @cached_property
    def table(self) -> pd.DataFrame:
        return comparison_table(self.data)

    @cached_property
    def _places(self) -> dict[object, np.typing.NDArray[np.intp]]:
        return self.table.groupby(["kind", "measure", "summary"]).indices  # type: ignore[return-value]

    def rows(self, kind: str, measure: str, summary: str) -> list[Comparison]:
        chosen = self.table.iloc[self._places.get((kind, measure, summary), [])]
        return [Comparison(*row) for row in chosen[~chosen["repeated"]].itertuples(name=None)]

    def tallies(self, kind: str, measure: str, summary: str) -> list[Tally]:
        """The one with the largest clear difference comes first."""
        cells, grouped = self.data.cells, defaultdict(list)
        for row in self.rows(kind, measure, summary):
            grouped[cells.arm(row.cell), cells.arm(row.control), row.key].append(row)
        found = [Tally(tuple(rows)) for rows in grouped.values()]
        return sorted(found, key=lambda tally: -max((abs(row.effect) for row in tally.clear), default=0))

    def summary_shown(self, measure: str) -> str:
        """The measure's own summary or, where only its mean shows a change, as after a delay, that mean."""
        usual = self.data.columns.summary(measure)
        for summary in (usual, "time_mean"):
            if any(row.clear for row in self.rows(self.main_kind, measure, summary)):
                return summary
        return usual

    @cached_property
    def side_effects(self) -> list[SideEffect]:
        """Every clear change in the other measures that are told, the largest first.

        A change in the mean over time counts where the measure's own summary shows none in that direction.
        """
        cells, found = self.data.cells, {}
        for measure in self.data.told[1:]:
            for summary in SUMMARIES[SUMMARIES.index(self.data.columns.summary(measure)) :]:
                for tally in self.tallies(self.main_kind, measure, summary):
                    for direction in dict.fromkeys(row.direction for row in tally.clear):
                        question = cells.arm(tally.first.cell), measure, direction
                        if question not in found:
                            found[question] = SideEffect(tally, direction, self._worth(measure, direction))
        return sorted(found.values(), key=lambda each: -self.relative_size(each.largest))

    def relative_size(self, row: Comparison) -> float:
        """The difference as a share of the measure's range or, if that has no end, of its level."""
        low, high = self.data.columns.range(row.measure)
        scale = high - low if math.isfinite(high - low) else max(abs(row.before), abs(row.after))
        return abs(row.effect) / max(scale, NEGLIGIBLE * self.data.unit(row.measure))

    @cached_property
    def sides_that_differ(self) -> list[Side]:
        """The sides of which some cell and its control end with different agents."""
        return [side for side in SIDES if self.rows(contrasts.HEADCOUNT, f"{side[:-1]}_count", "final")]

    @cached_property
    def side_of_lead(self) -> Side | None:
        """Among whom the leading measure is taken, if it can be taken among just some of them."""
        return side_measured(self.data, self.lead)

    @cached_property
    def unchanged_cells(self) -> list[int]:
        """The cells in which every summary of every run is exactly that of the control."""
        paired = differences(self.data.summaries, self.data.cells.controls)
        largest = paired.abs().max(axis=1).groupby("cell").max()
        return [int(cell) for cell in largest.index[largest == 0]]

    @cached_property
    def idle_keys(self) -> list[str]:
        """The swept keys whose values all give exactly the same summaries."""
        cells, found = self.data.cells, []
        runs = cells.with_cell_names(self.data.summaries.index.to_frame())
        runs = runs.assign(**{"": pd.util.hash_pandas_object(self.data.summaries, index=False).to_numpy()})
        for key in cells.keys:
            others = [name for name in runs if name not in (key, "")]
            outcomes = runs.groupby(others)[""]
            if outcomes.size().max() > 1 and outcomes.nunique().max() == 1:
                found.append(key)
        return found

    @cached_property
    def repeated_theories(self) -> list[list[str]]:
        """Theories that give exactly the same summaries, as rules for users do if users never move."""
        alike = defaultdict(list)
        for theory, own in self.data.by_theory.items():
            alike[np.nan_to_num(own.summaries.to_numpy(), nan=np.inf).tobytes()].append(theory)
        return [theories for theories in alike.values() if len(theories) > 1]

    def _worth(self, measure: str, direction: str) -> str:
        better = self.data.columns.better(measure)
        if better is None:
            return OTHER
        return BETTER if direction == {"higher": RISES, "lower": FALLS}[better] else WORSE
