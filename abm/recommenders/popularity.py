"""The baseline that shows everyone the same ranking."""

import numpy as np

from abm.arrays import Floats
from abm.recommenders.base import Feedback, Recommender
from abm.settings.recommender import RecommenderSettings


class Popularity(Recommender):
    """Scores a creator by the number of likes that it has in the log."""

    meaningful_zero = False

    def __init__(self, settings: RecommenderSettings) -> None:
        super().__init__(settings)
        self.user_count = 0
        self.likes = np.zeros(0)

    def fit(self, feedback: Feedback, seed: int) -> None:
        likes = np.bincount(feedback.creators[feedback.liked], minlength=feedback.creator_count)
        self.user_count = int(feedback.user_count)
        self.likes = likes.astype(np.float64)

    def embeddings(self) -> tuple[Floats, Floats]:
        return np.ones((self.user_count, 1)), self.likes[:, None]
