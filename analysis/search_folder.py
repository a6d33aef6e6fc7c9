"""Reads a search's folder: its trials, and the figures of the policies that were run again on fresh seeds."""

import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from abm.analysis.comparisons import Comparison
from abm.analysis.contrasts import EFFECT
from abm.analysis.findings import Findings
from abm.analysis.folder import ResultFolder
from abm.analysis.intervals import Doubt, means_of
from abm.analysis.search_goals import Goal, Trials, judged_values
from abm.arrays import Floats, State
from abm.errors import Damaged, InputError
from abm.storage.search_file import read_search

CONTROL = 0
"""Stands for the control where a trial's number is expected."""
KEPT, KEPT_NARROWLY, BROKEN_NARROWLY, BROKEN, UNKNOWN = VERDICTS = (
    "kept",
    "kept, within chance",
    "broken, within chance",
    "broken",
    "not measured",
)
"""From best to worst. The mean says kept or broken. "Within chance" means the interval holds the bound."""


class Estimate(NamedTuple):
    """A mean with its 95% interval."""

    mean: float
    low: float
    high: float


_MISSING = Estimate(math.nan, math.nan, math.nan)


def ratio_of_means(values: Floats, control: Floats, doubt: Doubt | None = None) -> Estimate:
    """Fieller's interval: the ratios r for which the interval of values − r · control includes 0.

    It has no ends if the control's own interval includes zero.
    """
    paired = np.where(np.isfinite(values) & np.isfinite(control), [values, control], np.nan).T
    found = means_of(paired, doubt)
    if found.runs[0] < 2 or found.mean[1] == 0:
        return _MISSING
    ratio, room = found.mean[0] / found.mean[1], abs(found.mean[1]) - found.margin[1]
    if room <= 0:
        return Estimate(ratio, -math.inf, math.inf)

    def distance_from_zero(candidate: float) -> float:
        difference = means_of(paired @ [[1], [-candidate]], doubt)
        return float(abs(difference.mean[0]) - difference.margin[0])

    if distance_from_zero(ratio) >= 0:  # every pair has this very ratio
        return Estimate(ratio, ratio, ratio)
    ends = []
    for side in (-1, 1):
        reach = -distance_from_zero(ratio) / room
        while distance_from_zero(ratio + side * reach) <= 0:
            reach = max(2 * reach, 1e-12)
        ends.append(brentq(distance_from_zero, ratio, ratio + side * reach))
    return Estimate(ratio, *ends)


