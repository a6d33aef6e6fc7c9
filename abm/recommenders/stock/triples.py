"""Drawing the triples of a ranking loss: a user, a creator they liked, and one they did not."""

import numpy as np

from abm.arrays import Floats, Ints
from abm.kernels.compiling import compiled
from abm.recommenders.recommender import Feedback
from abm.recommenders.stock.pair_counts import count_pairs

_SIDE_BY_SIDE = 256


class LikedPairs:
    """The distinct liked pairs of a log, sorted by user and then by creator.

    `starts` indexes them by user. `repeated` lists each pair's creator once for every like, and
    `repeated_starts` indexes that list by user.
    """

    def __init__(self, feedback: Feedback) -> None:
        pairs = count_pairs(feedback, weighted=False)
        liked = pairs.likes > 0
        self.creator_count = feedback.creator_count
        self.users = pairs.users[liked]
        self.creators = pairs.creators[liked].astype(np.int32)  # drawing waits mostly for memory
        self.starts = np.searchsorted(self.users, np.arange(feedback.user_count + 1))
        repeats = pairs.likes[liked].astype(np.int64)
        self.repeated = np.repeat(self.creators, repeats)
        self.repeated_starts = np.concatenate([[0], np.cumsum(repeats)])[self.starts]
        counts = np.diff(self.starts)
        # A user who liked nobody, or everybody, has no preference to learn.
        self.trainable_users = np.flatnonzero((counts > 0) & (counts < self.creator_count))
        self._shares = None if feedback.weights is None else self._weighted_shares(feedback, feedback.weights)

    def _weighted_shares(self, feedback: Feedback, weights: Floats) -> Floats:
        """The running total of each entry of `repeated`'s chance: its usual one, times its weight."""
        users, creators = feedback.users[feedback.liked], feedback.creators[feedback.liked]
        order = np.lexsort((creators, users))
        chances = weights[feedback.liked] * np.isin(users, self.trainable_users)
        return np.cumsum((chances / np.diff(self.repeated_starts)[users])[order])

    def triples(self, count: int, rng: np.random.Generator) -> Ints:
        """(3, count): a uniform user, one of their likes (repeats count), and a uniform other creator.

        In a weighted log, the chance of each like is multiplied by its weight.
        """
        if self._shares is None:
            # Sorted by user, so that memory is read in order.
            drawn = np.sort(rng.integers(len(self.trainable_users), size=count, dtype=np.int32))
            users = self.trainable_users[drawn]
            uniform = rng.random((count, 2))
        else:
            likes = self._shares.searchsorted(np.sort(rng.random(count)) * self._shares[-1], "right")
            users = self.repeated_starts.searchsorted(likes, "right") - 1
            uniform = rng.random((count, 2))
            first = self.repeated_starts[users]
            last = self.repeated_starts[users + 1]
            uniform[:, 0] = (likes - first + 0.5) / (last - first)
        return _draw(
            users,
            self.starts,
            self.creators,
            self.repeated_starts,
            self.repeated,
            self.creator_count,
            uniform,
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
    """(3, count): each of `users`, a creator they liked and one they did not, from `uniform` (count, 2)."""
    triples = np.empty((3, len(users)), dtype=np.int64)
    for column, user in enumerate(users):
        first = repeated_starts[user]
        last = repeated_starts[user + 1]
        triples[0, column] = user
        triples[1, column] = repeated[first + int(uniform[column, 0] * (last - first))]
        unliked = creator_count - (starts[user + 1] - starts[user])
        triples[2, column] = int(uniform[column, 1] * unliked)
    for first in range(0, len(users), _SIDE_BY_SIDE):
        some = slice(first, first + _SIDE_BY_SIDE)
        _skip_the_liked(users[some], starts, creators, triples[2, some])
    return triples


@compiled()
def _skip_the_liked(users: Ints, starts: Ints, creators: Ints, ranks: Ints) -> None:
    """Turn each rank r into the r-th creator that its user has not liked.

    That is r plus the number of liked creators before it, and the i-th liked creator c has c − i creators not
    liked before it. The binary searches take turns, so that none waits for memory alone.
    """
    firsts = starts[users]
    sizes = starts[users + 1] - firsts
    lows = np.zeros_like(firsts)
    longest = sizes.max()
    while longest > 1:
        for a in range(len(users)):  # with no branch on a random number
            half = sizes[a] >> 1
            middle = lows[a] + half
            lows[a] += half & -np.int64(creators[np.uint64(firsts[a] + middle)] - middle <= ranks[a])
            sizes[a] -= half
        longest -= longest >> 1
    for a in range(len(users)):
        ranks[a] += lows[a] + (creators[firsts[a] + lows[a]] - lows[a] <= ranks[a])
