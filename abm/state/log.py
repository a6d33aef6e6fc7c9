"""The interaction log. Every visit is written to it once, and whatever needs the visits reads them here."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abm.arrays import Bools, Floats, Ints, Records
from abm.errors import InputError
from abm.kernels.visits.fused_rounds import count_visits
from abm.state.items import Items, post_ids
from abm.state.rows import Rows

_NONE: Floats = np.zeros(0)


class Responses:
    """What users made of what they were shown: one entry for each impression, oldest first.

    `responses[mask]` keeps some of them.
    """

    def __init__(self, visits: Records, propensities: Floats = _NONE, *, remembered: bool = False) -> None:
        self.remembered = remembered
        """Internal: whether a kernel has already added them to what their users have consumed."""
        self.visits = visits
        """Internal: a VISIT_RECORD for each slot, including those that showed nothing."""
        self.propensities = propensities
        """Internal: one for each of those, if anybody needs them."""

    def __len__(self) -> int:
        return len(self.visits if self._shown is None else self._shown)

    def __getitem__(self, kept: Any) -> "Responses":
        places = np.arange(len(self.visits)) if self._shown is None else self._shown
        places = np.atleast_1d(places[kept])
        return Responses(
            self.visits.take(places), self.propensities[places] if len(self.propensities) else _NONE
        )

    @property
    def times(self) -> Floats:
        """The time of each impression."""
        return self._column("time")

    @property
    def users(self) -> Ints:
        """The users' rows."""
        return self._column("user")

    @property
    def creators(self) -> Ints:
        """The creators' rows."""
        return self._column("creator")

    @property
    def posts(self) -> Ints:
        """The posts' numbers, as in `items.ids`. Without posts they are all −1."""
        return post_ids(self._column("item"))

    @property
    def marks(self) -> Ints:
        """Internal: those of the items."""
        return self._column("item")

    @property
    def positions(self) -> Ints:
        """The slots in their slates, from 0 at the top."""
        return self._column("position").astype(np.int16)

    @property
    def consumed(self) -> Bools:
        """Whether the user consumed the creator, and did not pass it over."""
        return ~self._column("skipped")

    @property
    def liked(self) -> Bools:
        """Only what is consumed can be liked. A dislike is `consumed & ~liked`."""
        return self._column("liked")

    @cached_property
    def _shown(self) -> Ints | None:
        """The places of the slots that showed a creator, or None if all did."""
        shown = self.visits["creator"] >= 0
        return None if shown.all() else np.flatnonzero(shown)

    def _column(self, field: str) -> NDArray[Any]:
        return self.visits[field].copy() if self._shown is None else self.visits[field][self._shown]

    def with_likes(self, liked: Any) -> "Responses":
        """A copy in which `liked` has these values."""
        copy = self[:]
        if np.shape(liked) not in ((), copy.visits.shape):
            raise InputError(f"Expected {len(copy)} likes, but got the shape {np.shape(liked)}.")
        copy.visits["liked"] = liked
        return copy


class InteractionLog:
    """It counts the visits for the measures, and hands them to its readers, such as the graph log.

    Each reader keeps only what it needs, so that a run with none keeps no visit at all.
    """

    def __init__(self, creators: Rows, items: Items) -> None:
        self._creators = creators
        self._items = items
        self.totals: Ints = np.zeros(4, np.int64)
        """VISITS, SHOWN, LIKED and FALLBACKS since the start."""
        self.readers: dict[str, Callable[[Responses], None]] = {}
        self.propensities_for = set[str]()
        """Those who need each slot's propensity."""

    @property
    def needs_propensities(self) -> bool:
        return bool(self.propensities_for)

    def append(self, responses: Responses) -> None:
        count_visits(
            responses.visits, self._creators.records, self._items.records, self._items.shift, self.totals
        )
        self.hand_on(responses)

    def hand_on(self, responses: Responses) -> None:
        """The rest of `append`, for visits that a fused kernel has counted already."""
        for read in self.readers.values():
            read(responses)
