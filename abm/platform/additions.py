"""What components have added to the feed: promotions, ties, follows, bonuses, and reserved slots.

Promotions, bonuses and the weights of similarity add up over components. Ties, follows and reserved slots
each belong to the first component that gives them.
"""

from typing import NamedTuple

import numpy as np

from abm.arrays import Floats, Ints, State
from abm.errors import InputError
from abm.kernels.layout import FIRST_POST, NO_CREATOR
from abm.kernels.numeric.vectors import with_room
from abm.state.context import Context

_NO_ROWS: Ints = np.zeros(0, np.int64)
_PURPOSES = {
    "friend_share": "tie users together",
    "followed_share": "keep lists of followed creators",
    "reserved": "reserve slots",
    "inbox": "pass posts on",
}


class Bonus(NamedTuple):
    key: str
    """The key that gives each user's weight."""
    values: Floats
    """By creator's row. A creator who came later has 0."""


class Additions:
    """`version` goes up whenever the kernels' view of them must be made again."""

    def __init__(self, context: Context) -> None:
        self._users, self._creators = context.users, context.creators
        self.version = 0
        self.keys: dict[str, list[str]] = {}
        """For each of _PURPOSES, the component that has claimed it, and the key that gives its share."""
        # These three are by component, in order of name, so that sums do not depend on who came first.
        self.promotions: dict[str, tuple[Ints, Floats]] = {}
        self.bonuses: dict[str, Bonus] = {}
        self.similarity_keys: dict[str, str] = {}
        self.pairs: Ints = np.zeros((0, 2), np.int64)
        """(ties, 2): the rows of users who see each other's likes."""
        self.ties = context.users.column(0, np.int64, (2,))
        self.friends = _NO_ROWS
        self._tied = _NO_ROWS
        # kernels/layout.py describes these. Each has no rows until it is used.
        self.follows: Ints = np.zeros((0, 1), np.int32)
        self.reserved: Ints = np.zeros((0, 1), np.int32)
        self.reserved_at: Ints = _NO_ROWS
        self.inbox_starts: Ints = _NO_ROWS
        self.inbox: Ints = np.zeros(0, np.int32)

    def claim(self, field: str, owner: str, key: str = "") -> None:
        if field in self.keys and self.keys[field][0] != owner:
            earlier = self.keys[field][0]
            raise InputError(f"{owner} and {earlier} both {_PURPOSES[field]}. Use one of the two.")
        if self.keys.get(field) != [owner, key]:
            self.keys[field] = [owner, key]
            self.version += 1

    def promote(self, owner: str, rows: Ints, impressions: Floats) -> None:
        if len(rows) or owner in self.promotions:
            self.promotions[owner] = rows, impressions
            self.promotions = {name: owed for name, owed in sorted(self.promotions.items()) if len(owed[0])}
            self.version += 1

    def connect(self, pairs: Ints) -> None:
        ends = np.sort(np.concatenate([pairs @ [1 << 32, 1], pairs @ [1, 1 << 32]]))
        self.ties.values[self._tied] = 0
        self.pairs = pairs
        self.friends = ends & (2**32 - 1)
        self._tied = self._users.present
        self.ties.values[self._tied] = np.searchsorted(ends >> 32, self._tied[:, None] + [0, 1])
        self.version += 1

    def friends_of(self, user: int) -> Ints:
        return self.friends[slice(*self.ties.values[user])]

    def fill_inboxes(self, users: Ints, posts: Ints) -> None:
        order = users.argsort(kind="stable")
        self.inbox_starts = np.append(0, np.bincount(users).cumsum())
        self.inbox = (FIRST_POST - posts[order]).astype(np.int32)
        self.version += 1

    def set_follows(self, follows: Ints) -> None:
        if len(self.follows) >= len(follows) and self.follows.shape[1] == follows.shape[1]:
            self.follows[: len(follows)] = follows
        else:
            self.follows = np.array(follows, np.int32, order="C")
            self.version += 1

    def set_bonus(self, owner: str, bonus: Bonus) -> None:
        self.bonuses = dict(sorted((self.bonuses | {owner: bonus}).items()))
        self.version += 1

    def bonus_table(self) -> Floats:
        """(bonuses, n): each bonus for every row of creators."""
        table = np.zeros((len(self.bonuses), len(self._creators)))
        for number, bonus in enumerate(self.bonuses.values()):
            values = bonus.values[: len(self._creators)]  # format 2 stored spare rows
            table[number, : len(values)] = values
        return table

    def diversify(self, owner: str, key: str) -> None:
        if self.similarity_keys.get(owner) != key:
            self.similarity_keys = dict(sorted((self.similarity_keys | {owner: key}).items()))
            self.version += 1

    def clear_reservations(self, slots: int) -> None:
        """Make room for so many reservations in each user's next slate."""
        users = len(self._users) if slots else 0
        if (
            len(self.reserved) < users
            or self.reserved.shape[1] != max(1, slots)
            or (len(self.reserved) and not slots)
        ):
            self.reserved = np.empty((users, max(1, slots)), np.int32)
            self.reserved_at = np.empty(users, np.int64)
            self.version += 1
        self.reserved[:] = NO_CREATOR
        self.reserved_at[:users] = self._users.exposure[:users]

    def make_room(self) -> None:
        """For newcomers."""
        if len(self.follows):
            self.follows = with_room(self.follows, len(self._users), NO_CREATOR)
        if len(self.reserved):
            self.reserved = with_room(self.reserved, len(self._users), NO_CREATOR)
            self.reserved_at = with_room(self.reserved_at, len(self.reserved))

    def state(self) -> State:
        return {
            "keys": self.keys,
            "promotions": self.promotions,
            "ties": self.pairs,
            "follows": self.follows,
            "bonuses": {owner: [bonus.key, bonus.values] for owner, bonus in self.bonuses.items()},
            "similarity_keys": self.similarity_keys,
            "inbox": [self.inbox_starts, self.inbox],
            "reserved": self.reserved,
            "reserved_at": self.reserved_at,
        }

    def restore(self, state: State) -> None:
        self.keys, self.promotions = state["keys"], state["promotions"]
        if "friend_share" in self.keys:
            self.connect(state["ties"])
        self.follows = state["follows"]
        self.bonuses = {owner: Bonus(*stored) for owner, stored in state["bonuses"].items()}
        self.inbox_starts, self.inbox = state["inbox"]
        self.similarity_keys = state["similarity_keys"]
        self.reserved, self.reserved_at = state["reserved"], state["reserved_at"]
