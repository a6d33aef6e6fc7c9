"""A log in rounds: who met whom in which round, and whether they liked it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from abm.arrays import Bools, Floats, Ints
from abm.kernels.replay import Rounds


@dataclass(frozen=True)
class Log:
    """The rows are in order of time. Only the rounds that have a row count, and they are numbered from 0."""

    rounds: Rounds
    liked: Floats
    """1 for a like, and 0 for a dislike."""
    creator_count: int

    @classmethod
    def of(cls, users: Ints, creators: Ints, times: Ints, liked: Bools) -> Self:
        """Users and creators are each numbered from 0. Rows with the same time make a round."""
        order = np.lexsort((creators, users, times))
        user_count, creator_count = int(users.max()) + 1, int(creators.max()) + 1
        agents = user_count + creator_count
        users = users[order].astype(np.int32)
        creators = (creators[order] + user_count).astype(np.int32)
        numbers = np.unique(times[order], return_inverse=True)[1].astype(np.int64)
        edges = np.arange(numbers[-1] + 2)
        met, audience, sizes = np.unique(numbers * agents + creators, return_inverse=True, return_counts=True)
        moves = np.union1d(numbers * agents + users, met)
        rounds = Rounds(
            np.searchsorted(numbers, edges),
            users,
            creators,
            (1 / sizes[audience]).astype(np.float32),
            np.searchsorted(moves, edges * agents),
            (moves % agents).astype(np.int32),
            user_count,
        )
        return cls(rounds, liked[order].astype(float), creator_count)

    @property
    def user_count(self) -> int:
        return self.rounds.user_count

    @property
    def agent_count(self) -> int:
        return self.user_count + self.creator_count

    @property
    def round_count(self) -> int:
        return len(self.rounds.starts) - 1

    def __len__(self) -> int:
        return len(self.liked)

    @cached_property
    def shares_done(self) -> Floats:
        """For each round, how far through the rows it stands: 0 for the first round, and 1 for the last."""
        middles = (self.rounds.starts[1:] + self.rounds.starts[:-1]).astype(float)
        return np.asarray((middles - middles[0]) / max(1, middles[-1] - middles[0]))

    def rounds_within(self, share: float) -> int:
        """The number of leading rounds that comes nearest to this share of the rows: some, and not all."""
        return 1 + int(np.abs(self.rounds.starts[1:-1] - share * len(self)).argmin())

    def first(self, count: int) -> Self:
        """The first so many rounds, with all the agents."""
        starts, users, creators, shares, mover_starts, movers, user_count = self.rounds
        rows = slice(starts[count])
        edges = slice(count + 1)
        moves = mover_starts[edges], movers[: mover_starts[count]]
        rounds = Rounds(starts[edges], users[rows], creators[rows], shares[rows], *moves, user_count)
        return replace(self, rounds=rounds, liked=self.liked[rows])

    def moving(self, users: bool, creators: bool) -> Rounds:
        """The rounds, without the moves of a side that stays still."""
        rounds = self.rounds
        kept = np.flatnonzero(np.where(rounds.movers < self.user_count, users, creators))
        return rounds._replace(
            mover_starts=kept.searchsorted(rounds.mover_starts), movers=rounds.movers[kept]
        )
