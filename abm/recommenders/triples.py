"""Drawing the triples of a ranking loss: a user, a creator they liked, and one they did not."""

import numpy as np

from abm.arrays import Floats, Ints
from abm.kernels.compiling import compiled
from abm.recommenders.base import Feedback
from abm.recommenders.tally import tally


class Likes:
    """The distinct liked pairs of a log, by user and then by creator."""

    def __init__(self, feedback: Feedback) -> None:
        pairs = tally(feedback)
        liked = pairs.likes > 0
        self.user_count, self.creator_count = feedback.user_count, feedback.creator_count
        self.users, self.creators = pairs.users[liked], pairs.creators[liked]
        self.starts = np.searchsorted(self.users, np.arange(self.user_count + 1))
        repeats = pairs.likes[liked].astype(np.int64)
        self.repeated = np.repeat(self.creators, repeats)
        self.repeated_starts = np.concatenate([[0], np.cumsum(repeats)])[self.starts]
        counts = np.diff(self.starts)
        # A user who liked nobody, or everybody, has no preference to learn.
        self.choosers = np.flatnonzero((counts > 0) & (counts < self.creator_count))

    def triples(self, count: int, rng: np.random.Generator) -> Ints:
        """(3, count): a uniform user, one of their likes (repeats count), and a uniform other creator."""
        # In order of user, so that memory is read forwards.
        users = self.choosers[np.sort(rng.integers(len(self.choosers), size=count, dtype=np.int32))]
        return _draw(
            users,
            self.starts,
            self.creators,
            self.repeated_starts,
            self.repeated,
            self.creator_count,
            rng.random((count, 2)),
        )


@compiled()
def _draw(
    users: Ints,
    starts: Ints,
    creators: Ints,
    repeated_starts: Ints,
    repeated: Ints,
    creator_count: int,
    uniform: Floats,
) -> Ints:
    triples = np.empty((3, len(users)), dtype=np.int64)
    for column, user in enumerate(users):
        first, last = repeated_starts[user], repeated_starts[user + 1]
        triples[0, column] = user
        triples[1, column] = repeated[first + int(uniform[column, 0] * (last - first))]
        # No rejection, so no luck is needed: take the r-th of the others, which is r plus the number
        # of liked creators before it. The i-th liked creator c has c − i others before it.
        first, low, high = starts[user], 0, starts[user + 1] - starts[user]
        rank = int(uniform[column, 1] * (creator_count - high))
        while low < high:
            middle = (low + high) // 2
            if creators[first + middle] - middle <= rank:
                low = middle + 1
            else:
                high = middle
        triples[2, column] = rank + low
    return triples
