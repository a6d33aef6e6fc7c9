"""The training loop that BPR, APR and PamaCF share."""

import math
from typing import Any

import numpy as np
import torch
from torch.linalg import vector_norm

from abm.arrays import State
from abm.errors import InputError
from abm.recommenders.adversarial import add_gradients, perturbation_sizes
from abm.recommenders.adversarial_cpu import add_gradients_on_cpu
from abm.recommenders.lightgcn import EmbeddingPair, LikeGraph
from abm.recommenders.triples import LikedPairs
from abm.recommenders.weights import Optimizer, aligned_tensor
from abm.settings.recommender import RecommenderSettings

RATE_OF_AN_EPOCH = 0.1
"""The default learning rate is this, divided by the default number of batches in an epoch."""
# Each step updates every row, so a large log is best served by few, large batches.
FEWEST_BATCHES, MOST_BATCHES, SMALL_BATCH = 8, 50, 512
COLLAPSED = 0.1
"""Embeddings have collapsed when their mean norm falls below this share of its initial or peak value."""


class PairwiseTrainer:
    """The tensors and the optimizer of one fit. `personalized` chooses PamaCF's perturbations over APR's."""

    def __init__(
        self, settings: RecommenderSettings, weights: State, likes: LikedPairs, personalized: bool
    ) -> None:
        self.settings, self.likes, self.personalized = settings, likes, personalized
        count = len(likes.repeated)
        usual = min(max(count // SMALL_BATCH, FEWEST_BATCHES), MOST_BATCHES)
        self.batches = math.ceil(count / settings.batch_size) if settings.batch_size else usual
        self.rate = settings.learning_rate or RATE_OF_AN_EPOCH / usual
        _check_device(settings.device)
        self.optimizer = Optimizer(weights, settings.device)
        self.embeddings = self.optimizer.values["users"], self.optimizer.values["creators"]
        self.gradients = (
            aligned_tensor(weights["values"]["users"], settings.device),
            aligned_tensor(weights["values"]["creators"], settings.device),
        )
        self.largest_norm = settings.initial_spread * math.sqrt(self.embeddings[0].shape[1])
        uses_lightgcn = settings.backbone == "lightgcn"
        self.graph = LikeGraph(likes, settings.layers, settings.device) if uses_lightgcn else None

    def vectors(self) -> EmbeddingPair:
        """The user and creator vectors whose inner products are the scores: after LightGCN, if it is on."""
        return self.graph.propagate(*self.embeddings) if self.graph else self.embeddings

    def epoch(self, perturbed: bool, rng: np.random.Generator) -> None:
        """Train on as many triples as the log has likes. `perturbed` adds the adversarial loss."""
        count, batches = len(self.likes.repeated), self.batches
        for _ in range(min(batches, count)):
            batch = torch.from_numpy(self.likes.triples(math.ceil(count / batches), rng)).to(
                self.settings.device
            )
            users, creators = self.batch_gradients(batch, perturbed)
            self.optimizer.step({"users": users, "creators": creators}, self.rate)

    def batch_gradients(self, batch: torch.Tensor, perturbed: bool) -> EmbeddingPair:
        """The gradient of the mean loss over `batch` (3, count), with respect to `embeddings`."""
        settings, vectors = self.settings, self.vectors()
        epsilons, weight = torch.zeros(batch.shape[1], device=batch.device), 0.0
        if perturbed:
            epsilons = perturbation_sizes(
                vector_norm(vectors[0], dim=1)[batch[0]], settings, self.personalized
            )
            weight = float(settings.adversarial_weight)
        for gradient in self.gradients:
            gradient.zero_()
        tensors = (*vectors, *self.gradients, batch, epsilons.contiguous())
        if batch.is_cpu:
            arguments: list[Any] = [*(each.numpy() for each in tensors), weight, float(settings.l2)]
            add_gradients_on_cpu(*arguments)
        else:
            add_gradients(*tensors, weight, settings.l2)
        return self.graph.propagate(*self.gradients) if self.graph else self.gradients

    def check(self, perturbed: bool) -> None:
        """Raise an `InputError` if the embeddings have diverged, or shrunk until their ranking is noise."""
        settings, kind = self.settings, "The recommender's embeddings"
        users, creators = (vector_norm(side, dim=1) for side in self.embeddings)
        if not (users.max() * creators.max()).isfinite():
            raise InputError(
                f"{kind} are no longer finite. Lower recommender.learning_rate from {self.rate:g}"
                + (f", or recommender.rho from {settings.rho:g}." if perturbed else ".")
            )
        norm = min(float(users[self.likes.trainable_users].mean()), float(creators.mean()))
        self.largest_norm = max(self.largest_norm, norm)
        if norm >= COLLAPSED * self.largest_norm:
            return
        remedy = f"recommender.l2 from {settings.l2:g}"
        if perturbed:
            relative = ', or set recommender.rho_scale = "relative"' * (settings.rho_scale == "absolute")
            remedy = f"recommender.rho from {settings.rho:g}{relative}. If that does not help, lower {remedy}"
        raise InputError(
            f"{kind} collapsed from a mean norm of {self.largest_norm:.2g} to {norm:.2g}, "
            f"so its ranking would be noise. Lower {remedy}."
        )


def _check_device(name: str) -> None:
    kind, _, index = name.partition(":")
    devices = torch.get_device_module(kind)
    if not devices.is_available() or int(index or 0) >= devices.device_count():
        raise InputError(
            f'recommender.device is "{name}", but PyTorch finds no such device. Set it to "cpu".'
        )
