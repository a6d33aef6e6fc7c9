"""What each user's feed looks like, from its exact probabilities."""

from abm.arrays import Floats, Ints
from abm.kernels.compiling import inline, kernel
from abm.kernels.elementary import log
from abm.kernels.layout import Scratch, World
from abm.kernels.policy import feed_probabilities
from abm.kernels.simd import LANES, fused, load, repeated, store, summed
from abm.kernels.vectors import dot, quick_sum


@kernel
def describe_feeds(
    world: World, users: Ints, scratch: Scratch, chances: Floats, sums: Floats, feeds: Floats
) -> None:
    """Fill `feeds` (3, users) with Σ p‖v − v̄‖², ⟨u, v̄⟩ and −Σ p·log p, where v̄ = Σ p·v.

    Styles have unit length, so with total chance s the first is s − (2 − s)·‖v̄‖². `chances` is a padded
    row of zeros, and `sums` is (d, LANES).
    """
    centre, terms = scratch.query[: world.styles.shape[1]], scratch.values
    for place, user in enumerate(users):
        feed_probabilities(world, user, scratch, chances[: len(world.pool)])
        _weigh(world.blocks, chances, sums, centre)
        for i in range(len(chances)):
            terms[i] = -chances[i] * log(max(chances[i], 1e-300))
        total = quick_sum(chances)
        feeds[0, place] = max(0.0, total - (2.0 - total) * dot(centre, centre))
        feeds[1, place] = dot(world.tastes[user], centre)
        feeds[2, place] = quick_sum(terms) + 0.0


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
