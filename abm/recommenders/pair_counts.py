"""Counts the likes and dislikes of each (user, creator) pair in a feedback log."""

from typing import NamedTuple

import numpy as np

from abm.arrays import Floats, Ints
from abm.recommenders.base import Feedback


class PairCounts(NamedTuple):
    """One entry for each distinct pair, sorted by user and then by creator.

    User j's entries are `starts[j]:starts[j + 1]`.
    """

    starts: Ints
    users: Ints
    creators: Ints
    likes: Floats
    dislikes: Floats


def count_pairs(feedback: Feedback) -> PairCounts:
    keys = feedback.users.astype(np.int64) * feedback.creator_count + feedback.creators.astype(np.int64)
    # With `liked` in the lowest bit, a single sort groups the rows by pair.
    keys, liked = np.divmod(np.sort(2 * keys + feedback.liked), 2)
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    users, creators = np.divmod(keys[firsts], feedback.creator_count)
    likes = np.add.reduceat(liked, firsts).astype(np.float64)
    starts = np.searchsorted(users, np.arange(feedback.user_count + 1))
    return PairCounts(starts, users, creators, likes, np.diff(firsts, append=len(keys)) - likes)
