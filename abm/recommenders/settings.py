"""The `recommender` keys of a scenario."""

from typing import Literal

from pydantic import Field

from abm.recommenders.base import Recommender
from abm.settings.base import Settings


class RecommenderSettings(Settings):
    """What gives the platform its scores."""

    kind: Literal["oracle", "two_tower"] | type[Recommender] = "oracle"
    """`oracle` knows the true affinities; the others learn from feedback. From Python, any subclass
    of `abm.Recommender`."""
    retrain_every: float | None = Field(10, gt=0)
    """Time between retrainings. `"off"` keeps the first fit."""
    window: float = Field(100, gt=0)
    """How long feedback stays in the log."""
    warm_up: int = Field(100, ge=1, le=10_000)
    """Uniform impressions per user that fill the first log when there is no data. They move nobody."""
