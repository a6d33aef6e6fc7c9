"""PamaCF as a capable researcher would first write it: vectorized sampling, autograd, dense fused Adam.

It is the baseline of `benchmarks.pamacf`, and the tests hold the product's gradients to its loss.
"""

import numpy as np
import torch
from torch.nn.functional import embedding, normalize, softplus

from abm.arrays import Ints
from abm.recommenders.recommender import Feedback
from abm.settings.recommender_keys import RecommenderSettings


def ranking_loss(user: torch.Tensor, liked: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
    return softplus((user * other).sum(1) - (user * liked).sum(1)).mean()


def perturbation_sizes(user: torch.Tensor, settings: RecommenderSettings) -> torch.Tensor:
    norms = user.detach().norm(dim=1, keepdim=True)
    rho = settings.rho * norms.mean() if settings.rho_scale == "relative" else settings.rho
    if settings.kind == "apr":
        return rho * torch.ones_like(norms)
    if settings.personalization == "norm":
        return rho * torch.sigmoid((norms - norms.mean()) / norms.mean())
    return rho * 2 * torch.sigmoid(norms**2 / (norms**2).mean() - 1)


def loss(triple: list[torch.Tensor], settings: RecommenderSettings, perturbed: bool) -> torch.Tensor:
    """`triple` holds a batch's user, liked and other vectors, each (count, width)."""
    plain = ranking_loss(*triple)
    total = plain + settings.l2 / 2 * torch.stack([side.square().sum(1).mean() for side in triple]).sum()
    if not perturbed:
        return total
    sizes = perturbation_sizes(triple[0], settings)
    gradients = torch.autograd.grad(plain, triple, retain_graph=True)
    moved = [side + sizes * normalize(g, dim=1, eps=1e-30) for side, g in zip(triple, gradients, strict=True)]
    return total + settings.adversarial_weight * ranking_loss(*moved)


class PlainTrainer:
    """Matrix factorization on a log of distinct likes in which no user likes everything."""

    def __init__(self, feedback: Feedback, settings: RecommenderSettings, seed: int) -> None:
        self.settings, self.rng = settings, np.random.default_rng(seed)
        self.item_count = feedback.creator_count
        self.keys = np.sort(feedback.users.astype(np.int64) * self.item_count + feedback.creators)
        self.counts = np.bincount(feedback.users, minlength=feedback.user_count)
        self.users, self.items = (
            torch.tensor(
                self.rng.normal(0, settings.initial_spread, (count, 64)),
                dtype=torch.float32,
                requires_grad=True,
            )
            for count in (feedback.user_count, self.item_count)
        )
        self.optimizer = torch.optim.Adam(
            [self.users, self.items], settings.learning_rate or 0.001, fused=True
        )

    def triples(self) -> Ints:
        users = self.rng.choice(np.flatnonzero(self.counts), len(self.keys))
        firsts = np.cumsum(self.counts) - self.counts
        liked = self.keys[firsts[users] + self.rng.integers(self.counts[users])] % self.item_count
        others, left = np.empty_like(liked), np.arange(len(users))
        while len(left):
            others[left] = self.rng.integers(self.item_count, size=len(left))
            keys = users[left] * self.item_count + others[left]
            left = left[self.keys.take(np.searchsorted(self.keys, keys), mode="clip") == keys]
        return np.stack([users, liked, others])

    def epoch(self, perturbed: bool) -> None:
        for users, liked, others in torch.from_numpy(self.triples()).split(
            self.settings.batch_size or 2048, dim=1
        ):
            liked_and_others = embedding(torch.cat([liked, others]), self.items).chunk(2)
            self.optimizer.zero_grad()
            loss([embedding(users, self.users), *liked_and_others], self.settings, perturbed).backward()
            self.optimizer.step()
