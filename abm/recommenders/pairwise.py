"""BPR, APR and PamaCF, over matrix factorization or LightGCN."""

from typing import ClassVar

import numpy as np

from abm.arrays import Singles
from abm.recommenders.base import Feedback, StockRecommender
from abm.recommenders.training import PairwiseTrainer
from abm.recommenders.triples import LikedPairs
from abm.recommenders.weights import empty_weights, grow_embeddings
from abm.settings.recommender import RecommenderSettings

WIDTH = 64
EPOCHS = 30
RETRAIN_EPOCHS = 4


class BPR(StockRecommender):
    """Ranks a creator whom the user liked above one whom they did not (Rendle et al., 2009)."""

    _STORED_KEYS: ClassVar = {"weights": "weights", "epochs_done": "epochs_done", "propagated": "smoothed"}
    meaningful_zero = False
    adversarial: ClassVar[bool] = False
    personalized: ClassVar[bool] = False

    def __init__(self, settings: RecommenderSettings) -> None:
        super().__init__(settings)
        self.weights = empty_weights()
        self.epochs_done = 0
        self.propagated: list[Singles] = []
        """With LightGCN, the user and creator embeddings after propagation. Otherwise empty."""

    def fit(self, feedback: Feedback, seed: int) -> None:
        settings, rng = self.settings, np.random.default_rng(seed)
        width = settings.width or WIDTH
        warm = bool(self.weights["values"]) and self.weights["values"]["users"].shape[1] == width
        weights, done = (self.weights, self.epochs_done) if warm else (empty_weights(), 0)
        epochs = (settings.retrain_epochs or RETRAIN_EPOCHS) if done else (settings.epochs or EPOCHS)
        for name, count in (("users", feedback.user_count), ("creators", feedback.creator_count)):
            weights = grow_embeddings(weights, name, (count, width), settings.initial_spread, rng)
        trainer = PairwiseTrainer(settings, weights, LikedPairs(feedback), self.personalized)
        for _ in range(epochs if len(trainer.likes.trainable_users) else 0):
            perturbed = self.adversarial and settings.adversarial_weight > 0 and done >= settings.plain_epochs
            trainer.epoch(perturbed, rng)
            trainer.check(perturbed)
            done += 1
        self.weights, self.epochs_done = trainer.optimizer.weights(), done
        self.propagated = [side.numpy(force=True) for side in trainer.vectors()] if trainer.graph else []

    def embeddings(self) -> tuple[Singles, Singles]:
        users, creators = self.propagated or (self.weights["values"][name] for name in ("users", "creators"))
        return users.copy(), creators.copy()


class APR(BPR):
    """BPR that is also trained on the worst perturbation of size ρ to its embeddings (He et al., 2018)."""

    adversarial = True


class PamaCF(APR):
    """APR in which users with larger embeddings get larger perturbations (Zhang et al., 2024)."""

    personalized = True
