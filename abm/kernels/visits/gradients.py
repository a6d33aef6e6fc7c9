"""Where more exposure lies, for creators with the strategy `gradient`."""

from abm.arrays import Floats
from abm.kernels.compiling import inline, kernel
from abm.kernels.numeric.affinity import affinity_row
from abm.kernels.numeric.simd import LANES, larger, load, plus_product, repeated, store, times, where_above


@kernel
def add_gradients(
    falloff: float, tastes: Floats, blocks: Floats, chances: Floats, weights: Floats, sums: Floats
) -> None:
    """sums[k, i] += Σ_j w_ji · tastes[j, k], with w = p (1 − p). `chances` is (users, padded n).

    In a flat space `tastes` has a last column of ones, and w is 0 where the affinity is at its floor.
    `blocks` holds the styles, and `weights` is room for one block: (users, LANES).
    """
    zero, minus_one = repeated(0.0), repeated(-1.0)
    for first in range(0, chances.shape[1], LANES):
        for user in range(len(tastes)):
            own = load(chances[user], first)
            rest = larger(plus_product(repeated(1.0), minus_one, own), zero)  # an estimate of p can pass 1
            weight = times(own, rest)
            if falloff:
                affinity_row(falloff, tastes[user, :-1], blocks[first // LANES :], LANES, weights[user])
                weight = where_above(load(weights[user], 0), minus_one, weight, zero)
            store(weights[user], 0, weight)
        for k in range(0, len(sums), 4):
            _add_four_lines(tastes, weights, k, first, sums)


@inline
def _add_four_lines(tastes: Floats, weights: Floats, k: int, first: int, sums: Floats) -> None:
    """Their sums stay in registers. Past the last line, that one is worked out again."""
    last = len(sums) - 1
    k1, k2, k3 = min(k + 1, last), min(k + 2, last), min(k + 3, last)
    a, b, c, d = load(sums[k], first), load(sums[k1], first), load(sums[k2], first), load(sums[k3], first)
    for user in range(len(tastes)):
        weight = load(weights[user], 0)
        a = plus_product(a, weight, repeated(tastes[user, k]))
        b = plus_product(b, weight, repeated(tastes[user, k1]))
        c = plus_product(c, weight, repeated(tastes[user, k2]))
        d = plus_product(d, weight, repeated(tastes[user, k3]))
    store(sums[k], first, a)
    store(sums[k1], first, b)
    store(sums[k2], first, c)
    store(sums[k3], first, d)
