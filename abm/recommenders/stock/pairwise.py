"""BPR, APR, PamaCF and denoised BPR, over matrix factorization or LightGCN."""

from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.linalg import vecdot
from torch.nn.functional import normalize, softplus

from abm.arrays import Singles
from abm.recommenders.recommender import Feedback
from abm.recommenders.stock.adversarial_cpu import TINY
from abm.recommenders.stock.lightgcn import EmbeddingPair, LikeGraph
from abm.recommenders.stock.module import ModuleRecommender
from abm.recommenders.stock.training import PairwiseTrainer, check_device, checked_sizes
from abm.recommenders.stock.triples import LikedPairs
from abm.recommenders.stock.weights import grow_embeddings
from abm.settings.recommender_keys import RecommenderSettings

WIDTH = 64
EPOCHS = 30
RETRAIN_EPOCHS = 4


class BPR(ModuleRecommender):
    """Ranks a creator whom the user liked above one whom they did not (Rendle et al., 2009).

    On the CPU the stock `loss` is minimized with its gradient in closed form. On another device, or in a
    subclass that overrides `loss`, `ranking_loss` or `vectors`, autograd takes it, on the same batches.
    """

    _STORED_KEYS: ClassVar = {"epochs_done": "epochs_done", "propagated": "smoothed"}
    _PARAMETERS: ClassVar = {"users": "users.weight", "creators": "creators.weight"}
    meaningful_zero = False
    adversarial: ClassVar[bool] = False
    _graph: LikeGraph | None = None

    def __init__(self, settings: RecommenderSettings) -> None:
        super().__init__(settings)
        self.users, self.creators = (nn.Embedding(0, settings.width or WIDTH) for _ in range(2))
        self.epochs_done = 0
        self.propagated: list[Singles] = []
        """With LightGCN, the user and creator embeddings after propagation. Otherwise empty."""

    def vectors(self) -> EmbeddingPair:
        """Every user's and every creator's vector, after LightGCN if it is on."""
        if self._graph:
            return self._graph.propagate(self.users.weight, self.creators.weight)
        if self.propagated:
            return torch.from_numpy(self.propagated[0]), torch.from_numpy(self.propagated[1])
        return self.users.weight, self.creators.weight

    def forward(self, users: Tensor, creators: Tensor) -> Tensor:
        """The score of each pair of a user and a creator."""
        user_vectors, creator_vectors = self.vectors()
        return (user_vectors[users] * creator_vectors[creators]).sum(-1)

    def ranking_loss(self, user: Tensor, liked: Tensor, other: Tensor) -> Tensor:
        """(batch,): the loss of each triple, from its three (batch, width) vectors."""
        return softplus(vecdot(user, other) - vecdot(user, liked))

    def loss(self, users: Tensor, liked: Tensor, others: Tensor) -> Tensor:
        """The loss of a batch of triples: users, a creator whom each liked, and one whom it did not."""
        user_vectors, creator_vectors = self.vectors()
        triple = user_vectors[users], creator_vectors[liked], creator_vectors[others]
        losses = self.ranking_loss(*triple)
        if self.perturbed:
            fixed = [vector.detach().requires_grad_() for vector in triple]
            slopes = torch.autograd.grad(self.ranking_loss(*fixed).sum(), fixed)
            sizes = checked_sizes(self, users, triple[0].detach().norm(dim=1))[:, None]
            worst = [x + sizes * normalize(slope, eps=1e-30) for x, slope in zip(triple, slopes, strict=True)]
            losses = losses + self.settings.adversarial_weight * self.ranking_loss(*worst)
        return losses.mean() + self.settings.l2 / 2 * torch.cat(triple, 1).square().sum(1).mean()

    @property
    def perturbed(self) -> bool:
        """Whether the loss now has its adversarial term."""
        is_late = self.epochs_done >= self.settings.plain_epochs
        return self.adversarial and self.settings.adversarial_weight > 0 and is_late

    def perturbation_sizes(self, users: Tensor, norms: Tensor) -> Tensor:
        """(batch,): each triple's ε, from its user and the length of that user's vector. Here it is ρ."""
        mean = norms.mean().clamp_min(TINY)
        scale = mean if self.settings.rho_scale == "relative" else torch.ones_like(mean)
        return (self.settings.rho * scale).expand_as(norms)

    def fit(self, feedback: Feedback, seed: int) -> None:
        """Train on the likes in the log. A later call continues from the last one."""
        settings = self.settings
        rng = np.random.default_rng(seed)
        weights = self.weights
        check_device(settings.device)
        width = settings.width or WIDTH
        likes = LikedPairs(feedback)
        done = self.epochs_done
        warm = "users" in weights["values"] and self.users.embedding_dim == width
        if not warm:
            weights = self._afresh()
        epochs = (settings.retrain_epochs or RETRAIN_EPOCHS) if warm and done else (settings.epochs or EPOCHS)
        for name, count in (("users", feedback.user_count), ("creators", feedback.creator_count)):
            weights = grow_embeddings(weights, name, (count, width), settings.initial_spread, rng)
        propagated = self.propagated
        self.propagated = []
        self.epochs_done = done if warm else 0
        try:
            with self._training_on(weights, settings.device) as optimizer:
                if settings.backbone == "lightgcn":
                    self._graph = LikeGraph(likes, settings.layers, settings.device)
                trainer = PairwiseTrainer(self, optimizer, likes, self._graph)
                if len(likes.trainable_users):
                    for _ in range(epochs):
                        trainer.epoch(rng)
                        self.epochs_done += 1
                done = self.epochs_done
                propagated = [side.numpy(force=True) for side in BPR.vectors(self)] if self._graph else []
        finally:
            self.epochs_done = done
            self.propagated = propagated
            vars(self).pop("_graph", None)

    def embeddings(self) -> tuple[Singles, Singles]:
        """The users' and the creators' learned vectors, as two NumPy matrices."""
        users, creators = (side.numpy(force=True).copy() for side in self.vectors())
        return users, creators


class APR(BPR):
    """BPR that is also trained on the worst perturbation of size ρ to its embeddings (He et al., 2018)."""

    adversarial = True


class PamaCF(APR):
    """APR in which users with larger embeddings get larger perturbations (Zhang et al., 2024)."""

    def perturbation_sizes(self, users: Tensor, norms: Tensor) -> Tensor:
        """(batch,): each triple's ε, which is ρ times a factor that grows with its user's norm."""
        rho = super().perturbation_sizes(users, norms)
        relative = norms / norms.mean().clamp_min(TINY)
        if self.settings.personalization == "norm":
            return rho * torch.sigmoid(relative - 1)
        squares = relative.square()
        return rho * 2 * torch.sigmoid(squares / squares.mean().clamp_min(TINY) - 1)


class DenoisedBPR(BPR):
    """BPR with the truncated loss of Wang et al. (2021): the likes that fit worst are taken for noise."""

    def ranking_loss(self, user: Tensor, liked: Tensor, other: Tensor) -> Tensor:
        losses = super().ranking_loss(user, liked, other)
        if self.epochs_done < self.settings.plain_epochs:
            return losses
        worst = losses.detach().topk(int(self.settings.drop_share * len(losses))).indices
        return losses.index_fill(0, worst, 0)
