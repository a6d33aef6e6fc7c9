"""Training on a file, which knows less of each entry than a simulated platform's log does."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from abm.errors import InputError
from abm.recommenders.recommender import Feedback, Recommender


def fit_to_file(recommender: Recommender, feedback: Feedback, seed: int, note: Callable[[str], None]) -> None:
    """An item's age counts from its first row, and every propensity is unknown."""
    name = type(recommender).__name__
    if feedback.times is not None:
        latest = feedback.times.max()
        first = np.full(feedback.creator_count, latest, float)
        np.minimum.at(first, feedback.creators, feedback.times)
        feedback = replace(feedback, creator_ages=latest - first)
    if recommender.uses_propensities:
        feedback = replace(feedback, propensities=np.full(len(feedback.users), np.nan))
        note(
            f"{name} uses propensities, and a file has none. They are all NaN, so it cannot correct for them."
        )
    try:
        recommender.fit(feedback, seed)
    except (AttributeError, TypeError) as error:
        if "NoneType" not in str(error):
            raise
        fields = ("times", "creator_ages", "positions", "propensities", "posts")
        missing = ", ".join(field for field in fields if getattr(feedback, field) is None)
        raise InputError(
            f"{name}.fit met a None ({error}). For this file, these members of the feedback are None: "
            f"{missing}. If it reads one, let it do without, or judge it in a simulation."
        ) from error
