"""A feedback log, counted by pair."""

from typing import NamedTuple

import numpy as np

from abm.arrays import Floats, Ints
from abm.recommenders.base import Feedback


class Tally(NamedTuple):
    """One entry per distinct pair, by user and then by creator. User j has `starts[j]:starts[j + 1]`."""

    starts: Ints
    users: Ints
    creators: Ints
    likes: Floats
    dislikes: Floats


def tally(feedback: Feedback) -> Tally:
    keys = feedback.users.astype(np.int64) * feedback.creator_count + feedback.creators.astype(np.int64)
    # With the verdict in the lowest bit, one plain sort does the grouping.
    keys, liked = np.divmod(np.sort(2 * keys + feedback.liked), 2)
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    users, creators = np.divmod(keys[firsts], feedback.creator_count)
    likes = np.add.reduceat(liked, firsts).astype(np.float64)
    starts = np.searchsorted(users, np.arange(feedback.user_count + 1))
    return Tally(starts, users, creators, likes, np.diff(firsts, append=len(keys)) - likes)
