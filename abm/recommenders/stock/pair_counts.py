"""Counts the likes and dislikes of each (user, creator) pair in a feedback log."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from abm.arrays import Floats, Ints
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
    keys = feedback.users.astype(np.int64) * feedback.creator_count + feedback.creators.astype(np.int64)
    # With `liked` in the lowest bit, a single sort groups the rows by pair.
    marked = 2 * keys + feedback.liked
    keys, liked = np.divmod(np.sort(marked), 2)
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    users, creators = np.divmod(keys[firsts], feedback.creator_count)
    starts = np.searchsorted(users, np.arange(feedback.user_count + 1))
    if weighted and feedback.weights is not None:
        weights = feedback.weights[np.argsort(marked, kind="stable")]
        likes, dislikes = (np.add.reduceat(weights * each, firsts) for each in (liked, 1 - liked))
        return PairCounts(starts, users, creators, likes, dislikes)
    likes = np.add.reduceat(liked, firsts).astype(np.float64)
    return PairCounts(starts, users, creators, likes, np.diff(firsts, append=len(keys)) - likes)


def like_matrix(feedback: Feedback) -> sparse.csr_array:
    """(users, creators): 1 where the user has ever liked the creator, or those likes' mean weight."""
    pairs = feedback.users[feedback.liked], feedback.creators[feedback.liked]
    shape = feedback.user_count, feedback.creator_count
    counts = sparse.csr_array((np.ones(len(pairs[0]), np.float32), pairs), shape)
    if feedback.weights is None:
        return counts.sign()
    return sparse.csr_array((feedback.weights[feedback.liked], pairs), shape) * counts.power(-1)
