"""What each user's feed looks like, from its exact probabilities."""

import math

from abm.arrays import Floats, Ints
from abm.kernels.compiling import kernel
from abm.kernels.probabilities import feed_probabilities
from abm.kernels.vectors import dot
from abm.kernels.world import Scratch, World


@kernel
def describe_feeds(world: World, users: Ints, scratch: Scratch, chances: Floats, feeds: Floats) -> None:
    """Fill `feeds` (3, users) with Σ p‖v − v̄‖², ⟨u, v̄⟩ and −Σ p·log p, where v̄ = Σ p·v.

    Styles have unit length, so with total chance s the first is s − (2 − s)·‖v̄‖².
    """
    centre = scratch.query[: world.styles.shape[1]]
    for place, user in enumerate(users):
        feed_probabilities(world, user, scratch, chances)
        for k in range(len(centre)):
            centre[k] = dot(chances, world.columns[k])
        total = entropy = 0.0
        for chance in chances:
            total += chance
            entropy -= chance * math.log(chance) if chance > 0 else 0.0
        feeds[0, place] = max(0.0, total - (2.0 - total) * dot(centre, centre))
        feeds[1, place] = dot(world.tastes[user], centre)
        feeds[2, place] = entropy
