"""The two-tower recommender of Lin et al., trained on likes and dislikes."""

import math
from typing import ClassVar

import numpy as np
import torch
from torch.nn.functional import linear

from abm.arrays import Floats, Singles, State
from abm.errors import InputError
from abm.recommenders.base import Feedback, StockRecommender
from abm.recommenders.logistic import logistic_gradients
from abm.recommenders.pair_counts import PairCounts, count_pairs
from abm.recommenders.weights import (
    Optimizer,
    Tensors,
    append_rows,
    empty_weights,
    grow_embeddings,
    row_count,
)
from abm.settings.recommender import RecommenderSettings

WIDTH = 16
EPOCHS = 150
RETRAIN_EPOCHS = 20
LEARNING_RATE = 0.05
PAIRS_PER_STEP = 250_000
INITIAL_SPREAD = 0.1
INITIAL_SCALE = 3.0
# Only an embedding's direction counts, so without decay it would grow until Adam could no longer turn it.
DECAY = 0.5
# The layers get gradient from every id. At the full learning rate they lose dimensions on a sparse log.
LAYER_RATE = 0.02
LAYERS = [f"{side}.{name}" for side in ("user", "creator") for name in ("in", "in_shift", "out", "out_shift")]
LIKES_PER_DISLIKE = 4
PENALTY_PER_ROW = 0.05
PENALTY_PER_ID = 2.0


class TwoTower(StockRecommender):
    """Each tower is an id embedding, then linear, ReLU, linear, scaled to unit length."""

    _STORED_KEYS: ClassVar = {"weights": "weights"}

    def __init__(self, settings: RecommenderSettings) -> None:
        super().__init__(settings)
        self.weights = empty_weights()

    def fit(self, feedback: Feedback, seed: int) -> None:
        settings, rng = self.settings, np.random.default_rng(seed)
        width, rate = settings.width or WIDTH, settings.learning_rate or LEARNING_RATE
        warm = row_count(self.weights, "user.out") == width
        epochs = (settings.retrain_epochs or RETRAIN_EPOCHS) if warm else (settings.epochs or EPOCHS)
        optimizer = Optimizer(
            self._with_new_ids(self.weights if warm else _initial_layers(width, rng), feedback, rng)
        )
        if len(feedback.users):
            self._train(optimizer, count_pairs(feedback), epochs, rate, rng)
        if not all(side.isfinite().all() and side.any() for side in self._logit_factors(optimizer.values)):
            raise InputError(
                f"The two-tower model diverged in training. Lower recommender.learning_rate from {rate:g}."
            )
        self.weights = optimizer.weights()

    def embeddings(self) -> tuple[Singles, Singles]:
        values = self._values()
        return _tower(values, "user").numpy(), _tower(values, "creator").numpy()

    def _values(self) -> Tensors:
        return {name: torch.tensor(array) for name, array in self.weights["values"].items()}

    def _with_new_ids(self, weights: State, feedback: Feedback, rng: np.random.Generator) -> State:
        width = row_count(weights, "user.in")
        for name, count in (("user.ids", feedback.user_count), ("creator.ids", feedback.creator_count)):
            weights = grow_embeddings(weights, name, (count, width), INITIAL_SPREAD, rng)
        return weights

    def _logit_factors(self, values: Tensors) -> tuple[torch.Tensor, torch.Tensor]:
        """(users, width) and (creators, width) matrices whose inner products are the log-odds of a like."""
        return values["log_scale"].exp() * _tower(values, "user"), _tower(values, "creator")

    def _train(
        self, optimizer: Optimizer, pairs: PairCounts, epochs: int, rate: float, rng: np.random.Generator
    ) -> None:
        values = [value.requires_grad_() for value in optimizer.values.values()]
        negatives = _negatives_per_like(pairs, self.settings.negatives)
        parts = math.ceil(len(pairs.users) / PAIRS_PER_STEP)
        rows = float(pairs.likes.sum() + pairs.dislikes.sum())
        penalty = _scale_penalty(pairs) / rows
        for step in range(epochs):
            sides = self._logit_factors(optimizer.values)
            users, creators = (side.detach().numpy() for side in sides)
            output_gradients = logistic_gradients(users, creators, pairs, negatives, step % parts, parts, rng)
            # A scalar with the loss's gradient: passing `grad_outputs` instead would import SymPy.
            by_side = [
                (side * torch.from_numpy(s)).sum() for side, s in zip(sides, output_gradients, strict=True)
            ]
            found = torch.autograd.grad((by_side[0] + by_side[1]) * (parts / rows), values)
            gradients = dict(zip(optimizer.values, found, strict=True))
            gradients["log_scale"] += penalty * optimizer.values["log_scale"].detach().exp()
            layers = {name: gradients.pop(name) for name in LAYERS}
            optimizer.step(gradients, rate, DECAY)
            optimizer.step(layers, rate * LAYER_RATE, DECAY)


def _negatives_per_like(pairs: PairCounts, chosen: float | None) -> Floats:
    """(users,): the weight of the negative sample drawn for each like.

    Negative samples stand in for missing dislikes, so by default they fade out as real dislikes come in.
    """
    count = len(pairs.starts) - 1
    if chosen is not None:
        return np.full(count, float(chosen))
    likes, dislikes = (
        np.bincount(pairs.users, pairs.likes, count),
        np.bincount(pairs.users, pairs.dislikes, count),
    )
    return np.maximum(1 - LIKES_PER_DISLIKE * dislikes / np.maximum(likes, 1), 0)


def _scale_penalty(pairs: PairCounts) -> float:
    """The weight of an L2 penalty on the scaled outputs, which stops the scale growing to fit noise.

    An id with few rows adds less, or a long tail of such ids would flatten everyone's scores.
    """
    rows = pairs.likes + pairs.dislikes
    counts = np.concatenate([np.bincount(pairs.users, rows), np.bincount(pairs.creators, rows)])
    return float(np.minimum(PENALTY_PER_ROW * counts, PENALTY_PER_ID).sum())


def _initial_layers(width: int, rng: np.random.Generator) -> State:
    hidden = max(width, WIDTH)
    weights = append_rows(empty_weights(), "log_scale", np.log([INITIAL_SCALE]))
    for side in ("user", "creator"):
        first, second = (np.linalg.qr(rng.normal(size=(hidden, hidden))).Q for _ in range(2))
        # With its ReLUs open a tower starts close to a rotation, and does not put all ids in one cone.
        shift, out = np.full(hidden, 2 * INITIAL_SPREAD), second[:width]
        for name, rows in {"in": first, "in_shift": shift, "out": out, "out_shift": -out @ shift}.items():
            weights = append_rows(weights, f"{side}.{name}", rows)
    return weights


def _tower(values: Tensors, side: str) -> torch.Tensor:
    hidden = linear(values[f"{side}.ids"], values[f"{side}.in"], values[f"{side}.in_shift"]).relu()
    out = linear(hidden, values[f"{side}.out"], values[f"{side}.out_shift"])
    return out * (out.square().sum(dim=1, keepdim=True) + 1e-30).rsqrt()
