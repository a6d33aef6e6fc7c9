"""The lists of what each user has consumed, which kernels/feed/seen.py describes."""

import numpy as np
from scipy import sparse

from abm.arrays import Ints, State
from abm.kernels.feed.seen import LENGTH, ROOM, START, copy_lists
from abm.kernels.layout import Seen
from abm.kernels.numeric.vectors import with_room
from abm.state.items import Items
from abm.state.rows import Rows

_LEAST_FREE = 1024


class Consumption:
    def __init__(self, users: Rows, items: Items) -> None:
        self._users = users
        self._items = items
        self.is_tracked = False
        self.arrays = Seen(
            np.zeros((0, 3), np.int64), np.zeros(0, np.int32), np.zeros(1, np.int64), np.zeros(5)
        )

    def track(self) -> None:
        """From now on, for newcomers too."""
        self.is_tracked = True
        self.arrays = self.arrays._replace(spans=with_room(self.arrays.spans, len(self._users)))

    def grow(self) -> None:
        """Close the gaps, drop the lists of those who have left, and leave as much room again."""
        old = self.arrays
        old.spans[: len(self._users)][~self._users.is_present] = 0
        rooms = old.spans[:, ROOM]
        starts = np.cumsum(rooms) - rooms
        used = int(rooms.sum())
        marks = np.zeros(2 * used + 2 * int(rooms.max(initial=0)) + _LEAST_FREE, np.int32)
        copy_lists(old.marks, old.spans[:, START].copy(), old.spans[:, LENGTH].copy(), marks, starts)
        old.spans[:, START] = starts
        old.used[0] = used
        self.arrays = old._replace(marks=marks)

    def of(self, users: Ints) -> sparse.csr_array:
        """(users, items): 1 where the user has consumed the item."""
        lengths, marks = self._lists(users)
        rows = marks.astype(np.int64) - self._items.shift
        live = rows < len(self._items)
        owners = np.arange(len(users)).repeat(lengths)
        ones = np.ones(np.count_nonzero(live), np.int32)
        return sparse.csr_array((ones, (owners[live], rows[live])), (len(users), len(self._items)))

    def fill(self, lengths: Ints, marks: Ints) -> None:
        """Give the first users these lists, which lie one after another."""
        self.track()
        spans = self.arrays.spans
        spans[: len(lengths), START] = np.cumsum(lengths) - lengths
        spans[: len(lengths), LENGTH] = spans[: len(lengths), ROOM] = lengths
        self.arrays.used[0] = len(marks)
        self.arrays = self.arrays._replace(marks=marks.astype(np.int32))

    def state(self) -> State:
        if not self.is_tracked:
            return {}
        lengths, marks = self._lists(np.arange(len(self._users)))
        return {"lengths": lengths, "marks": marks, "sums": self.arrays.sums}

    def restore(self, state: State) -> None:
        if state:
            self.fill(state["lengths"], state["marks"])
            self.arrays.sums[:] = state["sums"]

    def _lists(self, users: Ints) -> tuple[Ints, Ints]:
        spans = self.arrays.spans
        lengths = spans[users, LENGTH]
        marks = np.empty(lengths.sum(), np.int32)
        copy_lists(self.arrays.marks, spans[users, START], lengths, marks, np.cumsum(lengths) - lengths)
        return lengths, marks
