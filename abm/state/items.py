"""What the feed ranks: the creators themselves or, with `creators.post_rate`, their live posts."""

from functools import cached_property
from typing import Any

import numpy as np

from abm.arrays import Floats, Ints, Records, Singles, State
from abm.errors import InputError
from abm.kernels.layout import FIRST_POST, ITEM, MOST_POSTS, NO_ITEM
from abm.kernels.numeric.vectors import in_blocks
from abm.state.clock import Clock
from abm.state.rows import Rows, read_only

_NO_ROWS: Ints = np.zeros(0, np.int32)


class Items:
    """The items, as arrays by row. Here item i is creator i.

    With posts the rows are the live ones, newest first. They change at every whole time, and `ids` do not.
    """

    are_posts = False
    """Whether they are posts."""
    shift = 0
    version = 0
    """Goes up whenever posts come or go."""

    def __init__(self, creators: Rows, clock: Clock) -> None:
        self._creators = creators
        self._clock = clock
        self._of_creators = creators.column(0, ITEM)
        self.planted_likes = creators.column(0, np.int64)
        """What a component has added to each creator's likes, or taken from them."""
        self.counted_from = 0.0
        """Since when likes are counted. Only a run from an older checkpoint has another time than 0."""
        self.checksum: str | None = None
        """Of the creators at time 0. A run from an older checkpoint has none."""

    def __len__(self) -> int:
        return len(self.records)

    @property
    def ids(self) -> Ints:
        """Each post's number, from 0 in the order of publishing. Without posts, the creators' rows."""
        return np.arange(len(self))

    @property
    def authors(self) -> Ints:
        """The row of each item's creator."""
        return self.records["author"].astype(np.int64)

    @property
    def vectors(self) -> Floats:
        """(items, d): their styles."""
        return read_only(self._creators.space.positions(self.coordinates))

    @property
    def ages(self) -> Floats:
        """The time since each was published or, for a creator, arrived."""
        ages: Floats = self._clock.now - self.records["born"]
        return ages

    @property
    def likes(self) -> Ints:
        """How many likes each has had."""
        return read_only(self.records["likes"])

    @property
    def audiences(self) -> Ints:
        """How often each has been consumed."""
        return read_only(self.records["audience"])

    @property
    def qualities(self) -> Floats:
        """What each adds to the log-odds of a like."""
        return read_only(self._creators.records["quality"])

    @property
    def present(self) -> Ints:
        """The rows of those whose creators have not left."""
        return self._creators.present

    @property
    def records(self) -> Records:
        records: Records = self._of_creators.values
        return records

    @property
    def creators_born(self) -> Floats:
        born: Floats = self._of_creators.values["born"]
        return born

    @property
    def coordinates(self) -> Floats:
        return self._creators.coordinates

    @property
    def pool(self) -> Ints:
        return self._creators.pool

    @property
    def blocks(self) -> tuple[Floats, Singles]:
        return self._creators.blocks

    @property
    def newest(self) -> Ints:
        return _NO_ROWS

    def of_authors(self, by_creator: Any) -> Any:
        """From values by creator's row, in the last axis, to values by item's."""
        return by_creator

    def summed_by_author(self, by_place: Floats) -> Floats:
        """From values by place in the items' pool, in the last axis, to sums by place in the creators'."""
        return by_place[..., : len(self.pool)]

    def replace_likes(self, likes: Ints) -> None:
        if not self.are_posts:
            self.planted_likes.values[:] += likes - self.likes
        self.records["likes"] = likes

    def admit(self, creators: Ints) -> None:
        self._of_creators.values["author"][creators] = creators
        self._of_creators.values["born"][creators] = self._clock.now

    def state(self) -> State:
        creators = {name: self._of_creators.values[name] for name in ("likes", "born", "audience")}
        state = {"creators": creators, "counted_from": self.counted_from, "checksum": self.checksum}
        planted = self.planted_likes.values
        return state | {"planted_likes": planted} if planted.any() else state

    def restore(self, state: State) -> None:
        self.counted_from = state["counted_from"]
        self.checksum = state["checksum"]
        self.planted_likes.values[:] = state.get("planted_likes", 0)
        self.admit(np.arange(len(self._creators)))
        for name, values in state["creators"].items():
            self._of_creators.values[name] = values


