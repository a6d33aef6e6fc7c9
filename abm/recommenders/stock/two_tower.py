"""The two-tower recommender of Lin et al., trained on likes and dislikes."""

import math
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from abm.arrays import Floats, Singles, State
from abm.errors import InputError
from abm.kernels.numeric.simd import LANES
from abm.recommenders.recommender import Feedback
from abm.recommenders.stock.logistic import Batch, logistic_gradients, pairs_of_step
from abm.recommenders.stock.module import ModuleRecommender
from abm.recommenders.stock.pair_counts import PairCounts, count_pairs
from abm.recommenders.stock.towers_cpu import CompiledTower
from abm.recommenders.stock.weights import (
    Optimizer,
    Tensors,
    append_rows,
    grow_embeddings,
    row_count,
)
from abm.settings.recommender_keys import RecommenderSettings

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
_IN_A_TOWER = {
    "ids": "ids.weight",
    "in": "hidden.weight",
    "in_shift": "hidden.bias",
    "out": "out.weight",
    "out_shift": "out.bias",
}
LIKES_PER_DISLIKE = 4
PENALTY_PER_ROW = 0.05
PENALTY_PER_ID = 2.0


class Tower(nn.Module):
    """An id embedding, then linear, ReLU and linear, scaled to unit length."""

    def __init__(self) -> None:
        super().__init__()
        # A fit gives the layers their sizes and first weights.
        self.ids = nn.Embedding(0, 1)
        self.hidden = nn.Linear(1, 1)
        self.out = nn.Linear(1, 1)

    def forward(self) -> Tensor:
        """(ids, width): the vector of every id."""
        out: Tensor = self.out(self.hidden(self.ids.weight).relu())
        return out * (out.square().sum(dim=1, keepdim=True) + 1e-30).rsqrt()


class TwoTower(ModuleRecommender):
    """A tower for users and one for creators (Lin et al., 2024), with a logistic loss on likes and dislikes.

    The gradient of the stock `loss` at the towers' outputs comes from a compiled loop, and with
    `Feedback.quick_rounding` so does that of the stock towers. A subclass that overrides `loss` or `forward`
    is trained by autograd alone, on the same pairs.
    """

    _UNIT_EMBEDDINGS: ClassVar = True
    _STORED_KEYS: ClassVar = {}
    _PARAMETERS: ClassVar = {"log_scale": "log_scale"} | {
        f"{side}.{stored}": f"{side}_tower.{name}"
        for side in ("user", "creator")
        for stored, name in _IN_A_TOWER.items()
    }

    def __init__(self, settings: RecommenderSettings) -> None:
        super().__init__(settings)
        self.user_tower, self.creator_tower = Tower(), Tower()
        self.log_scale = nn.Parameter(torch.zeros(1))

    def logit_factors(self) -> tuple[Tensor, Tensor]:
        """(users, width) and (creators, width) matrices whose inner products are the log-odds of a like."""
        return self.log_scale.exp() * self.user_tower(), self.creator_tower()

    def forward(self, users: Tensor, creators: Tensor) -> Tensor:
        """The log-odds of a like, for each pair of a user and a creator."""
        user_vectors, creator_vectors = self.logit_factors()
        return (user_vectors[users] * creator_vectors[creators]).sum(-1)

    def loss(self, users: Tensor, creators: Tensor, likes: Tensor, dislikes: Tensor) -> Tensor:
        """The loss summed over pairs, each with its numbers of likes and dislikes.

        Creators that were drawn to stand in for missing dislikes are among the pairs.
        """
        logits = self(users, creators)
        return (likes * softplus(-logits) + dislikes * softplus(logits)).sum()

    def fit(self, feedback: Feedback, seed: int) -> None:
        """Train on the likes and dislikes in the log. A later call continues from the last one."""
        settings = self.settings
        rng = np.random.default_rng(seed)
        weights = self.weights
        width, rate = settings.width or WIDTH, settings.learning_rate or LEARNING_RATE
        warm = row_count(weights, "user.out") == width
        epochs = (settings.retrain_epochs or RETRAIN_EPOCHS) if warm else (settings.epochs or EPOCHS)
        weights = self._with_new_ids(
            weights if warm else _with_layers(self._afresh(), width, rng), feedback, rng
        )
        with self._training_on(weights) as optimizer:
            if len(feedback.users):
                self._train(optimizer, feedback, epochs, rate, rng)
            if not all(side.isfinite().all() and side.any() for side in self.logit_factors()):
                raise InputError(
                    "The two-tower model diverged in training. Lower recommender.learning_rate from "
                    f"{rate:g}."
                )

    @torch.no_grad()
    def embeddings(self) -> tuple[Singles, Singles]:
        """The users' and the creators' learned vectors, as two NumPy matrices."""
        return self.user_tower().numpy(force=True), self.creator_tower().numpy(force=True)

    def _with_new_ids(self, weights: State, feedback: Feedback, rng: np.random.Generator) -> State:
        width = row_count(weights, "user.in")
        for name, count in (("user.ids", feedback.user_count), ("creator.ids", feedback.creator_count)):
            weights = grow_embeddings(weights, name, (count, width), INITIAL_SPREAD, rng)
        return weights

    def _train(
        self, optimizer: Optimizer, feedback: Feedback, epochs: int, rate: float, rng: np.random.Generator
    ) -> None:
        pairs = count_pairs(feedback)
        towers = self._compiled_towers(optimizer) if feedback.quick_rounding else []
        negatives = _negatives_per_like(pairs, self.settings.negatives)
        parts = math.ceil(len(pairs.users) / PAIRS_PER_STEP)
        rows = float(pairs.likes.sum() + pairs.dislikes.sum())
        penalty = _scale_penalty(pairs) / rows
        for step in range(epochs):
            batch = Batch(pairs, negatives, step % parts, parts, rng)
            if towers:
                gradients = self._closed_form(towers, batch, parts / rows)
            else:
                gradients = self._gradients_of(optimizer, self._loss_of_step(batch) * (parts / rows))
            if "log_scale" in gradients:
                gradients["log_scale"] += penalty * self.log_scale.detach().exp()
            layers = {name: gradients.pop(name) for name in LAYERS if name in gradients}
            optimizer.step(gradients, rate, DECAY)
            optimizer.step(layers, rate * LAYER_RATE, DECAY)

    def _compiled_towers(self, optimizer: Optimizer) -> list[CompiledTower]:
        """The users' and the creators', or none unless the network is the stock one at its usual width."""
        is_stock = set(map(type, self.modules())) == {TwoTower, Tower, nn.Embedding, nn.Linear}
        if not is_stock or any(set(optimizer.values[name].shape) != {LANES} for name in LAYERS):
            return []
        return [
            CompiledTower({f"{side}.{name}": optimizer.values[f"{side}.{name}"] for name in _IN_A_TOWER})
            for side in ("user", "creator")
        ]

    def _closed_form(self, towers: list[CompiledTower], batch: Batch, factor: float) -> Tensors:
        """The gradient of `factor` times the stock loss."""
        user_tower, creator_tower = towers
        scale = self.log_scale.detach().exp().item()
        users, creators = scale * user_tower.forward(), creator_tower.forward()
        user_slopes, creator_slopes = logistic_gradients(users, creators, batch, in_lanes=True)
        gradients = user_tower.backward(user_slopes, factor * scale)
        gradients |= creator_tower.backward(creator_slopes, factor)
        if self.log_scale.requires_grad:
            gradients["log_scale"] = torch.tensor([factor * np.einsum("ij,ij", user_slopes, users)])
        return gradients

    def _loss_of_step(self, batch: Batch) -> Tensor:
        """`loss` on the batch, or else a scalar with the same gradient."""
        if self._replaces("loss", "forward"):
            columns = pairs_of_step(batch, self.creator_tower.ids.num_embeddings)
            return self.loss(*map(torch.from_numpy, columns))
        sides = self.logit_factors()
        users, creators = (side.detach().numpy() for side in sides)
        slopes = logistic_gradients(users, creators, batch)
        # Passing the slopes as `grad_outputs` instead would import SymPy.
        by_side = [(side * torch.from_numpy(s)).sum() for side, s in zip(sides, slopes, strict=True)]
        return by_side[0] + by_side[1]


