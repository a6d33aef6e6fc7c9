"""The `recommender` keys of a scenario."""

from typing import Literal

from pydantic import Field

from abm.recommenders.base import Recommender
from abm.settings.base import Settings


class RecommenderSettings(Settings):
    """What gives the platform its scores."""

    kind: Literal["oracle", "popularity", "two_tower"] | type[Recommender] = "oracle"
    """`oracle` knows the true affinities; the others learn from feedback. From Python, any subclass
    of `abm.Recommender`."""
    retrain_every: float | None = Field(10, gt=0)
    """Time between retrainings. `"off"` keeps the first fit."""
    window: float = Field(100, gt=0)
    """How long feedback stays in the log."""
    warm_up: int = Field(100, ge=1, le=10_000)
    """Uniform impressions per user that fill the first log when there is no data. They move nobody."""
    width: int | None = Field(None, ge=1, le=1024)
    """Length of a learned vector. Unset, 16 for `two_tower`. Changing it starts the model afresh."""
    epochs: int | None = Field(None, ge=1)
    """Length of the first fit. Unset, the kind chooses."""
    retrain_epochs: int | None = Field(None, ge=1)
    """Length of each retraining. Unset, the kind chooses."""
    learning_rate: float | None = Field(None, gt=0)
    """Adam's step size. Unset, the kind chooses."""
    negatives: float | None = Field(None, ge=0, le=1000)
    """For `two_tower`: the weight, per like, of an unseen creator drawn as a dislike. Unset, it is 1 for a
    user with no dislikes and fades to 0 at one dislike in five. Set it for ratings that users chose to give."""
