"""Proposals close to the best trial, chosen by a smooth model of its neighbours' results.

Optuna's estimator finds good regions, but is slow to settle on an optimum that lies on a constraint or at an
end of a range, as most do. This follows the idea of Regis and Shoemaker's stochastic radial basis method.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from abm.analysis.search_goals import Trials
from abm.arrays import Floats
from abm.scenarios.ranges import Range

_NEIGHBOURS = 60
_DRAWS = 500
_OFFERS = 20
_STEPS = (0.01, 0.3)
"""The shortest and the longest typical step from the best trial, as shares of a range."""


def near_the_best(
    ranges: Mapping[str, Range], trials: Trials, generator: np.random.Generator
) -> Iterator[list[Any]]:
    """Values for the keys, the most promising first. Choices stay as they are in the best trial.

    There are none with several objectives, or until the best trial has enough neighbours to fit a model to.
    """
    numeric = [key for key, each in ranges.items() if not each.choices]
    if len(trials.objectives) > 1 or not numeric or not trials.measured.any():
        return
    best = trials.entries[trials.best - 1]["settings"]
    points = [x["settings"] for x in trials.entries]
    alike = np.array([all(x[key] == best[key] for key in ranges if key not in numeric) for x in points])
    shares = np.array([[ranges[key].share_of(each[key]) for key in numeric] for each in points])
    centre = shares[trials.best - 1]
    rows = np.flatnonzero(alike & trials.measured)
    if len(rows) < 2 * len(numeric) + 2:
        return
    nearest = np.argsort(np.linalg.norm(shares[rows] - centre, axis=1), kind="stable")
    rows = rows[nearest[: max(_NEIGHBOURS, 4 * len(numeric))]]
    step = np.exp(generator.uniform(*np.log(_STEPS)))
    drawn = (centre + step * generator.normal(size=(_DRAWS, len(numeric)))).clip(0, 1)
    for column in (n for n, key in enumerate(numeric) if ranges[key].whole):
        whole = ranges[numeric[column]]
        drawn[:, column] = [whole.share_of(whole.at(share)) for share in drawn[:, column]]
    results = np.column_stack([trials.losses(trials.objectives), *map(trials.excess, trials.constraints)])
    predicted = _interpolated(shares[rows] - centre, results[rows], drawn - centre)
    for row in np.lexsort([predicted[:, 0], predicted[:, 1:].clip(min=0).sum(1)])[:_OFFERS]:
        moved = {key: ranges[key].at(float(share)) for key, share in zip(numeric, drawn[row], strict=True)}
        yield [(best | moved)[key] for key in ranges]


def _interpolated(known: Floats, results: Floats, wanted: Floats) -> Floats:
    """Cubic radial basis functions plus a plane. Least squares copes with trials that lie on one line."""

    def basis(points: Floats) -> Floats:
        distances = np.linalg.norm(points[:, None] - known, axis=2)
        return np.column_stack([distances**3, np.ones(len(points)), points])

    system = basis(known)
    plane = known.shape[1] + 1
    system = np.vstack([system, np.pad(system[:, -plane:].T, ((0, 0), (0, plane)))])
    with threadpool_limits(1):  # so that the sums do not depend on the number of cores
        weights = np.linalg.lstsq(system, np.pad(results, ((0, plane), (0, 0))), rcond=1e-10)[0]
        return np.asarray(basis(wanted) @ weights)
