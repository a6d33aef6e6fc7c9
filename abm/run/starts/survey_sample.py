"""A survey is a sample. With `users.count`, each replicate draws its users from it anew."""

from collections import Counter

import numpy as np

from abm.arrays import Floats, State
from abm.run.inputs import Inputs, Start
from abm.settings.core import CoreScenario, draws_a_sample
from abm.settings.scope import Side
from abm.state.rows import Sample
from abm.state.streams import RandomStreams


def starts_of(scenario: CoreScenario, inputs: Inputs, replicate: int) -> dict[Side, Start]:
    """The sides that start from a file or a table, in one replicate."""
    starts = inputs.starts()
    if not draws_a_sample(scenario):
        return starts
    survey = starts["users"]
    ends = np.cumsum(_weights(survey))
    draws = RandomStreams(scenario.seed, replicate).uniform("survey", np.arange(scenario.users.count or 0))
    rows = ends.searchsorted(draws * ends[-1], side="right")
    ids = _distinct([survey.ids[row] for row in rows.tolist()], set(survey.ids))
    return starts | {"users": Start(ids, survey.vectors[rows], drawn_from=Sample(survey.ids, rows))}


def sampling_error(scenario: CoreScenario, inputs: Inputs, replicate: int) -> State:
    """How one replicate's users differ from the survey's, as `errors` by name.

    The variance that these cause, times `weight`, is what the survey's own size leaves in doubt. That size is
    Kish's: (Σw)² / Σw².
    """
    survey = inputs.starts()["users"]
    drawn = starts_of(scenario, inputs, replicate)["users"].vectors
    weights = _weights(survey)
    low, high = scenario.data.position_range
    errors = {}
    for axis, everybody, sample in zip(scenario.axes, survey.vectors.T, drawn.T, strict=True):
        mean = np.average(everybody, weights=weights)
        variance = np.average((everybody - mean) ** 2, weights=weights)
        errors[f"mean of {axis} among {len(drawn)}"] = float(sample.mean() - mean) / (high - low)
        errors[f"variance of {axis} among {len(drawn)}"] = float(sample.var() - variance) / (high - low) ** 2
    return {"errors": errors, "weight": float(len(drawn) * (weights**2).sum() / weights.sum() ** 2)}


def _weights(survey: Start) -> Floats:
    return np.ones(len(survey.ids)) if survey.weights is None else survey.weights / survey.weights.max()


def _distinct(ids: list[str], taken: set[str]) -> list[str]:
    """Somebody who is drawn again is "ID (2)", "ID (3)" and so on."""
    times = Counter[str]()
    distinct = []
    for id in ids:
        times[id] += 1
        while times[id] > 1 and f"{id} ({times[id]})" in taken:
            times[id] += 1
        distinct.append(f"{id} ({times[id]})" if times[id] > 1 else id)
    return distinct
