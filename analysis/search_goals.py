"""Judging a search's trials: which keep the constraints, which is best, and which are on the Pareto front."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from abm.analysis.folder import ResultFolder
from abm.arrays import Bools, Floats, State
from abm.settings.wording import describe

MOST_CONFIRMED = 8
"""How many points of a trade-off curve are run again on fresh seeds."""


class Goal(NamedTuple):
    """An objective or, with a `bound`, one side of a constraint."""

    measure: str
    better: str
    """ "lower" or "higher"."""
    bound: float | None = None
    relative: bool = False
    """Whether the bound is a multiple of the control's value."""

    @property
    def sign(self) -> int:
        """The factor that makes lower values the better ones."""
        return 1 if self.better == "lower" else -1


def goals_in(record: State, part: str) -> list[Goal]:
    return [Goal(x["measure"], x["better"], x["bound"], x["relative"]) for x in record[part]]


def judged_values(data: ResultFolder, measure: str, summary: str) -> Floats:
    """(cells, replicates), with NaN for a run that has no value."""
    if measure not in data.names:
        return np.full((len(data.cells), data.manifest["replicates"]), np.nan)
    return data.by_replicate(measure, summary)


def non_dominated(losses: Floats) -> Bools:
    """Which rows of (rows, goals) no other row beats. Of equal rows, only the first counts."""
    kept = np.zeros(len(losses), bool)
    for row in np.lexsort(losses.T[::-1]):  # a row can be beaten only by one that comes before it
        kept[row] = not (losses[kept] <= losses[row]).all(1).any()
    return kept


class Trials:
    """The first `count` trials of a stored search, with their means on the search's own seeds.

    Arrays have a row for each trial. Trials are numbered from 1, so trial n is in row n − 1.
    """

    def __init__(self, record: State, count: int) -> None:
        self.entries: list[State] = record["trials"][:count]
        self.objectives, self.constraints = goals_in(record, "objectives"), goals_in(record, "constraints")
        self.traded = goals_in(record, "traded")
        """What the trade-off curve weighs the first objective against."""
        self._record, shape = record, (len(self.entries), max(1, len(record["theories"])))
        self.values = {
            name: np.array([each["means"][name] for each in self.entries], float).reshape(shape)
            for name in record["summaries"]
        }
        """For each measure, (trials, theories)."""

    def __len__(self) -> int:
        return len(self.entries)

    def worst(self, goal: Goal) -> Floats:
        """The goal's measure under its worst theory, as a multiple of the control's if it is relative."""
        values = self.values[goal.measure] / (self._control(goal) if goal.relative else 1)
        worst: Floats = goal.sign * (goal.sign * values).max(1)
        return worst

    def losses(self, goals: list[Goal]) -> Floats:
        """(trials, goals), where lower is better."""
        return np.column_stack([goal.sign * self.worst(goal) for goal in goals])

    @cached_property
    def measured(self) -> Bools:
        """Whether every run finished, with a value of every objective and constraint."""
        values = np.hstack([self.values[goal.measure] for goal in (*self.objectives, *self.constraints)])
        finished = np.array([each["failure"] is None for each in self.entries], bool)
        return np.asarray(np.isfinite(values).all(1) & finished)

    def violation(self, constraints: list[Goal] | None = None) -> Floats:
        """The sum of the shares by which the bounds are missed."""
        goals = self.constraints if constraints is None else constraints
        return np.where(self.measured, sum(self.excess(goal).clip(min=0) for goal in goals), np.inf)

    def excess(self, goal: Goal) -> Floats:
        """How far a bound is missed under the worst theory, as a share of it. It is negative within it."""
        limit = (self._control(goal) if goal.relative else np.ones(1)) * (goal.bound or 0.0)
        shares = goal.sign * (self.values[goal.measure] - limit) / np.where(limit, abs(limit), 1)
        return np.asarray(shares.max(1))

    @cached_property
    def feasible(self) -> Bools:
        return np.asarray(self.violation() == 0)

    @cached_property
    def best(self) -> int:
        """The feasible trial with the best first objective, or else the one that is closest to feasible.

        A tie goes to the other objectives, then to the mean over the theories, and then to the earlier trial.
        """
        first = self.objectives[0]
        mean = first.sign * self.values[first.measure].mean(1)
        return int(np.lexsort([mean, *self.losses(self.objectives).T[::-1], self.violation()])[0]) + 1

    @cached_property
    def front(self) -> list[int]:
        """The trials on the trade-off curve, from the best in the first objective to the worst.

        With several objectives these are the feasible trials on the Pareto front. With one, the curve shows
        what the first constraint costs, so its trials need to keep only the other constraints.
        """
        relaxed = self.traded[0].measure if len(self.objectives) == 1 else None
        kept = self.violation([each for each in self.constraints if each.measure != relaxed]) == 0
        losses = self.losses([self.objectives[0], *self.traded])
        rows = np.flatnonzero(kept & np.isfinite(losses).all(1))
        rows = rows[non_dominated(losses[rows])]
        return [int(row) + 1 for row in rows[np.argsort(losses[rows, 0], kind="stable")]]

    def spread_over_front(self) -> list[int]:
        """The trials of `front` to run again.

        They start with the best trial and the best in each goal. Each further one is farthest from those.
        """
        front = self.front
        if len(front) <= MOST_CONFIRMED:
            return front
        losses = self.losses([self.objectives[0], *self.traded])[np.array(front) - 1]
        points = losses / np.ptp(losses, axis=0).clip(min=1e-12)
        chosen = {*points.argmin(0).tolist(), *(n for n, trial in enumerate(front) if trial == self.best)}
        while len(chosen) < MOST_CONFIRMED:
            gaps = np.linalg.norm(points[:, None] - points[sorted(chosen)], axis=2).min(1)
            gaps[sorted(chosen)] = -1
            chosen.add(int(gaps.argmax()))
        return [front[place] for place in sorted(chosen)]

    def table(self) -> pd.DataFrame:
        """A row for each trial and theory."""
        theories, front = self._record["theories"], set(self.front)
        rows = [
            {"trial": row + 1}
            | ({"theory": theory} if theory else {})
            | self.key_columns(row + 1)
            | {name: values[row, column] for name, values in self.values.items()}
            | {
                "feasible": bool(self.feasible[row]),
                "on_curve": row + 1 in front,
                "failure": entry["failure"],
            }
            for row, entry in enumerate(self.entries)
            for column, theory in enumerate(theories or [None])
        ]
        return pd.DataFrame(rows)

    def key_columns(self, trial: int) -> State:
        """A trial's settings for a table. Choices that mix text and numbers are all text, as in a sweep."""
        mixed = {x["key"] for x in self._record["ranges"] if any(isinstance(v, str) for v in x["choices"])}
        return {k: describe(v) if k in mixed else v for k, v in self.entries[trial - 1]["settings"].items()}

    def _control(self, goal: Goal) -> Floats:
        return np.array(self._record["control"][goal.measure], float)
