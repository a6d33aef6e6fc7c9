"""The interaction log. Every visit is written to it once, and whatever needs the visits reads them here."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from abm.arrays import Bools, Floats, Ints, Records
from abm.engine.rows import Rows
from abm.errors import InputError
from abm.kernels.rounds import count_visits


class Responses:
    """What users made of what they were shown: one entry for each impression, oldest first.

    `responses[mask]` keeps some of them.
    """

    def __init__(self, visits: Records) -> None:
        self.visits = visits
        """Internal: a VISIT_RECORD for each visit, including those that showed nothing."""

    @cached_property
    def _shown(self) -> Bools:
        return self.visits["creator"] >= 0

    def __len__(self) -> int:
        return int(np.count_nonzero(self._shown))

    def __getitem__(self, kept: Any) -> "Responses":
        return Responses(np.atleast_1d(self.visits[self._shown][kept]))

    @property
    def times(self) -> Floats:
        return self.visits["time"][self._shown]

    @property
    def users(self) -> Ints:
        """The users' rows."""
        return self.visits["user"][self._shown]

    @property
    def creators(self) -> Ints:
        """The creators' rows."""
        return self.visits["creator"][self._shown]

    @property
    def liked(self) -> Bools:
        return self.visits["liked"][self._shown]

    def with_likes(self, liked: Any) -> "Responses":
        """A copy in which `liked` has these values."""
        visits = self.visits[self._shown]
        if np.shape(liked) not in ((), visits.shape):
            raise InputError(f"Expected {len(visits)} likes, but got the shape {np.shape(liked)}.")
        visits["liked"] = liked
        return Responses(visits)


class InteractionLog:
    """It counts the visits for the measures, and hands them to its readers, such as the graph log.

    Each reader keeps only what it needs, so that a run with none keeps no visit at all.
    """

    def __init__(self, creators: Rows) -> None:
        self._creators = creators
        self.totals: Ints = np.zeros(4, np.int64)
        """VISITS, SHOWN, LIKED and FALLBACKS since the start."""
        self.readers: dict[str, Callable[[Responses], None]] = {}

    def append(self, responses: Responses) -> None:
        count_visits(responses.visits, self._creators.records, self.totals)
        self.hand_on(responses)

    def hand_on(self, responses: Responses) -> None:
        """The rest of `append`, for visits that a fused kernel has counted already."""
        for read in self.readers.values():
            read(responses)
