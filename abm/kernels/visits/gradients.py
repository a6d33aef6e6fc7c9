"""Where more exposure lies, for creators with the strategy `gradient`."""

from abm.arrays import Floats, Ints
from abm.kernels.compiling import kernel
from abm.kernels.numeric.affinity import affinity_row


@kernel
def add_gradients(
    falloff: float,
    tastes: Floats,
    users: Ints,
    blocks: Floats,
    chances: Floats,
    weights: Floats,
    sums: Floats,
) -> None:
    """sums[:d, i] += Σ_j w_ji · u_j over `users`, with w = p (1 − p). `chances` is (users, padded n).

    In a flat space w is 0 where the affinity is at its floor, and sums[d, i] += Σ_j w_ji. `blocks` holds the
    styles, and `weights` is room for one user's.
    """
    width = tastes.shape[1]
    for number, user in enumerate(users):
        own = chances[number]
        if falloff:
            affinity_row(falloff, tastes[user], blocks, len(own), weights)
        for i in range(len(own)):
            weight = own[i] * max(0.0, 1.0 - own[i])  # an estimate of p can pass 1
            weights[i] = 0.0 if falloff and weights[i] == -1.0 else weight
        for k in range(len(sums)):
            taste = tastes[user, k] if k < width else 1.0
            line = sums[k]
            for i in range(len(own)):
                line[i] += weights[i] * taste
