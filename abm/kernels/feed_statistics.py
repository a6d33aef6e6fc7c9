"""What each user's feed looks like, from its probabilities."""

from abm.arrays import Floats
from abm.kernels.compiling import inline, kernel
from abm.kernels.layout import Scratch
from abm.kernels.numeric.affinity import affinity_row, unfloored
from abm.kernels.numeric.elementary import log
from abm.kernels.numeric.simd import LANES, fused, load, repeated, store, summed
from abm.kernels.numeric.vectors import dot, quick_dot, quick_sum


@kernel
def describe_feeds(
    tastes: Floats, blocks: Floats, chances: Floats, sums: Floats, scratch: Scratch, feeds: Floats
) -> None:
    """Fill `feeds` (users, 3) with Σ p‖v − v̄‖², ⟨u, v̄⟩ and −Σ p·log p, where v̄ = Σ p·v.

    Styles have unit length, so with total chance s the first is s − (2 − s)·‖v̄‖². `tastes` is (users, d),
    `chances` holds p as (users, padded pool), `blocks` the styles, and `sums` is room of (d, LANES).
    """
    centre, terms = scratch.query[: tastes.shape[1]], scratch.values[: chances.shape[1]]
    for user in range(len(tastes)):
        own = chances[user]
        _weigh(blocks, own, sums, centre)
        total = quick_sum(own)
        feeds[user, 0] = max(0.0, total - (2.0 - total) * dot(centre, centre))
        feeds[user, 1] = dot(tastes[user], centre)
        feeds[user, 2] = _entropy(own, terms)


@kernel
def describe_flat_feeds(
    falloff: float,
    tastes: Floats,
    blocks: Floats,
    chances: Floats,
    sums: Floats,
    scratch: Scratch,
    feeds: Floats,
) -> None:
    """As `describe_feeds` in a flat space of k axes: Σ p‖v − v̄‖² / k, Σ p·a and −Σ p·log p."""
    centre, terms = scratch.query[: tastes.shape[1]], scratch.values[: chances.shape[1]]
    for user in range(len(tastes)):
        own = chances[user]
        total = quick_sum(own)
        _weigh(blocks, own, sums, centre)
        for k in range(len(centre)):
            centre[k] /= max(total, 1e-300)
        affinity_row(unfloored(len(centre)), centre, blocks, len(own), terms)
        feeds[user, 0] = max(0.0, 2.0 * (total - quick_dot(own, terms)))
        affinity_row(falloff, tastes[user], blocks, len(own), terms)
        feeds[user, 1] = quick_dot(own, terms)
        feeds[user, 2] = _entropy(own, terms)


@inline
def _entropy(chances: Floats, terms: Floats) -> float:
    for i in range(len(chances)):
        terms[i] = -chances[i] * log(max(chances[i], 1e-300))
    return quick_sum(terms) + 0.0


@inline
def _weigh(blocks: Floats, weights: Floats, sums: Floats, centre: Floats) -> None:
    """centre ← Σ weights[i] · the i-th in `blocks`."""
    width = len(centre)
    for k in range(width):
        store(sums, k * LANES, repeated(0.0))
    for first in range(0, len(weights), LANES):
        weight = load(weights, first)
        for at in range(0, width * LANES, LANES):
            store(sums, at, fused(load(sums, at), weight, load(blocks, first * width + at)))
    for k in range(width):
        centre[k] = summed(load(sums, k * LANES))
