"""The arrays of the users' top lists, which top_lists.py describes, and when they are thrown away."""

from typing import Any

import numpy as np

from abm.arrays import Records, Singles
from abm.kernels.feed.top_lists import FEWEST_CREATORS, LARGEST_K
from abm.kernels.layout import TOP_LIST, Embeddings, TopLists
from abm.kernels.numeric.vectors import with_room
from abm.state.context import Context

_NONE = TopLists(np.zeros(0, TOP_LIST), np.zeros((0, 0)), np.zeros((0, 0)), np.zeros(2))


class TopListCache:
    def __init__(self, context: Context) -> None:
        self._users = context.users
        self._creators = context.creators
        self._items = context.items
        self._clock = context.clock
        self._arrays = _NONE
        self._made_for: tuple[Any, ...] = ()

    def arrays(self, policies: Records, mask: Singles, embeddings: Embeddings) -> TopLists:
        """The lists outlast a change of settings, but not one of the embeddings or of who can be shown.

        In continuous time the creators move one by one, and the bound on their travel would be useless. In a
        flat space they stand so close together that no list would last. Nor would one of posts, or of what a
        user has yet to see.
        """
        users = self._users
        creators = self._creators
        old = self._arrays
        if not (
            self._clock.whole_times
            and len(creators.pool) >= FEWEST_CREATORS
            and policies["top_k"].min() <= LARGEST_K
            and not policies["falloff"].any()
            and policies["repeats"].all()
            and not self._items.are_posts
        ):
            self._arrays = _NONE
            return _NONE
        width = max(creators.space.dimensions, embeddings.users.shape[2])
        if old.anchors.shape[1] != width:
            old = TopLists(_NONE.lists, np.zeros((0, width)), creators.coordinates.copy(), np.zeros(2))
        self._arrays = TopLists(
            lists=with_room(old.lists, len(users)),
            anchors=with_room(old.anchors, len(users)),
            styles=with_room(old.styles, len(creators)),
            travel=old.travel,
        )
        before = self._made_for
        self._made_for = (embeddings, creators.pool, mask)
        if (
            not before
            or before[0] is not embeddings
            or before[1] is not creators.pool
            or not np.array_equal(before[2], mask)
        ):
            self._arrays.lists["short"][users.pool] = 0
        return self._arrays
