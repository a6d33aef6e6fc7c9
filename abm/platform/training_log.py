"""The likes and dislikes that the platform has observed lately, from which recommenders learn."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from abm.arrays import Bools, Floats, Ints, State
from abm.kernels.numeric.vectors import with_room
from abm.recommenders.recommender import Feedback
from abm.state.rows import Rows


class _Entries(NamedTuple):
    times: Floats
    accounts: Ints
    creators: Ints
    liked: Bools


_STORED = ("times", "accounts", "creators", "liked")


class TrainingLog:
    """Entries in time order. They name accounts: users and fake accounts, numbered as they first appear."""

    def __init__(self, users: Rows, creators: Rows) -> None:
        self._users = users
        self._creators = creators
        self._accounts: Ints = np.zeros(0, np.int32)
        self._fakes: Ints = np.zeros(0, np.int32)
        self._enrolled = 0
        self._chunks: deque[_Entries] = deque()

    @property
    def accounts(self) -> Ints:
        """Each user's account, by row."""
        first = self._enrolled
        self._enrolled = len(self._users)
        self._accounts = with_room(self._accounts, self._enrolled)
        self._accounts[first : self._enrolled] = np.arange(first, self._enrolled) + len(self._fakes)
        return np.asarray(self._accounts[: self._enrolled])

    @property
    def fakes(self) -> Ints:
        """The fake accounts opened so far."""
        return self._fakes

    def fake_accounts(self, count: int) -> Ints:
        """The first so many fake accounts, opened if need be."""
        opened = len(self.accounts) + np.arange(len(self._fakes), count, dtype=np.int32)
        self._fakes = np.concatenate([self._fakes, opened])
        return self._fakes[:count]

    def append(self, times: Any, accounts: Ints, creators: Ints, liked: Any) -> None:
        """`times` and `liked` may each be one value for all."""
        if size := len(accounts):
            times = np.broadcast_to(times, size).astype(float)
            liked = np.broadcast_to(liked, size).astype(bool)
            self._chunks.append(_Entries(times, accounts.astype(np.int32), creators.astype(np.int32), liked))

    def forget_before(self, time: float) -> None:
        while self._chunks and self._chunks[0].times[-1] < time:
            self._chunks.popleft()
        if self._chunks and self._chunks[0].times[0] < time:
            first = int(np.searchsorted(self._chunks[0].times, time))
            self._chunks[0] = _Entries._make(column[first:] for column in self._chunks[0])

    def feedback(self) -> Feedback:
        _, accounts, creators, liked = self._joined()
        counts = len(self._users) + len(self._fakes), len(self._creators)
        return Feedback(accounts.astype(np.int64), creators.astype(np.int64), liked, *counts)

    def state(self) -> State:
        entries = dict(zip(_STORED, self._joined(), strict=True))
        return {"user_accounts": self.accounts, "fake_accounts": self._fakes, **entries}

    def restore(self, state: State) -> None:
        self._accounts, self._fakes = state["user_accounts"], state["fake_accounts"]
        self._enrolled = len(self._accounts)
        self.append(*(state[key] for key in _STORED))

    def _joined(self) -> _Entries:
        empty = _Entries(np.zeros(0), np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, bool))
        return _Entries._make(np.concatenate(column) for column in zip(empty, *self._chunks, strict=True))
