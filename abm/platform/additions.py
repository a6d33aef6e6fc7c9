"""What components have added to the feed: promotions, ties, follows, a bonus, and reserved slots."""

import numpy as np

from abm.arrays import Floats, Ints, State
from abm.errors import InputError
from abm.kernels.layout import NO_CREATOR
from abm.kernels.numeric.vectors import with_room
from abm.state.context import Context

_NO_ROWS: Ints = np.zeros(0, np.int64)
_PURPOSES = {
    "friend_share": "tie users together",
    "followed_share": "keep lists of followed creators",
    "bonus_weight": "add a bonus to the utilities",
    "similarity_weight": "diversify the slates",
    "reserved": "reserve slots",
}


class Additions:
    """`version` goes up whenever the kernels' view of them must be made again."""

    def __init__(self, context: Context) -> None:
        self._users, self._creators, self.version = context.users, context.creators, 0
        self.keys: dict[str, list[str]] = {}
        """For a field of POLICY_RULE, the component that uses it and the key that gives its value."""
        self.promotions: dict[str, tuple[Ints, Floats]] = {}
        self.pairs: Ints = np.zeros((0, 2), np.int64)
        """(ties, 2): the rows of users who see each other's likes."""
        self.ties, self.friends, self._tied = context.users.column(0, np.int64, (2,)), _NO_ROWS, _NO_ROWS
        # kernels/layout.py describes these. Each has no rows until it is used.
        self.follows: Ints = np.zeros((0, 1), np.int32)
        self.bonus: Floats = np.zeros(0)
        self.reserved: Ints = np.zeros((0, 1), np.int32)
        self.reserved_at: Ints = _NO_ROWS

    def claim(self, field: str, owner: str, key: str = "") -> None:
        if (earlier := self.keys.get(field, [owner])[0]) != owner:
            raise InputError(f"{owner} and {earlier} both {_PURPOSES[field]}. Use one of the two.")
        self.version += self.keys.get(field) != [owner, key]
        self.keys[field] = [owner, key]

    def promote(self, owner: str, rows: Ints, impressions: Floats) -> None:
        if len(rows) or owner in self.promotions:
            self.promotions[owner] = rows, impressions
            self.promotions = {name: owed for name, owed in sorted(self.promotions.items()) if len(owed[0])}
            self.version += 1

    def connect(self, pairs: Ints) -> None:
        ends = np.sort(np.concatenate([pairs @ [1 << 32, 1], pairs @ [1, 1 << 32]]))
        self.ties.values[self._tied] = 0
        self.pairs, self.friends, self._tied = pairs, ends & (2**32 - 1), self._users.present
        self.ties.values[self._tied] = np.searchsorted(ends >> 32, self._tied[:, None] + [0, 1])
        self.version += 1

    def friends_of(self, user: int) -> Ints:
        return self.friends[slice(*self.ties.values[user])]

    def set_follows(self, follows: Ints) -> None:
        if len(self.follows) >= len(follows) and self.follows.shape[1] == follows.shape[1]:
            self.follows[: len(follows)] = follows
        else:
            self.follows, self.version = np.array(follows, np.int32, order="C"), self.version + 1

    def set_bonus(self, bonus: Floats) -> None:
        self.bonus, self.version = bonus, self.version + 1

    def clear_reservations(self, slots: int) -> None:
        """Make room for so many reservations in each user's next slate."""
        users = len(self._users) if slots else 0
        if (
            len(self.reserved) < users
            or self.reserved.shape[1] != max(1, slots)
            or (len(self.reserved) and not slots)
        ):
            self.reserved, self.reserved_at = (
                np.empty((users, max(1, slots)), np.int32),
                np.empty(users, np.int64),
            )
            self.version += 1
        self.reserved[:], self.reserved_at[:users] = NO_CREATOR, self._users.exposure[:users]

    def make_room(self) -> None:
        """For newcomers."""
        if len(self.follows):
            self.follows = with_room(self.follows, len(self._users), NO_CREATOR)
        if len(self.bonus):
            self.bonus = with_room(self.bonus, len(self._creators))
        if len(self.reserved):
            self.reserved = with_room(self.reserved, len(self._users), NO_CREATOR)
            self.reserved_at = with_room(self.reserved_at, len(self.reserved))

    def state(self) -> State:
        return {
            "keys": self.keys,
            "promotions": self.promotions,
            "ties": self.pairs,
            "follows": self.follows,
            "bonus": self.bonus,
            "reserved": self.reserved,
            "reserved_at": self.reserved_at,
        }

    def restore(self, state: State) -> None:
        self.keys, self.promotions = state["keys"], state["promotions"]
        if "friend_share" in self.keys:
            self.connect(state["ties"])
        if "follows" in state:  # format 1 has none of these
            self.follows, self.bonus = state["follows"], state["bonus"]
            self.reserved, self.reserved_at = state["reserved"], state["reserved_at"]