class Posts(Items):
    are_posts = True
    _STORED = ("author", "likes", "born", "quality", "audience")

    def __init__(self, creators: Rows, clock: Clock) -> None:
        super().__init__(creators, clock)
        self.published = 0
        """How many posts there have been."""
        self._records: Records = np.zeros(0, ITEM)
        self._coordinates = np.zeros((0, creators.space.dimensions))
        self._changed()

    @property
    def ids(self) -> Ints:
        return self.published - 1 - np.arange(len(self))

    @property
    def qualities(self) -> Floats:
        return read_only(self._records["quality"])

    @property
    def present(self) -> Ints:
        return np.flatnonzero(self._creators.is_present[self._records["author"]])

    @property
    def records(self) -> Records:
        return self._records

    @property
    def coordinates(self) -> Floats:
        return self._coordinates

    @cached_property
    def pool(self) -> Ints:
        return np.arange(len(self))

    @cached_property
    def blocks(self) -> tuple[Floats, Singles]:
        return in_blocks(self._coordinates), in_blocks(self._coordinates, np.float32)

    @property
    def newest(self) -> Ints:
        """For each row of creators, that of its newest post, or NO_ITEM."""
        newest = np.full(len(self._creators), NO_ITEM, np.int32)
        newest[self._records["author"][self._newest_rows]] = self._newest_rows
        return newest

    def of_authors(self, by_creator: Any) -> Any:
        return by_creator.take(self._records["author"], axis=-1)

    def summed_by_author(self, by_place: Floats) -> Floats:
        pool = self._creators.pool
        present = self.present
        sums = np.zeros((len(pool), *by_place.shape[:-1]))
        np.add.at(sums, pool.searchsorted(self._records["author"][present]), by_place[..., present].T)
        return sums.T

    def rows_of(self, ids: Ints) -> Ints:
        """The rows of these posts. That of one which has expired is past the last."""
        return self.published - 1 - ids

    def renew(self, kept: int, records: Records, coordinates: Floats) -> None:
        """Keep only so many of the newest posts, and put these before them, newest first."""
        self.published += len(records)
        if self.published > MOST_POSTS:
            raise InputError(
                f"A run can publish {MOST_POSTS:,} posts. Lower creators.post_rate or the duration."
            )
        self._records = np.concatenate([records, self._records[:kept]], dtype=ITEM)
        self._coordinates = np.concatenate([coordinates, self._coordinates[:kept]])
        self._changed()

    def state(self) -> State:
        posts = {name: self._records[name] for name in self._STORED}
        return super().state() | {"posts": posts, "vectors": self._coordinates, "published": self.published}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.published = state["published"]
        self._coordinates = state["vectors"]
        self._records = np.zeros(len(self._coordinates), ITEM)
        for name, values in state["posts"].items():
            self._records[name] = values
        self._changed()

    def _changed(self) -> None:
        self.version += 1
        self.shift = FIRST_POST + 1 - self.published
        for cached in ("pool", "blocks"):
            vars(self).pop(cached, None)
        rows = np.argsort(self._records["author"], kind="stable")
        same_author = np.diff(self._records["author"][rows]) == 0
        self._records["older"] = NO_ITEM
        self._records["older"][rows[:-1][same_author]] = rows[1:][same_author]
        self._newest_rows = np.concatenate([rows[:1], rows[1:][~same_author]])


def post_ids(marks: Ints) -> Ints:
    """The number of the post with each mark, or −1 where the item is a creator."""
    return np.where(marks > FIRST_POST - MOST_POSTS, FIRST_POST - marks.astype(np.int64), -1)
