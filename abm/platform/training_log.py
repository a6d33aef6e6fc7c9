"""The bounded log of likes and dislikes from which recommenders learn."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from abm.arrays import Bools, Floats, Ints, State
from abm.recommenders.base import Feedback


class _Rows(NamedTuple):
    times: Floats
    accounts: Ints
    creators: Ints
    liked: Bools


class FeedbackLog:
    """Rows in time order. They name accounts: users and fake accounts, numbered as they first appear."""

    def __init__(self) -> None:
        self.accounts: Ints = np.zeros(0, np.int32)
        """Each user's account."""
        self.fakes: Ints = np.zeros(0, np.int32)
        self.account_count = self.creator_count = 0
        self._chunks: deque[_Rows] = deque()

    def enrol(self, users: int, creators: int) -> None:
        """Make room for so many users and creators in all."""
        self.accounts = np.concatenate([self.accounts, self._open_accounts(users - len(self.accounts))])
        self.creator_count = creators

    def fake_accounts(self, count: int) -> Ints:
        self.fakes = np.concatenate([self.fakes, self._open_accounts(max(0, count - len(self.fakes)))])
        return self.fakes[:count]

    def _open_accounts(self, count: int) -> Ints:
        self.account_count += count
        return np.arange(self.account_count - count, self.account_count, dtype=np.int32)

    def append(self, times: Any, accounts: Ints, creators: Ints, liked: Any) -> None:
        if size := len(accounts):
            times, liked = (
                np.broadcast_to(times, size).astype(float),
                np.broadcast_to(liked, size).astype(bool),
            )
            self._chunks.append(_Rows(times, accounts.astype(np.int32), creators.astype(np.int32), liked))

    def forget_before(self, time: float) -> None:
        while self._chunks and self._chunks[0].times[-1] < time:
            self._chunks.popleft()
        if self._chunks and self._chunks[0].times[0] < time:
            first = int(np.searchsorted(self._chunks[0].times, time))
            self._chunks[0] = _Rows._make(column[first:] for column in self._chunks[0])

    def feedback(self) -> Feedback:
        rows = self._joined()
        return Feedback(
            rows.accounts.astype(np.int64),
            rows.creators.astype(np.int64),
            rows.liked,
            self.account_count,
            self.creator_count,
        )

    def state(self) -> State:
        sizes = {"account_count": self.account_count, "creator_count": self.creator_count}
        return {"accounts": self.accounts, "fakes": self.fakes, **sizes, "rows": self._joined()._asdict()}

    def restore(self, state: State) -> None:
        self.append(**state.pop("rows"))
        vars(self).update(state)

    def _joined(self) -> _Rows:
        empty = _Rows(np.zeros(0), np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, bool))
        return _Rows._make(np.concatenate(column) for column in zip(empty, *self._chunks, strict=True))
