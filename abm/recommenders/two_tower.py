"""The two-tower recommender of Lin et al., trained on likes and dislikes."""

import math

import numpy as np
import torch
from torch.nn import functional

from abm.arrays import Floats, State
from abm.errors import InputError
from abm.recommenders.base import Feedback, Recommender
from abm.recommenders.logistic import logistic_slopes
from abm.recommenders.settings import RecommenderSettings
from abm.recommenders.tally import Tally, tally
from abm.recommenders.weights import Descent, Singles, Tensors, no_weights, row_count, with_rows

WIDTH = 16
EPOCHS = 150
RETRAIN_EPOCHS = 20
LEARNING_RATE = 0.05
LAYER_RATE = 0.02
SHIFT = 0.2
SCALE_PENALTY = 2.0
DECAY = 0.5
INITIAL_SPREAD = 0.1
INITIAL_SCALE = 3.0
NEGATIVES = 1.0
LIKES_PER_DISLIKE = 4
PAIRS_PER_STEP = 250_000
LAYERS = [
    f"{side}.{name}"
    for side in ("user", "creator")
    for name in ("hidden", "hidden_shift", "out", "out_shift")
]


class TwoTower(Recommender):
    """Each tower is an id embedding, then linear, ReLU, linear, scaled to unit length."""

    def __init__(self, settings: RecommenderSettings) -> None:
        super().__init__(settings)
        self.weights = no_weights()

    def fit(self, feedback: Feedback, seed: int) -> None:
        settings, rng = self.settings, np.random.default_rng(seed)
        width = settings.width or WIDTH
        warm = row_count(self.weights, "user.out_shift") == width
        weights = self._grown(self.weights if warm else _fresh_layers(width, rng), feedback, rng)
        epochs = (settings.retrain_epochs or RETRAIN_EPOCHS) if warm else (settings.epochs or EPOCHS)
        descent, rate = Descent(weights), settings.learning_rate or LEARNING_RATE
        if len(feedback.users):
            self._train(descent, tally(feedback), epochs, rate, rng)
        if not all(side.isfinite().all() for side in self._sides(descent.values)):
            raise InputError(
                "The two-tower model's weights are no longer finite. "
                f"Lower recommender.learning_rate, which is {rate:g}."
            )
        self.weights = descent.weights()

    def embeddings(self) -> tuple[Singles, Singles]:
        values = {name: torch.tensor(array) for name, array in self.weights["values"].items()}
        return _tower(values, "user").numpy(), _tower(values, "creator").numpy()

    def _grown(self, weights: State, feedback: Feedback, rng: np.random.Generator) -> State:
        width = row_count(weights, "user.hidden")
        for name, count in (("user.ids", feedback.user_count), ("creator.ids", feedback.creator_count)):
            rows = rng.normal(0, INITIAL_SPREAD, (count - row_count(weights, name), width))
            weights = with_rows(weights, name, rows)
        return weights

    def _sides(self, values: Tensors) -> tuple[torch.Tensor, torch.Tensor]:
        """Two matrices whose inner products are the log-odds of a like."""
        return values["log_scale"].exp() * _tower(values, "user"), _tower(values, "creator")

    def _negative_weights(self, pairs: Tally) -> Floats:
        """Sampled negatives stand in for missing dislikes, and fade out as a user's real ones come in."""
        likes, dislikes = (
            np.bincount(pairs.users, counts, len(pairs.starts) - 1)
            for counts in (pairs.likes, pairs.dislikes)
        )
        return NEGATIVES * np.maximum(1 - LIKES_PER_DISLIKE * dislikes / np.maximum(likes, 1), 0)

    def _train(
        self, descent: Descent, pairs: Tally, epochs: int, rate: float, rng: np.random.Generator
    ) -> None:
        values = [value.requires_grad_() for value in descent.values.values()]
        negative_weights = self._negative_weights(pairs)
        parts = math.ceil(len(pairs.users) / PAIRS_PER_STEP)
        share = parts / (pairs.likes.sum() + pairs.dislikes.sum())
        ids = np.count_nonzero(np.diff(pairs.starts)) + np.count_nonzero(np.bincount(pairs.creators))
        penalty = float(SCALE_PENALTY * ids * share / parts)
        for step in range(epochs):
            sides = self._sides(descent.values)
            users, creators = (side.detach().numpy() for side in sides)
            slopes = logistic_slopes(users, creators, pairs, negative_weights, step % parts, parts, rng)
            found = torch.autograd.grad(sides, values, [torch.from_numpy(s) * share for s in slopes])
            gradients = dict(zip(descent.values, found, strict=True))
            gradients["log_scale"] += penalty * descent.values["log_scale"].detach().exp()
            layers = {name: gradients.pop(name) for name in LAYERS}
            descent.step(gradients, rate, DECAY)
            descent.step(layers, rate * LAYER_RATE, DECAY)


def _fresh_layers(width: int, rng: np.random.Generator) -> State:
    hidden = max(width, WIDTH)
    weights = with_rows(no_weights(), "log_scale", np.log([INITIAL_SCALE]))
    for side in ("user", "creator"):
        first, second = (np.linalg.qr(rng.normal(size=(hidden, hidden))).Q for _ in range(2))
        second = np.ascontiguousarray(second[:width])
        # Every ReLU starts open, so a tower starts as a rotation and does not fold all ids into one cone.
        shift = np.full(hidden, SHIFT)
        layers = {"hidden": first, "hidden_shift": shift, "out": second, "out_shift": -second @ shift}
        for name, rows in layers.items():
            weights = with_rows(weights, f"{side}.{name}", rows)
    return weights


def _tower(values: Tensors, side: str) -> torch.Tensor:
    hidden = functional.linear(
        values[f"{side}.ids"], values[f"{side}.hidden"], values[f"{side}.hidden_shift"]
    )
    out = functional.linear(hidden.relu(), values[f"{side}.out"], values[f"{side}.out_shift"])
    return out * (out.square().sum(1, keepdim=True) + 1e-20).rsqrt()
