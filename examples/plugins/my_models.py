"""A plug-in of each kind. Try: abm plugins --plugin my_models.py --check"""

import numpy as np
import torch
from pydantic import Field
from torch import nn

import abm


class NeuralOptions(abm.Settings):
    hidden: int = Field(16, ge=1, le=1024)
    """The width of the hidden layer."""
    steps: int = Field(60, ge=1)
    """Adam's steps in each fit."""


class PairNetwork(nn.Module):
    """Its score is no inner product: a network reads both embeddings."""

    def __init__(self, users, creators, hidden):
        super().__init__()
        self.users, self.creators = nn.Embedding(users, 8), nn.Embedding(creators, 8)
        self.layers = nn.Sequential(nn.Linear(24, hidden), nn.ReLU(), nn.Linear(hidden, 1))

    def forward(self, users, creators):
        p, q = torch.broadcast_tensors(self.users(users), self.creators(creators))
        return self.layers(torch.cat([p, q, p * q], -1)).squeeze(-1)


@abm.register("neural")
class Neural(abm.Recommender):
    options: NeuralOptions
    shape = None

    def fit(self, feedback, seed):
        shape = [feedback.user_count, feedback.creator_count, self.options.hidden]
        if shape != self.shape:  # at first, and when accounts or creators have arrived
            self.shape, self.network = shape, PairNetwork(*shape)
            self.optimizer = torch.optim.Adam(self.network.parameters(), lr=0.05)
        users, creators, liked = map(torch.tensor, (feedback.users, feedback.creators, feedback.liked))
        for _ in range(self.options.steps if len(liked) else 0):
            loss = nn.functional.binary_cross_entropy_with_logits(
                self.network(users, creators), liked.float()
            )
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()

    def scores(self, users):
        return self.network(torch.tensor(users)[:, None], torch.arange(self.shape[1]))


@abm.register("activity_pamacf")
class ActivityPamaCF(abm.PamaCF):
    """Users with many likes get the larger perturbations."""

    def fit(self, feedback, seed):
        self.likes = torch.tensor(np.bincount(feedback.users, feedback.liked, feedback.user_count))
        super().fit(feedback, seed)

    def perturbation_sizes(self, users, norms):
        likes = self.likes.to(users.device)[users].float()
        return self.settings.rho * norms.mean() * 2 * torch.sigmoid(likes / likes.mean() - 1)


@abm.register("echo")
class Echo(abm.Attack):
    """Starts with random fillers. Then each account likes whatever the platform recommends to it."""

    def profiles(self, view):
        rng = np.random.default_rng(view.seed)
        return [self.filled(view, rng.permutation(view.feedback.creator_count)) for _ in range(view.accounts)]

    def adapt(self, view):
        answers = view.recommendations(view.fake_accounts, view.profile_length)
        return [
            self.filled(view, [*top[top >= 0], *old]) for top, old in zip(answers, view.profiles, strict=True)
        ]

    def filled(self, view, fillers):
        return list(dict.fromkeys([*view.targets, *fillers]))[: view.profile_length]


@abm.register("distrust_fans")
class DistrustFans(abm.Defence):
    """An account that never dislikes anything counts a tenth."""

    def weights(self, feedback, seed):
        dislikes = np.bincount(feedback.users, ~feedback.liked, feedback.user_count)
        return np.where(dislikes > 0, 1, 0.1)[feedback.users]


class NoveltyOptions(abm.Settings):
    weight: float = Field(0.1, ge=0)
    """How much a creator's utility falls with the logarithm of its impressions."""


@abm.register("novelty")
class Novelty:
    options: NoveltyOptions

    def __call__(self, candidates):
        exposure = candidates.platform.creators.exposure[candidates.creators]
        return candidates.scores - self.options.weight * np.log1p(exposure)
