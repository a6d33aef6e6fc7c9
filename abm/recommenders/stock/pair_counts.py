"""Counts the likes and dislikes of each (user, creator) pair in a feedback log."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from abm.arrays import Floats, Ints
from abm.kernels.compiling import compiled
from abm.recommenders.recommender import Feedback


class PairCounts(NamedTuple):
    """One entry for each distinct pair, sorted by user and then by creator.

    User j's entries are `starts[j]:starts[j + 1]`.
    """

    starts: Ints
    users: Ints
    creators: Ints
    likes: Floats
    dislikes: Floats


def count_pairs(feedback: Feedback, weighted: bool = True) -> PairCounts:
    """If `weighted`, an entry of a weighted log counts by its weight."""
    # With `liked` in the lowest bit, a single sort groups the rows by pair.
    marked = np.left_shift(feedback.users, 31, dtype=np.int64)
    marked |= feedback.creators.astype(np.int64, copy=False)
    marked <<= 1
    marked |= feedback.liked
    weights = np.zeros(0)
    if weighted and feedback.weights is not None:
        weights = np.asarray(feedback.weights, float)[np.argsort(marked, kind="stable")]
    marked.sort()
    users, creators, likes, dislikes = _merged(marked, weights)
    starts = np.searchsorted(users, np.arange(feedback.user_count + 1))
    return PairCounts(starts, users, creators, likes, dislikes)


@compiled()
def _merged(marked: Ints, weights: Floats) -> tuple[Ints, Ints, Floats, Floats]:
    """The user, creator, likes and dislikes of each pair. Without `weights`, every row counts as 1."""
    count = min(1, len(marked))
    for row in range(1, len(marked)):
        count += marked[row] >> 1 != marked[row - 1] >> 1
    users, creators = np.empty(count, np.int64), np.empty(count, np.int64)
    votes = np.zeros((2, count))
    pair = 0
    for row, mark in enumerate(marked):
        pair += mark >> 1 != marked[max(0, row - 1)] >> 1
        users[pair] = mark >> 32
        creators[pair] = (mark >> 1) & (2**31 - 1)
        votes[mark & 1, pair] += weights[row] if len(weights) else 1.0
    return users, creators, votes[1], votes[0]


def like_matrix(feedback: Feedback) -> sparse.csr_array:
    """(users, creators): 1 where the user has ever liked the creator, or those likes' mean weight."""
    pairs = feedback.users[feedback.liked], feedback.creators[feedback.liked]
    shape = feedback.user_count, feedback.creator_count
    counts = sparse.csr_array((np.ones(len(pairs[0]), np.float32), pairs), shape)
    if feedback.weights is None:
        return counts.sign()
    return sparse.csr_array((feedback.weights[feedback.liked], pairs), shape) * counts.power(-1)