class SearchFolder:
    """A finished search. A theory is given by its name, which is empty in a search without theories."""

    def __init__(self, path: Path) -> None:
        self.path, self.record = path, read_search(path)
        conclusion = self.record["conclusion"]
        if not conclusion:
            raise InputError(f"The search in {path} is unfinished. Run it again to go on.")
        self.trials = Trials(self.record, conclusion["trials"])
        self.best: int = conclusion["best"]
        self.feasible = bool(self.trials.feasible.any())
        self.theories: list[str] = self.record["theories"] or [""]
        self.summaries: dict[str, str] = self.record["summaries"]
        self.winners: list[int] = conclusion["studies"][0]["trials"]
        """The best trial, the points of a Pareto front, or the trial that came closest to being feasible."""
        if not all(re.fullmatch(r"fresh/\w+", each["folder"]) for each in conclusion["studies"]):
            raise Damaged(f"{path / 'search.json'} names a folder that is not its own.")
        self.studies = [ResultFolder(path / each["folder"]) for each in conclusion["studies"]]
        self.answer = self.studies[0]
        """The study of the control against the `winners`."""
        self.findings = {study: Findings(study) for study in self.studies}
        self._places = {CONTROL: (self.answer, 0)} | {
            trial: (study, arm)
            for study, each in zip(self.studies, conclusion["studies"], strict=True)
            for arm, trial in enumerate(each["trials"], 1)
        }

    @property
    def fresh_trials(self) -> list[int]:
        """The trials that were run again, from the best in the first objective on the search's own seeds."""
        losses = self.trials.losses(self.trials.objectives)[:, 0]
        return sorted(self._places.keys() - {CONTROL}, key=lambda trial: (losses[trial - 1], trial))

    def settings(self, trial: int) -> State:
        settings: State = self.trials.entries[trial - 1]["settings"]
        return settings

    def level(self, trial: int, measure: str, theory: str) -> Estimate:
        study, cell, _ = self._cell(trial, theory)
        rows = study.means
        rows = rows[(rows["cell"] == cell) & (rows["measure"] == measure)]
        rows = rows.loc[rows["summary"] == self.summaries[measure], ["mean", "low", "high"]]
        return Estimate(*rows.to_numpy(float)[0].tolist()) if len(rows) else _MISSING

    def change(self, trial: int, measure: str, theory: str) -> Comparison | None:
        """The trial against the control: a row of the comparisons of its study on fresh seeds."""
        study, cell, _ = self._cell(trial, theory)
        rows = self.findings[study].rows(EFFECT, measure, self.summaries[measure])
        return next((row for row in rows if row.cell == cell), None)

    def ratio(self, trial: int, measure: str, theory: str) -> Estimate:
        """The measure as a multiple of the control's."""
        study = self._places[trial][0]
        values, control = (self.values(each, measure, theory) for each in (trial, CONTROL))
        return ratio_of_means(values, control, study.parts[theory].doubt)

    def values(self, trial: int, measure: str, theory: str) -> Floats:
        """One for each replicate, with NaN for a run that has none."""
        study, cell, _ = self._cell(trial, theory)
        values: Floats = judged_values(study, measure, self.summaries[measure])[cell]
        return values

    def estimate(self, trial: int, goal: Goal, theory: str) -> Estimate:
        """The goal's measure, as a multiple of the control's if the goal is relative."""
        if goal.relative:
            return self.ratio(trial, goal.measure, theory)
        return self.level(trial, goal.measure, theory)

    def worst(self, trial: int, goal: Goal) -> tuple[str, Estimate]:
        """The theory under which the goal fares worst, and its estimate there."""
        found = {theory: self.estimate(trial, goal, theory) for theory in self.theories}
        theory = max(found, key=lambda name: np.nan_to_num(goal.sign * found[name].mean, nan=math.inf))
        return theory, found[theory]

    def verdict(self, trial: int, goal: Goal, theory: str) -> str:
        """One of VERDICTS. A run with no value counts against the policy, as it does during the search."""
        mean, *ends = (goal.sign * (x - (goal.bound or 0.0)) for x in self.estimate(trial, goal, theory))
        if math.isnan(mean) or np.isnan(self.values(trial, goal.measure, theory)).any():
            return UNKNOWN
        if mean <= 0:
            return KEPT if max(ends) <= 0 else KEPT_NARROWLY
        return BROKEN if min(ends) > 0 else BROKEN_NARROWLY

    def worst_verdict(self, trial: int, goals: list[Goal]) -> str:
        found = (self.verdict(trial, goal, theory) for goal in goals for theory in self.theories)
        return max(found, key=VERDICTS.index, default=KEPT)

    def keeps_constraints(self, trial: int) -> bool:
        return self.worst_verdict(trial, self.trials.constraints) in (KEPT, KEPT_NARROWLY)

    def estimates(self) -> pd.DataFrame:
        """A row for each trial that was run again, each theory and each measure."""
        return pd.DataFrame(
            {"trial": trial, "winner": self.feasible and trial in self.winners}
            | ({"theory": theory} if theory else {})
            | self.trials.key_columns(trial)
            | self._figures(trial, measure, theory)
            for trial in self.fresh_trials
            for theory in self.theories
            for measure in self.summaries
        )

    def _figures(self, trial: int, measure: str, theory: str) -> dict[str, Any]:
        change, ratio = self.change(trial, measure, theory), self.ratio(trial, measure, theory)
        verdicts = [self.verdict(trial, x, theory) for x in self.trials.constraints if x.measure == measure]
        return {
            "measure": measure,
            "summary": self.summaries[measure],
            **self.level(trial, measure, theory)._asdict(),
            "control": self.level(CONTROL, measure, theory).mean,
            "effect": change.effect if change else math.nan,
            "effect_low": change.low if change else math.nan,
            "effect_high": change.high if change else math.nan,
            "pairs": change.pairs if change else 0,
            "constraint": max(verdicts, key=VERDICTS.index, default=None),
            "clear": bool(change and change.clear),
            "ratio": ratio.mean,
            "ratio_low": ratio.low,
            "ratio_high": ratio.high,
        }

    def _cell(self, trial: int, theory: str) -> tuple[ResultFolder, int, int]:
        """A trial's study, its cell there, and its control's."""
        study, arm = self._places[trial]
        control = self.theories.index(theory) * len(study.cells.arms)
        return study, control + arm, control
