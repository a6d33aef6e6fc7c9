"""The gradient of the adversarial ranking loss, in closed form.

For a user p, a liked creator q⁺ and another q⁻, write d = q⁻ − q⁺, so that L = softplus(⟨p, d⟩).
Its gradient is along d for p, and along ∓p for q⁺ and q⁻. The perturbed triple therefore has

    p′ = p + a·d,  d′ = d + b·p,        a = ε/‖d‖,  b = 2ε/‖p‖

Every term of the gradient is a multiple of p or d, and three inner products give the multiples.
"""

import torch
from torch.linalg import vecdot, vector_norm

TINY = 1e-12


def add_gradients(
    users: torch.Tensor,
    creators: torch.Tensor,
    user_gradients: torch.Tensor,
    creator_gradients: torch.Tensor,
    triples: torch.Tensor,
    epsilons: torch.Tensor,
    weight: float,
    l2: float,
) -> None:
    """Add to the gradient arrays the gradient of the mean of L + weight · L′ + l2/2 · (‖p‖² + ‖q⁺‖² + ‖q⁻‖²).

    L′ is the loss of the perturbed triple. `users` is (m, width) and `creators` is (n, width), as are their
    gradients. `triples` is (3, count), and `epsilons` (count,) holds each triple's ε.
    """
    p, liked, other = users[triples[0]], creators[triples[1]], creators[triples[2]]
    d, share = other - liked, 1 / len(epsilons)
    margin = vecdot(p, d)[:, None]
    p_norm, d_norm = vector_norm(p, dim=1, keepdim=True), vector_norm(d, dim=1, keepdim=True)
    a, b = epsilons[:, None] / d_norm.clamp_min(TINY), 2 * epsilons[:, None] / p_norm.clamp_min(TINY)
    perturbed_slope = weight * torch.sigmoid(margin + a * margin * b + b * p_norm**2 + a * d_norm**2)
    slope = torch.sigmoid(margin) + perturbed_slope
    along_d = slope * p + perturbed_slope * a * d
    user_gradients.index_add_(0, triples[0], slope * d + (l2 + perturbed_slope * b) * p, alpha=share)
    creator_gradients.index_add_(0, triples[1], l2 * liked - along_d, alpha=share)
    creator_gradients.index_add_(0, triples[2], l2 * other + along_d, alpha=share)
