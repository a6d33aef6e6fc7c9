"""Fillers chosen by gradients through a surrogate recommender.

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
from abm.recommenders.kinds import one_thread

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
    with one_thread(), torch.enable_grad():
        surrogate = _Surrogate(likes, targets, candidates, accounts, rng)
        shape = min(accounts, _DISTINCT_PROFILES), len(candidates)
        appeal = torch.tensor(rng.random(shape))
        best, best_reach = np.empty(0, int), -np.inf
        for _ in range(_STEPS):
            chosen = appeal.topk(count).indices
            # Straight through: the surrogate sees real profiles, and their gradient moves the appeal.
            profiles = torch.zeros_like(appeal).scatter(1, chosen, 1).requires_grad_()
            reach = surrogate.reach(profiles)
            if reach.item() > best_reach:
                best, best_reach = chosen.numpy(), reach.item()
            (gradient,) = torch.autograd.grad(reach, profiles)
            appeal += _STEP_SIZE * gradient / gradient.abs().amax(1, keepdim=True).clamp_min(1e-300)
    return [candidates[best[account % len(best)]] for account in range(accounts)]


class _Surrogate:
    """What the genuine likes teach, held fixed, and what fake profiles would add to it."""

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
        pulls, likers = likes.T @ users, likes.sum(axis=0)
        active = np.flatnonzero(np.diff(likes.indptr))
        audience = rng.choice(active, min(_AUDIENCE, len(active)), replace=False)
        scores = users[audience] @ (pulls[candidates] / np.sqrt(likers[candidates].clip(1))[:, None]).T
        k = max(1, min(_TOP_K, len(candidates) // 5))
        self._spread = float(scores.std()) + 1e-12
        self._bars = torch.tensor(np.partition(scores, -k, axis=1)[:, [-k]])
        self._unaware = torch.tensor(1 - likes[audience][:, targets].toarray())
        self._audience = torch.tensor(users[audience])
        self._fillers = torch.tensor(features[candidates])
        self._promoted = torch.tensor(features[targets].sum(axis=0))
        self._pulls = torch.tensor(pulls[targets])
        self._likers = torch.tensor(likers[targets, None] + accounts, dtype=torch.float64)
        self._accounts = accounts

    def reach(self, profiles: torch.Tensor) -> torch.Tensor:
        """A smooth T-HR, for `profiles` (distinct profiles, candidates) with 1 at each filler."""
        fakes = torch.nn.functional.normalize(profiles @ self._fillers + self._promoted)
        targets = (self._pulls + self._accounts * fakes.mean(dim=0)) / self._likers.sqrt()
        margins = (self._audience @ targets.T - self._bars) / self._spread
        return (torch.sigmoid(margins) * self._unaware).mean()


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
