"""The two-tower model's loss: its gradient at the towers' outputs, in one pass over the log."""

import math

import numpy as np
from numba import njit

from abm.arrays import Floats
from abm.recommenders.tally import Tally
from abm.recommenders.weights import Singles


@njit(cache=True, fastmath=True, inline="always")
def _add_pair(
    users: Singles,
    creators: Singles,
    user_slopes: Singles,
    creator_slopes: Singles,
    user: int,
    creator: int,
    likes: float,
    dislikes: float,
) -> None:
    logit = np.float32(0)
    for axis in range(users.shape[1]):
        logit += users[user, axis] * creators[creator, axis]
    slope = np.float32((likes + dislikes) / (1 + math.exp(min(-logit, np.float32(60)))) - likes)
    for axis in range(users.shape[1]):
        user_slopes[user, axis] += slope * creators[creator, axis]
    for axis in range(users.shape[1]):
        creator_slopes[creator, axis] += slope * users[user, axis]


@njit(cache=True, fastmath=True, error_model="numpy")
def logistic_slopes(
    users: Singles,
    creators: Singles,
    pairs: Tally,
    negative_weights: Floats,
    part: int,
    parts: int,
    rng: np.random.Generator,
) -> tuple[Singles, Singles]:
    """The gradient of Σ likes · softplus(−z) + dislikes · softplus(z), with z = ⟨user, creator⟩.

    The sum takes every `parts`-th pair, from `part` on. Each liked pair also draws a creator uniformly,
    which counts as `negative_weights[user]` dislikes if the log says nothing of it for that user.
    `users` is (m, width) and `creators` is (n, width); so are the two results.
    """
    starts, _, shown, likes, dislikes = pairs
    user_slopes, creator_slopes = np.zeros_like(users), np.zeros_like(creators)
    last_seen_by = np.full(len(creators), -1)
    for user in range(len(users)):
        start, stop, weight = starts[user], starts[user + 1], negative_weights[user]
        if weight > 0:
            for pair in range(start, stop):
                last_seen_by[shown[pair]] = user
        for pair in range(start + (part - start) % parts, stop, parts):
            _add_pair(
                users, creators, user_slopes, creator_slopes, user, shown[pair], likes[pair], dislikes[pair]
            )
            if weight > 0 and likes[pair] > 0:
                other = int(rng.random() * len(creators))
                if last_seen_by[other] != user:
                    _add_pair(users, creators, user_slopes, creator_slopes, user, other, 0.0, weight)
    return user_slopes, creator_slopes
