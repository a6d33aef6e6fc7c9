"""One measure in one cell against another cell: the estimate that every sentence of the answer quotes."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import stdtrit

from abm.analysis.effects import variance_from_fit
from abm.analysis.folder import ResultFolder
from abm.analysis.wording import NEGLIGIBLE, format_with_interval
from abm.arrays import Floats
from abm.simulation.catalogue import WINDOWED, family

WHEN = {"final": "at the end", "time_mean": "averaged over the run"}


@dataclass(frozen=True)
class Change:
    """The mean of paired differences, with its 95% interval, and the two means that it lies between."""

    before: float
    after: float
    effect: float
    low: float
    high: float
    pairs: int
    agreeing: int
    """How many pairs differ in the direction of the mean."""

    @classmethod
    def between(cls, before: Floats, after: Floats, *, errors: Floats | None = None) -> "Change":
        """From a value for each replicate. A replicate that is NaN on either side is left out.

        `errors` is the study's `fit_errors`.
        """
        both = np.isfinite(before) & np.isfinite(after)
        if not (pairs := int(both.sum())):
            return cls(math.nan, math.nan, math.nan, math.nan, math.nan, 0, 0)
        gaps = after[both] - before[both]
        mean = float(gaps.mean())
        margin = stdtrit(pairs - 1, 0.975) * gaps.std(ddof=1) / math.sqrt(pairs) if pairs > 1 else math.nan
        if errors is not None and pairs > 1:
            added = variance_from_fit(gaps[:, None], errors[both])[0]
            margin = math.hypot(margin, stdtrit(pairs - 1, 0.975) * math.sqrt(added))
        levels = float(before[both].mean()), float(after[both].mean())
        return cls(
            *levels, mean, float(mean - margin), float(mean + margin), pairs, int((gaps * mean > 0).sum())
        )

    @property
    def direction(self) -> int:
        """1 for a rise and -1 for a fall. 0 if the interval spans zero or the effect is negligible."""
        if not abs(self.effect) >= NEGLIGIBLE or self.low <= 0 <= self.high:
            return 0
        return 1 if self.effect > 0 else -1

    @property
    def growth(self) -> int:
        """As `direction`, for the distance from zero, as suits a gap or an effect."""
        return abs(self.direction) * (1 if abs(self.after) > abs(self.before) else -1)

    @property
    def relative_size(self) -> float:
        """The effect as a share of the larger level."""
        return abs(self.effect) / max(abs(self.before), abs(self.after), NEGLIGIBLE)

    @property
    def estimate(self) -> str:
        return format_with_interval(self.effect, self.low, self.high, signed=True)

    @property
    def verdict(self) -> str:
        """Such as "a difference of −0.512 (−0.544 to −0.480)" or "no clear change, at 0 (−0.010 to
        +0.010)"."""
        if not self.pairs:
            return "no pair of runs has both values"
        return (
            f"a difference of {self.estimate}" if self.direction else f"no clear change, at {self.estimate}"
        )


def compare(data: ResultFolder, cell: int, control: int, measure: str, summary: str) -> Change:
    """For a cell and its own control, this is their row of effects.csv."""
    values = data.by_replicate(measure, summary)
    return Change.between(values[control], values[cell], errors=data.fit_errors)


def comparisons(data: ResultFolder) -> dict[int, int]:
    """The control of each cell, where both have a finished run. A repeated pair of runs appears once."""
    finished, entries = set(data.outcomes.index), data.cells.entries
    found: dict[tuple[int, int], tuple[int, int]] = {}
    for cell, control in data.cells.controls.items():
        if {cell, control} <= finished:
            found.setdefault((entries[cell]["runs"], entries[control]["runs"]), (cell, control))
    return dict(found.values())


def same_changes(data: ResultFolder, pairs: dict[int, int]) -> list[tuple[int, int]]:
    """The pairs of cells that make the same change to different controls, in a small study with no sweep."""
    if data.cells.keys or len(pairs) > 4:
        return []
    made = {cell: data.settings.difference(cell, control) for cell, control in pairs.items()}
    return [(a, b) for a, b in combinations(pairs, 2) if pairs[a] != pairs[b] and made[a] == made[b]]


def summaries_in_order(measure: str) -> tuple[str, str]:
    """The summary that judges a measure, then the other. A count's final value covers only the last
    visits."""
    return ("time_mean", "final") if family(measure) in WINDOWED else ("final", "time_mean")
