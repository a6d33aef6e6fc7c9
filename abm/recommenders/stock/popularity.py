"""The baseline that shows everyone the same ranking."""

from typing import ClassVar

import numpy as np

from abm.arrays import Floats
from abm.recommenders.recommender import Feedback, StockRecommender
from abm.settings.recommender_keys import RecommenderSettings


class Popularity(StockRecommender):
    """Scores a creator by the number of likes that it has in the log."""

    _STORED_KEYS: ClassVar = {"user_count": "user_count", "like_counts": "likes"}
    meaningful_zero = False

    def __init__(self, settings: RecommenderSettings) -> None:
        super().__init__(settings)
        self.user_count = 0
        self.like_counts = np.zeros(0)

    def fit(self, feedback: Feedback, seed: int) -> None:
        weights = None if feedback.weights is None else feedback.weights[feedback.liked]
        likes = np.bincount(feedback.creators[feedback.liked], weights, feedback.creator_count)
        self.user_count = int(feedback.user_count)
        self.like_counts = likes.astype(np.float64)

    def embeddings(self) -> tuple[Floats, Floats]:
        return np.ones((self.user_count, 1)), self.like_counts[:, None]
