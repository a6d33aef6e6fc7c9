"""The training loop that BPR, APR and PamaCF share."""

import math
from typing import Any

import numpy as np
import torch
from torch.linalg import vector_norm

from abm.errors import InputError
from abm.recommenders.stock.adversarial_cpu import add_gradients_on_cpu
from abm.recommenders.stock.lightgcn import EmbeddingPair, LikeGraph
from abm.recommenders.stock.triples import LikedPairs
from abm.recommenders.stock.weights import Optimizer, aligned_tensor
from abm.settings.recommender_keys import RecommenderSettings

RATE_OF_AN_EPOCH = 0.1
"""The default learning rate is this, divided by the default number of batches in an epoch."""
# Each step updates every row, so a large log is best served by few, large batches.
FEWEST_BATCHES = 8
MOST_BATCHES = 50
SMALL_BATCH = 512
COLLAPSED = 0.1
"""Embeddings have collapsed when their mean norm falls below this share of its initial or peak value."""


class PairwiseTrainer:
    """One fit of `model`, a BPR or a subclass, whose parameters are the optimizer's values."""

    def __init__(self, model: Any, optimizer: Optimizer, likes: LikedPairs, graph: LikeGraph | None) -> None:
        self.model = model
        self.optimizer = optimizer
        self.likes = likes
        self.graph = graph
        self.settings: RecommenderSettings = model.settings
        settings = self.settings
        count = len(likes.repeated)
        usual = min(max(count // SMALL_BATCH, FEWEST_BATCHES), MOST_BATCHES)
        self.batches = math.ceil(count / settings.batch_size) if settings.batch_size else usual
        self.rate = settings.learning_rate or RATE_OF_AN_EPOCH / usual
        self.embeddings = optimizer.values["users"].detach(), optimizer.values["creators"].detach()
        self.largest_norm = settings.initial_spread * math.sqrt(self.embeddings[0].shape[1])
        self.compiled = has_compiled_gradient(model)
        if self.compiled:
            users, creators = (aligned_tensor(side.numpy()) for side in self.embeddings)
            self.gradients = users, creators

    def epoch(self, rng: np.random.Generator) -> None:
        """Train on as many triples as the log has likes."""
        count = len(self.likes.repeated)
        batches = self.batches
        for _ in range(min(batches, count)):
            triples = self.likes.triples(math.ceil(count / batches), rng)
            batch = torch.from_numpy(triples).to(self.settings.device)
            if self.compiled:
                gradients = dict(zip(("users", "creators"), self.batch_gradients(batch), strict=True))
            else:
                gradients = self.model._gradients_of(self.optimizer, self.model.loss(*batch))
            self.optimizer.step(gradients, self.rate)
        self._check(self.model.perturbed)

    @torch.no_grad()
    def batch_gradients(self, batch: torch.Tensor) -> EmbeddingPair:
        """The gradient of the stock loss over `batch` (3, count), in closed form on the CPU."""
        settings = self.settings
        vectors = self.graph.propagate(*self.embeddings) if self.graph else self.embeddings
        epsilons = torch.zeros(batch.shape[1])
        weight = 0.0
        if self.model.perturbed:
            epsilons += checked_sizes(self.model, batch[0], vector_norm(vectors[0], dim=1)[batch[0]])
            weight = float(settings.adversarial_weight)
        for gradient in self.gradients:
            gradient.zero_()
        tensors = (*vectors, *self.gradients, batch, epsilons)
        arguments: list[Any] = [*(each.numpy() for each in tensors), weight, float(settings.l2)]
        add_gradients_on_cpu(*arguments)
        return self.graph.propagate(*self.gradients) if self.graph else self.gradients

    def _check(self, perturbed: bool) -> None:
        """Raise an `InputError` if the embeddings have diverged, or shrunk until their ranking is noise."""
        settings = self.settings
        kind = "The recommender's embeddings"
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
            relative = (
                ', or set recommender.rho_scale = "relative"' if settings.rho_scale == "absolute" else ""
            )
            remedy = f"recommender.rho from {settings.rho:g}{relative}. If that does not help, lower {remedy}"
        raise InputError(
            f"{kind} collapsed from a mean norm of {self.largest_norm:.2g} to {norm:.2g}, "
            f"so its ranking would be noise. Lower {remedy}."
        )


def has_compiled_gradient(model: Any) -> bool:
    """Only the stock loss on the CPU has one. Everything else is trained by autograd."""
    on_cpu = torch.device(model.settings.device).type == "cpu"
    return on_cpu and not model._replaces("loss", "ranking_loss", "vectors")


def checked_sizes(model: Any, users: torch.Tensor, norms: torch.Tensor) -> torch.Tensor:
    """(batch,): the model's `perturbation_sizes`, which may also be one number for all."""
    sizes = model.perturbation_sizes(users, norms)
    if np.shape(sizes) not in ((), norms.shape):
        raise InputError(
            f"{type(model).__name__}.perturbation_sizes must return one size for each of the "
            f"{len(norms)} triples, not the shape {tuple(np.shape(sizes))}."
        )
    return torch.as_tensor(sizes, device=norms.device).expand_as(norms)


def check_device(name: str) -> None:
    kind, _, index = name.partition(":")
    devices = torch.get_device_module(kind)
    if not devices.is_available() or int(index or 0) >= devices.device_count():
        raise InputError(
            f'recommender.device is "{name}", but PyTorch finds no such device. Set it to "cpu".'
        )
