"""Chooses fake profiles' fillers by gradient ascent through a surrogate, a stand-in for the recommender.

The surrogate has a closed form, so its response to a fake profile can be differentiated without unrolling
any training. With x_i a creator's row of the truncated SVD of the degree-normalized likes,

    a user, genuine or fake:   p = P(Σ x_i) over the creators that it likes
    a creator:                 q = Σ p / √(number of its likers), over its likers

The attack maximizes a smooth count of the genuine users who rank a target in their top k.
"""

import numpy as np
import torch
from scipy import sparse

from abm.arrays import Floats, Ints
from abm.recommenders.recommender_kinds import one_thread

_RANK = 32
_STEPS = 60
_STEP_SIZE = 0.3
_TOP_K = 50
# These bound the memory, whatever the size of the log.
_CANDIDATES = 4096
_AUDIENCE = 2048
_DISTINCT_PROFILES = 256
_TARGETS = 256


def optimized_fillers(
    likes: sparse.csr_array,
    targets: Ints,
    by_popularity: Ints,
    accounts: int,
    count: int,
    rng: np.random.Generator,
) -> list[Ints]:
    """`count` fillers for each account, from the creators listed in `by_popularity`."""
    candidates, targets = by_popularity[: max(_CANDIDATES, count)], targets[:_TARGETS]
    with one_thread(), torch.inference_mode(False), torch.enable_grad():
        surrogate = _Surrogate(likes, targets, candidates, accounts, rng)
        shape = min(accounts, _DISTINCT_PROFILES), len(candidates)
        filler_scores = torch.tensor(rng.random(shape))
        best, best_hit_rate = np.empty(0, int), -np.inf
        for _ in range(_STEPS):
            chosen = filler_scores.topk(count).indices
            # Straight-through estimator: the gradient at the 0/1 profiles moves the fillers' scores.
            profiles = torch.zeros_like(filler_scores).scatter(1, chosen, 1).requires_grad_()
            hit_rate = surrogate.hit_rate(profiles)
            if hit_rate.item() > best_hit_rate:
                best, best_hit_rate = chosen.numpy(), hit_rate.item()
            (gradient,) = torch.autograd.grad(hit_rate, profiles)
            filler_scores += _STEP_SIZE * gradient / gradient.abs().amax(1, keepdim=True).clamp_min(1e-300)
    return [candidates[best[account % len(best)]] for account in range(accounts)]


class _Surrogate:
    """The closed-form recommender. The genuine users' part is computed once, and fake profiles add to it."""

    def __init__(
        self,
        likes: sparse.csr_array,
        targets: Ints,
        candidates: Ints,
        accounts: int,
        rng: np.random.Generator,
    ) -> None:
        features = _features(likes, rng)
        users = likes @ features
        users /= np.linalg.norm(users, axis=1, keepdims=True).clip(1e-12)
        liker_sums, likers = likes.T @ users, likes.sum(axis=0)
        active = np.flatnonzero(np.diff(likes.indptr))
        audience = rng.choice(active, min(_AUDIENCE, len(active)), replace=False)
        scores = users[audience] @ (liker_sums[candidates] / np.sqrt(likers[candidates].clip(1))[:, None]).T
        k = max(1, min(_TOP_K, len(candidates) // 5))
        self._spread = float(scores.std()) + 1e-12
        self._top_k_thresholds = torch.tensor(np.partition(scores, -k, axis=1)[:, [-k]])
        self._eligible = torch.tensor(1 - likes[audience][:, targets].toarray())
        self._audience = torch.tensor(users[audience])
        self._fillers = torch.tensor(features[candidates])
        self._promoted = torch.tensor(features[targets].sum(axis=0))
        self._liker_sums = torch.tensor(liker_sums[targets])
        self._likers = torch.tensor(likers[targets, None] + accounts, dtype=torch.float64)
        self._accounts = accounts

    def hit_rate(self, profiles: torch.Tensor) -> torch.Tensor:
        """A smooth version of T-HR, the share of users who rank a target in their top k.

        `profiles` is (distinct profiles, candidates), with 1 at each filler.
        """
        fakes = torch.nn.functional.normalize(profiles @ self._fillers + self._promoted)
        targets = (self._liker_sums + self._accounts * fakes.mean(dim=0)) / self._likers.sqrt()
        margins = (self._audience @ targets.T - self._top_k_thresholds) / self._spread
        return (torch.sigmoid(margins) * self._eligible).mean()


def _features(likes: sparse.csr_array, rng: np.random.Generator) -> Floats:
    """(creators, rank): right singular vectors times their values, by subspace iteration."""
    by_user, by_creator = (sparse.diags_array(likes.sum(axis=axis).clip(1) ** -0.5) for axis in (1, 0))
    scaled = by_user @ likes @ by_creator
    basis = rng.normal(size=(likes.shape[1], min(_RANK, max(1, min(likes.shape) // 4))))
    for _ in range(8):
        basis = np.linalg.qr(scaled.T @ (scaled @ basis)).Q
    projected = scaled @ basis
    squares, rotation = np.linalg.eigh(projected.T @ projected)
    features: Floats = basis @ rotation * np.sqrt(squares.clip(0))
    return features
