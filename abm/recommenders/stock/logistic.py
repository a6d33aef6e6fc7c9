"""The gradient of the two-tower model's logistic loss at the towers' outputs, in one pass over the log."""

import math
from typing import NamedTuple

import numpy as np

from abm.arrays import Floats, Ints, Singles
from abm.kernels.compiling import compiled
from abm.kernels.numeric.elementary import single_sigmoid
from abm.kernels.numeric.simd import LANES, fused, load, repeated, store, summed, times
from abm.kernels.numeric.vectors import padded
from abm.recommenders.stock.pair_counts import PairCounts


class Batch(NamedTuple):
    """One step's share of the log: every `parts`-th pair, from `part` on.

    Each liked pair also draws a creator uniformly, which counts as `negative_weights[user]` dislikes if the
    log says nothing of it for that user.
    """

    pairs: PairCounts
    negative_weights: Floats
    part: int
    parts: int
    rng: np.random.Generator


def logistic_gradients(
    users: Singles, creators: Singles, batch: Batch, *, in_lanes: bool = False
) -> tuple[Singles, Singles]:
    """The gradient of Σ likes · softplus(−z) + dislikes · softplus(z), with z = ⟨user, creator⟩.

    `users` is (m, width) and `creators` is (n, width); so are the two results. With `in_lanes` it is
    quicker, and rounds in another way.
    """
    pairs, negative_weights, part, parts, _ = batch
    gradients = _gradients(
        _zero_padded(users),
        _zero_padded(creators),
        pairs.starts,
        *pairs[2:],
        negative_weights,
        part,
        parts,
        _draws(batch),
        in_lanes,
    )
    user_gradients, creator_gradients = (side[:, : users.shape[1]] for side in gradients)
    return user_gradients, creator_gradients


def pairs_of_step(batch: Batch, creator_count: int) -> tuple[Ints, Ints, Singles, Singles]:
    """The users, creators, likes and dislikes over which `logistic_gradients` sums, with the same draws."""
    pairs, negative_weights, part, parts, _ = batch
    users, creators = pairs.users[part::parts], pairs.creators[part::parts]
    likes, dislikes = pairs.likes[part::parts], pairs.dislikes[part::parts]
    drawing = np.flatnonzero(negative_weights[users] > 0)
    drawn = (_draws(batch)[: len(drawing)] * creator_count).astype(np.int64)
    met = np.isin(users[drawing] * creator_count + drawn, pairs.users * creator_count + pairs.creators)
    kept = (likes[drawing] > 0) & ~met
    return (
        np.concatenate([users, users[drawing[kept]]]),
        np.concatenate([creators, drawn[kept]]),
        np.concatenate([likes, np.zeros(kept.sum())], dtype=np.float32),
        np.concatenate([dislikes, negative_weights[users[drawing[kept]]]], dtype=np.float32),
    )


def _draws(batch: Batch) -> Floats:
    """The generator moves on by one number for each pair of the step, but only the needed ones are made."""
    if not batch.negative_weights.any():
        return np.zeros(0)
    count = len(batch.pairs.users) // batch.parts + 1
    needed = min(count, int(np.diff(batch.pairs.starts) @ (batch.negative_weights > 0)))
    draws = batch.rng.random(needed)
    batch.rng.bit_generator.advance(count - needed)  # type: ignore[attr-defined]
    return draws


def _zero_padded(matrix: Singles) -> Singles:
    """A copy whose rows are padded with zeros to a whole number of SIMD vectors."""
    copy = np.zeros((len(matrix), padded(matrix.shape[1])), np.float32)
    copy[:, : matrix.shape[1]] = matrix
    return copy


@compiled(fastmath=True, error_model="numpy")
def _gradients(
    users: Singles,
    creators: Singles,
    starts: Ints,
    shown: Ints,
    likes: Floats,
    dislikes: Floats,
    negative_weights: Floats,
    part: int,
    parts: int,
    draws: Floats,
    in_lanes: bool,
) -> tuple[Singles, Singles]:
    """The kernel of `logistic_gradients`. With z = ⟨u, c⟩, each pair has g = (likes + dislikes) · σ(z) −
    likes.

    A pair adds g · c to its user's gradient and g · u to its creator's. `users` (m, width) and `creators` (n,
    width) are zero-padded. `starts` (m + 1,) indexes the (pairs,) arrays `shown`, `likes` and `dislikes`.
    `draws` holds uniform numbers for the negative samples.
    """
    user_gradients, creator_gradients = np.zeros_like(users), np.zeros_like(creators)
    width = users.shape[1]
    last_seen_by = np.full(len(creators), -1)
    # One user's terms are listed first, so that each loop below is short and has no branch to mispredict.
    others = np.empty(2 * len(creators), np.int64)
    drawn = 0
    positives, counts, terms = np.zeros((3, 2 * len(creators) + LANES), np.float32)
    zero = repeated(np.float32(0))
    for user in range(len(users)):
        start = starts[user]
        stop = starts[user + 1]
        weight = negative_weights[user]
        own_pairs = range(start + (part - start) % parts, stop, parts)
        size = len(own_pairs)
        for k in range(size):
            place = np.uint64(own_pairs.start + k * parts)
            others[k] = shown[place]
            positives[k] = likes[place]
            counts[k] = likes[place] + dislikes[place]
        if weight > 0:
            for pair in range(start, stop):
                last_seen_by[shown[pair]] = user
            for k in range(size):
                others[size] = int(draws[drawn] * len(creators))
                positives[size] = 0
                counts[size] = weight
                size += (positives[k] > 0) & (last_seen_by[others[size]] != user)
                drawn += 1
        terms[:size] = 0
        for first in range(0, width, LANES):
            own = load(users, user * width + first)
            for k in range(size):
                terms[k] += summed(fused(zero, own, load(creators, others[k] * width + first)))
        if in_lanes:
            for k in range(0, size, LANES):
                expected = times(load(counts, k), single_sigmoid(load(terms, k)))
                store(terms, k, fused(expected, repeated(np.float32(-1)), load(positives, k)))
        else:
            for k in range(size):
                odds = math.exp(min(-terms[k], np.float32(60)))
                terms[k] = counts[k] / (np.float32(1) + odds) - positives[k]
        for first in range(0, width, LANES):
            own = load(users, user * width + first)
            gradient = zero
            for k in range(size):
                at = others[k] * width + first
                term = repeated(terms[k])
                gradient = fused(gradient, term, load(creators, at))
                store(creator_gradients, at, fused(load(creator_gradients, at), term, own))
            store(user_gradients, user * width + first, gradient)
    return user_gradients, creator_gradients
