"""A log in rounds: who was shown whom in which round, in which slot, and what they made of it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd

from abm.arrays import Bools, Floats, Ints
from abm.kernels.fit.exposures import Blocks
from abm.kernels.fit.log_arrays import KNOTS, Rounds

Responses = Literal["likes", "scan", "logit", "cascade", "clicks", "none"]
"""What a log says that users did.

With `likes` every row was consumed. The next three are the values of `users.choice`. With `clicks`, a slot
that was not liked may have been passed over. With `none`, every row is a like.
"""
MOST_CANDIDATES = 128
"""With more creators, a row is compared only with those that some other users were shown in its round."""
Evidence = Literal["throughout", "at_first", "never"]
"""When what a user is shown counts as evidence of its taste.

A feed that knows a taste as it changes reveals it throughout. One that learns from the log reveals at most
what it knew at first, and its later echo of the log would hide drift. A feed that draws uniformly reveals
nothing.
"""
FIRST_ROUNDS = 10
"""How many of a user's own rounds `at_first` takes."""
_ROWS_IN_A_BLOCK = 48
_COLUMNS = ("users", "creators", "numbers", "visits", "positions", "consumed", "liked")


@dataclass(frozen=True)
class Log:
    """Each array has an entry for each row, in order of round, user, visit and position."""

    users: Ints
    creators: Ints
    numbers: Ints
    """Of the rounds. Only those that have a row count."""
    visits: Ints
    positions: Ints
    consumed: Floats
    liked: Floats
    responses: Responses
    user_count: int
    creator_count: int
    evidence: Evidence = "throughout"
    places: Floats | None = None
    """Each round's place among the knots, if it does not follow from the rows."""

    @classmethod
    def of(
        cls,
        users: Ints,
        creators: Ints,
        rounds: Ints,
        liked: Bools,
        responses: Responses = "likes",
        *,
        visits: Ints | None = None,
        positions: Ints | None = None,
        consumed: Floats | None = None,
        is_random: bool = False,
    ) -> Self:
        """Users and creators are each numbered from 0. By default each row is a visit, and was consumed.

        `is_random` says that the feed is known to have drawn uniformly.
        """
        count = len(users)
        visits = np.arange(count) if visits is None else visits
        positions = np.zeros(count, np.int64) if positions is None else positions
        order = np.lexsort((positions, visits, users, rounds))
        return cls(
            users[order].astype(np.int64),
            creators[order].astype(np.int64),
            np.unique(rounds[order], return_inverse=True)[1].astype(np.int64),
            visits[order],
            positions[order].astype(np.int64),
            np.ones(count) if consumed is None else consumed[order].astype(float),
            liked[order].astype(float),
            responses,
            int(users.max()) + 1,
            int(creators.max()) + 1,
            "never" if is_random else "throughout",
        )

    def __len__(self) -> int:
        return len(self.liked)

    @property
    def agent_count(self) -> int:
        return self.user_count + self.creator_count

    @property
    def round_count(self) -> int:
        return int(self.numbers[-1]) + 1

    @property
    def visit_count(self) -> int:
        return len(self.visit_starts) - 1

    @cached_property
    def visit_starts(self) -> Ints:
        return np.concatenate([[0], np.flatnonzero(np.diff(self.visits)) + 1, [len(self)]])

    @cached_property
    def judged(self) -> Ints:
        """The rows that carry a loss."""
        if self.responses == "cascade":
            return self.visit_starts[:-1]
        if self.responses == "logit":
            return np.union1d(self.visit_starts[:-1], np.flatnonzero(self.consumed))
        return np.flatnonzero(self.consumed) if self.responses == "scan" else np.arange(len(self))

    def readings(self) -> list[Self]:
        """The log under each view of the feed that it leaves open. The last is the cheapest to fit."""
        if self.evidence == "never" or self.responses == "none":
            return [self]
        return [self, replace(self, evidence="at_first")]

    def without_exposures(self) -> Self:
        """Judged by its responses alone, if it has any."""
        return self if self.responses == "none" else replace(self, evidence="never")

    def rounds_within(self, share: float) -> int:
        """The number of leading rounds that comes nearest to this share of the rows: some, and not all."""
        return 1 + int(np.abs(self.rounds.row_starts[1:-1] - share * len(self)).argmin())

    def first(self, count: int) -> Self:
        """The first so many rounds, with all the agents."""
        end = self.rounds.row_starts[count]
        return replace(self, **{name: getattr(self, name)[:end] for name in _COLUMNS})

    def shuffled(self, rng: np.random.Generator) -> Self:
        """With whole rounds in another order. Popularity keeps to their true times."""
        order = rng.permutation(self.round_count)
        numbers = order.argsort()[self.numbers]
        rows = numbers.argsort(kind="stable")
        columns = {name: getattr(self, name)[rows] for name in _COLUMNS}
        return replace(replace(self, **columns), numbers=numbers[rows], places=self.rounds.places[order])

    @cached_property
    def rounds(self) -> Rounds:
        edges = np.arange(self.round_count + 1)
        row_starts = self.numbers.searchsorted(edges)
        sightings = self._sightings
        shown = sightings.searchsorted(self._codes_of_creators)
        audiences = np.bincount(shown, self.consumed, len(sightings))[shown]
        middles = (row_starts[1:] + row_starts[:-1]).astype(float)
        places = (middles - middles[0]) / max(1, middles[-1] - middles[0]) * (KNOTS - 1)
        return Rounds(
            row_starts=row_starts,
            sighting_starts=sightings.searchsorted(edges * self.agent_count),
            places=places if self.places is None else self.places,
            agents=sightings % self.agent_count,
            user_count=self.user_count,
            viewers=sightings.searchsorted(self.numbers * self.agent_count + self.users),
            shown=shown,
            consumed=self.consumed,
            liked=self.liked,
            shares=self.consumed / np.maximum(1, audiences),
        )

    @cached_property
    def blocks(self) -> Blocks:
        rounds = self.rounds
        if self.creator_count <= MOST_CANDIDATES:
            block_of_row = self.numbers
            candidates = np.flatnonzero(rounds.agents >= self.user_count)
            codes = self._sightings[candidates] // self.agent_count * len(rounds.agents) + candidates
            offsets = np.zeros(len(codes))
        else:
            # A creator who is often shown is often a candidate, and its count allows for that.
            first_of_user = rounds.viewers.searchsorted(rounds.viewers)
            parts = (first_of_user - rounds.row_starts[self.numbers]) // _ROWS_IN_A_BLOCK
            block_of_row = np.unique(self.numbers * len(self) + parts, return_inverse=True)[1]
            codes, counts = np.unique(block_of_row * len(rounds.agents) + rounds.shown, return_counts=True)
            offsets = np.log(counts)
        edges = np.arange(block_of_row[-1] + 2)
        counted, stages = self._counted_and_stages()
        needed = np.bincount(block_of_row, counted)[codes // len(rounds.agents)] > 0
        codes, offsets = codes[needed], offsets[needed]
        row_starts = block_of_row.searchsorted(edges)
        starts = codes.searchsorted(edges * len(rounds.agents))
        places = codes.searchsorted(block_of_row * len(rounds.agents) + rounds.shown) - starts[block_of_row]
        round_starts = row_starts.searchsorted(rounds.row_starts)
        return Blocks(
            round_starts, row_starts, starts, codes % len(rounds.agents), offsets, places, counted, stages
        )

    def _counted_and_stages(self) -> tuple[Bools, Floats]:
        if self.evidence != "at_first":
            return np.full(len(self), self.evidence == "throughout"), self.rounds.places[self.numbers]
        earlier = pd.Series(self.numbers).groupby(self.users).rank("dense").to_numpy() - 1
        return earlier < FIRST_ROUNDS, np.minimum(1, earlier / (FIRST_ROUNDS - 1)) * (KNOTS - 1)

    @property
    def _codes_of_creators(self) -> Ints:
        return self.numbers * self.agent_count + self.user_count + self.creators

    @cached_property
    def _sightings(self) -> Ints:
        """Each as round · agents + agent. Of few creators, each is there from its first row to its last."""
        of_creators = self._codes_of_creators
        if self.creator_count <= MOST_CANDIDATES:
            has_row = np.zeros((self.round_count, self.creator_count), bool)
            has_row[self.numbers, self.creators] = True
            numbers, creators = np.nonzero(
                np.maximum.accumulate(has_row) & np.maximum.accumulate(has_row[::-1])[::-1]
            )
            of_creators = numbers * self.agent_count + self.user_count + creators
        return np.union1d(self.numbers * self.agent_count + self.users, of_creators)