def _negatives_per_like(pairs: PairCounts, chosen: float | None) -> Floats:
    """(users,): the weight of the negative sample drawn for each like.

    Negative samples stand in for missing dislikes, so by default they fade out as real dislikes come in.
    """
    count = len(pairs.starts) - 1
    if chosen is not None:
        return np.full(count, float(chosen))
    likes = np.bincount(pairs.users, pairs.likes, count)
    dislikes = np.bincount(pairs.users, pairs.dislikes, count)
    return np.maximum(1 - LIKES_PER_DISLIKE * dislikes / np.maximum(likes, 1), 0)


def _scale_penalty(pairs: PairCounts) -> float:
    """The weight of an L2 penalty on the scaled outputs, which stops the scale growing to fit noise.

    An id with few rows adds less, or a long tail of such ids would flatten everyone's scores.
    """
    rows = pairs.likes + pairs.dislikes
    counts = np.concatenate([np.bincount(pairs.users, rows), np.bincount(pairs.creators, rows)])
    return float(np.minimum(PENALTY_PER_ROW * counts, PENALTY_PER_ID).sum())


def _with_layers(weights: State, width: int, rng: np.random.Generator) -> State:
    hidden = max(width, WIDTH)
    weights = append_rows(weights, "log_scale", np.log([INITIAL_SCALE]))
    for side in ("user", "creator"):
        first, second = (np.linalg.qr(rng.normal(size=(hidden, hidden))).Q for _ in range(2))
        # With its ReLUs open a tower starts close to a rotation, and does not put all ids in one cone.
        shift = np.full(hidden, 2 * INITIAL_SPREAD)
        out = second[:width]
        for name, rows in {"in": first, "in_shift": shift, "out": out, "out_shift": -out @ shift}.items():
            weights = append_rows(weights, f"{side}.{name}", rows)
    return weights
