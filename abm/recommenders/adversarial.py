"""The gradient of the adversarial ranking loss, in closed form.

For a user p, a liked creator q⁺ and another q⁻, write d = q⁻ − q⁺, so that L = softplus(⟨p, d⟩).
Its gradient is along d for p, and along ∓p for q⁺ and q⁻. The perturbed triple therefore has

    p′ = p + a·d,  d′ = d + b·p,        a = ε/‖d‖,  b = 2ε/‖p‖

Every term of the gradient is a multiple of p or d, and three inner products give the multiples.
"""

import torch
from torch.linalg import vecdot, vector_norm

from abm.settings.recommender import RecommenderSettings

TINY = 1e-12


def perturbation_sizes(
    user_norms: torch.Tensor, settings: RecommenderSettings, personal: bool
) -> torch.Tensor:
    """ε for each triple of a batch, from the norms of the batch's users."""
    mean = user_norms.mean().clamp_min(TINY)
    rho = settings.rho * (mean if settings.rho_scale == "relative" else torch.ones_like(mean))
    if not personal:
        return rho.expand_as(user_norms)
    if settings.personalization == "norm":
        return rho * torch.sigmoid(user_norms / mean - 1)
    squares = (user_norms / mean).square()
    return rho * 2 * torch.sigmoid(squares / squares.mean().clamp_min(TINY) - 1)


def add_gradients(
    users: torch.Tensor,
    creators: torch.Tensor,
    user_slopes: torch.Tensor,
    creator_slopes: torch.Tensor,
    triples: torch.Tensor,
    sizes: torch.Tensor,
    weight: float,
    l2: float,
) -> None:
    """Add to the slopes the gradient of the mean of L + weight · L′ + l2/2 · (‖p‖² + ‖q⁺‖² + ‖q⁻‖²).

    `users` and `creators` are (m, width) and (n, width), as their slopes are. `triples` is (3, count),
    and `sizes` holds each triple's ε.
    """
    p, liked, other = users[triples[0]], creators[triples[1]], creators[triples[2]]
    d, share = other - liked, 1 / len(sizes)
    margin = vecdot(p, d)[:, None]
    p_norm, d_norm = vector_norm(p, dim=1, keepdim=True), vector_norm(d, dim=1, keepdim=True)
    a, b = sizes[:, None] / d_norm.clamp_min(TINY), 2 * sizes[:, None] / p_norm.clamp_min(TINY)
    moved = weight * torch.sigmoid(margin + a * margin * b + b * p_norm**2 + a * d_norm**2)
    slope = torch.sigmoid(margin) + moved
    along_d = slope * p + moved * a * d
    user_slopes.index_add_(0, triples[0], slope * d + (l2 + moved * b) * p, alpha=share)
    creator_slopes.index_add_(0, triples[1], l2 * liked - along_d, alpha=share)
    creator_slopes.index_add_(0, triples[2], l2 * other + along_d, alpha=share)
