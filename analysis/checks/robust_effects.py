"""A study's leading effect at other values of its assumptions."""

from collections import Counter
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from abm.analysis import contrasts
from abm.analysis.checks.turning_points import Cut, best_cut
from abm.analysis.comparisons import NEGLIGIBLE, Comparison
from abm.analysis.findings import Findings
from abm.analysis.folder import ResultFolder
from abm.analysis.intervals import rejected_by_holm, share_interval
from abm.arrays import Floats, State
from abm.errors import InputError
from abm.storage.results import Store


class Turn(NamedTuple):
    key: str
    at: Any
    share_below: float
    """Of the settings under `at`, or without that choice, the share that keep the direction."""
    share_above: float
    reverses: bool
    """Whether most settings on the worse side have the opposite direction, and not just a negligible one."""


class Repeated(NamedTuple):
    """One cell's effect over the settings that gave a value."""

    own: Comparison
    """In the study itself."""
    direction: int
    """The sign of that effect or, if it is not clear, the commoner one over the settings."""
    places: list[int]
    effects: Floats
    """The mean of each setting's two pairs of runs. For a gap between groups it is the change in size."""
    signs: Floats
    """0 where the effect is negligible."""
    by_chance: float
    """The share of settings whose two pairs have opposite signs."""
    turn: Turn | None = None

    @property
    def share(self) -> float:
        """Of the settings in which the effect has that direction."""
        return float((self.signs == self.direction).mean())

    @property
    def opposite(self) -> float:
        return float((self.signs == -self.direction).mean())


class Robustness:
    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self.data = data = findings.data
        if not data.manifest.get("robustness"):
            raise InputError("This study has no check of robustness. Run it with robustness = true.")
        self.plan: State = data.manifest["robustness"]
        self.ranges: dict[str, State] = self.plan["ranges"]
        self.measure: str = self.plan.get("measure", findings.lead)
        self.summary: str = self.plan.get("summary", "final")

    @cached_property
    def repeated(self) -> list[Repeated]:
        """Only an assumption that stands out from chance, allowing for their number, is given as a `turn`."""
        rows = self._findings.rows(contrasts.EFFECT, self.measure, self.summary) if self._runs else []
        found = [each for each in map(self._of_row, rows) if each]
        cuts = [best_cut(self.values(each), each.signs == each.direction) for each in found]
        p_values = np.array([cut.p if cut else 1.0 for cut in cuts])
        clear = rejected_by_holm(p_values, np.ones(len(cuts)))
        return [
            each._replace(turn=_turn(each, cut)) if cut and is_clear else each
            for each, cut, is_clear in zip(found, cuts, clear, strict=True)
        ]

    @property
    def causes(self) -> list[str]:
        """Why some settings gave no value, the commonest first."""
        folder = self.plan["folder"] and self.data.path / self.plan["folder"]
        failures = (
            Store(folder).manifest()["failures"] if folder and (folder / "manifest.json").exists() else {}
        )
        causes = Counter([*filter(None, self.plan["faults"]), *failures.values()])
        return [cause for cause, _ in causes.most_common()]

    def values(self, repeated: Repeated) -> dict[str, list[Any]]:
        return {key: [self.plan["settings"][place][key] for place in repeated.places] for key in self.ranges}

    def table(self) -> pd.DataFrame:
        rows = [
            (
                each.own.cell,
                self.measure,
                self.summary,
                "rises" if each.direction > 0 else "falls",
                each.own.clear,
                each.share,
                *share_interval(each.share, len(each.places)),
                each.opposite,
                len(each.places),
                *(each.turn or [None] * len(Turn._fields)),
            )
            for each in self.repeated
        ]
        names = ["cell", "measure", "summary", "direction", "clear", "share", "low", "high", "opposite"]
        return pd.DataFrame(rows, columns=[*names, "settings", *Turn._fields])

    def settings_table(self) -> pd.DataFrame:
        rows = [
            (each.own.cell, place, *self.plan["settings"][place].values(), effect)
            for each in self.repeated
            for place, effect in zip(each.places, each.effects, strict=True)
        ]
        return pd.DataFrame(rows, columns=["cell", "setting", *self.ranges, "effect"])

    @cached_property
    def _runs(self) -> ResultFolder | None:
        folder = self.plan["folder"] and self.data.path / self.plan["folder"]
        return ResultFolder(folder) if folder and Store(folder).finished() else None

    def _of_row(self, row: Comparison) -> Repeated | None:
        assert self._runs
        values = self._runs.by_replicate(self.measure, self.summary)
        own = row.effect
        if self.data.columns.gap(self.measure):
            values, own = abs(values), row.size_effect
        pairs = (values[row.cell] - values[row.control]).reshape(-1, 2)[: len(self.plan["settings"])]
        places = np.flatnonzero(np.isfinite(pairs).all(1))
        if not len(places):
            return None
        pairs = pairs[places]
        signs = self._signs(pairs.mean(1))
        direction = 1 if (own if row.clear else signs.sum()) > 0 else -1
        by_chance = float((self._signs(pairs).prod(1) < 0).mean())
        return Repeated(row, direction, places.tolist(), pairs.mean(1), signs, by_chance)

    def _signs(self, effects: Floats) -> Floats:
        return np.where(abs(effects) < NEGLIGIBLE * self.data.unit(self.measure), 0.0, np.sign(effects))


def _turn(repeated: Repeated, cut: Cut) -> Turn:
    keeps = repeated.signs == repeated.direction
    below, above = float(keeps[~cut.above].mean()), float(keeps[cut.above].mean())
    worse = repeated.signs[cut.above if above < below else ~cut.above]
    return Turn(cut.key, cut.at, below, above, bool((worse == -repeated.direction).mean() > 0.5))
