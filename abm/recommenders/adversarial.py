"""The gradient of the adversarial ranking loss, in closed form.

For a user p, a liked creator q⁺ and another q⁻, write d = q⁻ − q⁺, so that L = softplus(⟨p, d⟩).
Its gradient is along d for p, and along ∓p for q⁺ and q⁻. The perturbed triple therefore has

    p′ = p + a·d,  d′ = d + b·p,        a = ε/‖d‖,  b = 2ε/‖p‖

Every term of the gradient is a multiple of p or d, and three inner products give the multiples.
"""

import torch
from torch.linalg import vecdot, vector_norm

from abm.recommenders.settings import RecommenderSettings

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
    vectors: tuple[torch.Tensor, torch.Tensor],
    gradients: tuple[torch.Tensor, torch.Tensor],
    triples: torch.Tensor,
    sizes: torch.Tensor | None,
    settings: RecommenderSettings,
    scale: float,
) -> None:
    """Add to `gradients` that of scale · Σ [L + λ · L′ + l2/2 · (‖p‖² + ‖q⁺‖² + ‖q⁻‖²)].

    `vectors` and `gradients` are (users, width) and (creators, width); `triples` is (3, count).
    `sizes` holds each triple's ε, or is None to leave out L′.
    """
    weight, l2 = settings.adversarial_weight, settings.l2
    creators = triples[1:].reshape(-1)
    p, q = vectors[0].index_select(0, triples[0]), vectors[1].index_select(0, creators)
    liked, other = q.chunk(2)
    d = other - liked
    margin = vecdot(p, d)
    slope = torch.sigmoid(margin)
    if sizes is None:
        slope = scale * slope[:, None]
        along_d = slope * p
        p.mul_(scale * l2)
    else:
        p_norm, d_norm = vector_norm(p, dim=1), vector_norm(d, dim=1)
        a, b = sizes / d_norm.clamp_min(TINY), 2 * sizes / p_norm.clamp_min(TINY)
        perturbed = weight * torch.sigmoid(margin + a * margin * b + b * p_norm**2 + a * d_norm**2)
        slope = (scale * (slope + perturbed))[:, None]
        along_d = (slope * p).addcmul_((scale * perturbed * a)[:, None], d)
        p.mul_((scale * (l2 + perturbed * b))[:, None])
    p.addcmul_(slope, d)
    q.mul_(scale * l2)
    liked.sub_(along_d)
    other.add_(along_d)
    gradients[0].index_add_(0, triples[0], p)
    gradients[1].index_add_(0, creators, q)
