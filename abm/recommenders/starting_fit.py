"""Fits the agents' starting tastes and styles to an interaction file, with a two-tower model."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit, logit

from abm.arrays import Floats, State
from abm.data.interactions import Interactions
from abm.data.likes import check_enough_likes
from abm.recommenders.holdout import hold_out
from abm.recommenders.ranking_measures import ndcg, recall, top_items
from abm.recommenders.recommender import Feedback
from abm.recommenders.recommender_kinds import training
from abm.recommenders.stock.popularity import Popularity
from abm.recommenders.stock.two_tower import TwoTower
from abm.recommenders.stock.weights import append_rows
from abm.settings.agent_keys import USUAL_SHARPNESS
from abm.settings.recommender_keys import RecommenderSettings
from abm.state.space import unit

EPOCHS = 300
FINAL_EPOCHS = 100
HELD_OUT = 0.2
K = 20
NEGATIVES = 8.0
BIAS_GAIN = 10.0
WHITENING_STEPS = 20
PRIOR_LIKES = 3
PRIOR_SPREAD = 4


@dataclass(frozen=True)
class StartingVectors:
    """Unit vectors in the order of the file's `user_ids` and `item_ids`, and their held-out accuracy."""

    tastes: Floats
    styles: Floats
    accuracy: dict[str, float]
    sharpness: float
    """How much a held-out like's log-odds rise with the affinity."""


class _BiasedTowers(TwoTower):
    """Adds a bias for each user and each creator to the log-odds."""

    _PARAMETERS: ClassVar = TwoTower._PARAMETERS | {"user.bias": "user_bias", "creator.bias": "creator_bias"}
    user_bias: torch.Tensor
    creator_bias: torch.Tensor

    def directions(self, whiten: bool) -> tuple[Floats, Floats]:
        """Unit tastes and styles, each side centred: its mean would only act as another bias."""
        tastes, styles = (_centred(side.astype(np.float64)) for side in self.embeddings())
        return (_whitened(tastes), _whitened(styles)) if whiten else (tastes, styles)

    def _with_new_ids(self, weights: State, feedback: Feedback, rng: np.random.Generator) -> State:
        weights = super()._with_new_ids(weights, feedback, rng)
        if "user.bias" not in weights["values"]:
            weights = append_rows(weights, "user.bias", np.zeros((feedback.user_count, 1)))
            weights = append_rows(weights, "creator.bias", np.zeros((feedback.creator_count, 1)))
        return weights

    def logit_factors(self) -> tuple[torch.Tensor, torch.Tensor]:
        users, creators = super().logit_factors()
        user_bias, creator_bias = BIAS_GAIN * self.user_bias, BIAS_GAIN * self.creator_bias
        return (
            torch.cat([users, user_bias, torch.ones_like(user_bias)], dim=1),
            torch.cat([creators, torch.ones_like(creator_bias), creator_bias], dim=1),
        )


def fit_start(
    interactions: Interactions, dimensions: int, seed: int, whiten: bool = False
) -> StartingVectors:
    """Fit on most of each user's rows, measure on the rest, and then finish the fit on all of them."""
    check_enough_likes(interactions)
    train, test = hold_out(interactions, HELD_OUT, seed)
    settings = RecommenderSettings(
        width=dimensions, epochs=EPOCHS, retrain_epochs=FINAL_EPOCHS, negatives=NEGATIVES
    )
    accuracy = {}
    sharpness = float(USUAL_SHARPNESS)
    with training(seed):
        towers, popularity = _BiasedTowers(settings), Popularity(settings)
        towers.fit(Feedback.of(train), seed)
        if test.liked.any():
            popularity.fit(Feedback.of(train), seed)
            users, creators = (side.numpy(force=True) for side in towers.logit_factors())
            top = top_items(users, creators, train, K)
            accuracy = {
                "recall@20": recall(top, test, K),
                "ndcg@20": ndcg(top, test, K),
                "taste_recall@20": recall(top_items(*towers.directions(whiten), train, K), test, K),
                "popularity_recall@20": recall(top_items(*popularity.embeddings(), train, K), test, K),
            }
        if test.liked.any() and not test.liked.all():
            sharpness = held_out_sharpness(train, test, *towers.directions(whiten))
        towers.fit(Feedback.of(interactions), seed + 1)
        return StartingVectors(*towers.directions(whiten), accuracy, sharpness)


def held_out_sharpness(train: Interactions, test: Interactions, tastes: Floats, styles: Floats) -> float:
    """The affinity's weight in a logistic regression of the `test` likes, beside the creator's like rate.

    A weak prior keeps it near the usual value where there are few rows.
    """
    rows = np.bincount(train.items, minlength=len(styles))
    likes = np.bincount(train.items, train.liked, len(styles))
    mean = (likes.sum() + 1) / (rows.sum() + 2)
    prior_rows = PRIOR_LIKES / min(mean, 1 - mean)
    popularity = logit((likes + prior_rows * mean) / (rows + prior_rows)) - logit(mean)
    affinities = np.einsum("ij,ij->i", tastes[test.users], styles[test.items])
    features = np.array([affinities, popularity[test.items], np.ones(len(affinities))])
    centre = np.array([USUAL_SHARPNESS, 1, logit(mean)])

    def loss(weights: Floats) -> tuple[float, Floats]:
        log_odds = np.einsum("k,ki->i", weights, features)
        pull = (weights - centre) / PRIOR_SPREAD**2
        value = (np.logaddexp(0, log_odds) - test.liked * log_odds).sum() + pull @ (weights - centre) / 2
        return float(value), np.einsum("ki,i->k", features, expit(log_odds) - test.liked) + pull

    found = minimize(loss, centre, jac=True, bounds=[(0, None), (None, None), (None, None)])
    return round(float(found.x[0]), 2)


def _centred(rows: Floats) -> Floats:
    """Subtract the mean row and scale to unit length. A row that equals the mean keeps its own direction."""
    apart = rows - rows.mean(0)
    return unit(np.where(np.linalg.norm(apart, axis=1, keepdims=True) > 1e-6, apart, rows))


def _whitened(rows: Floats) -> Floats:
    """Unit rows with the same second moment in every direction, turned as little as possible (ZCA).

    Scaling to unit length undoes a part of each stretch, so the two are repeated. A direction in which the
    rows do not vary stays empty.
    """
    for _ in range(WHITENING_STEPS):
        variances, axes = np.linalg.eigh(np.einsum("ij,ik->jk", rows, rows) / len(rows))
        gains = np.where(variances > 1e-12, np.maximum(variances, 1e-12) ** -0.5, 0)
        rows = unit(np.einsum("ij,jk->ik", rows, np.einsum("ik,k,jk->ij", axes, gains, axes)))
    return rows
