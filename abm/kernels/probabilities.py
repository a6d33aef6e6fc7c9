"""p_ji, the probability that the policy in force shows creator i to user j."""

import math

from abm.arrays import Floats
from abm.kernels.candidates import list_candidates
from abm.kernels.compiling import kernel
from abm.kernels.world import BEST, UNIFORM, Scratch, World


@kernel
def feed_probabilities(world: World, user: int, scratch: Scratch, chances: Floats) -> None:
    """Fill `chances` (n,) with (1 − τ)·softmax over the candidates + τ·uniform, for uniform traffic τ.

    They sum to less than 1 where a visit can end with nothing shown.
    """
    rule = world.user_rules[world.users[user].segment]
    for i in range(len(chances)):
        chances[i] = 0.0
    if world.available == 0:
        return
    spread, ranked = rule.uniform_traffic, 1.0 - rule.uniform_traffic
    count, found = list_candidates(world, user, scratch)
    rows, values = scratch.rows, scratch.values
    if found:
        best = 0
        for c in range(count):
            if values[c] > values[best]:
                best = c
        if rule.beta == math.inf:
            chances[rows[best]] = ranked
        else:
            highest, total = values[best], 0.0
            for c in range(count):
                values[c] = math.exp(rule.beta * (values[c] - highest))
                total += values[c]
            for c in range(count):
                chances[rows[c]] = values[c] * (ranked / total)
    elif rule.fallback == UNIFORM:
        spread = 1.0
    elif rule.fallback == BEST:
        chances[rows[0]] = ranked
    for i in range(len(chances) if spread > 0 else 0):
        if world.offsets[i] > -math.inf:
            chances[i] += spread / world.available
