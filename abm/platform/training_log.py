"""The likes and dislikes that the platform has observed lately, from which recommenders learn."""

from collections import deque
from typing import Any

import numpy as np

from abm.arrays import Ints, State
from abm.kernels.feed.screening import MANY_ITEMS
from abm.kernels.numeric.vectors import with_room
from abm.recommenders.recommender import Feedback, LoggedPosts
from abm.state.context import Context

_KINDS = {"times": float, "accounts": np.int32, "creators": np.int32, "liked": bool, "positions": np.uint8}
_OPTIONAL = {"propensities": (float, np.nan), "posts": (np.int32, -1), "born": (float, np.nan)}
"""Columns that take no memory until they are used, with what stands for no value. Both tables have stored
keys."""


class TrainingLog:
    """Entries in time order. They name accounts: users and fake accounts, numbered as they first appear."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._users = context.users
        self._accounts: Ints = np.zeros(0, np.int32)
        self._fakes: Ints = np.zeros(0, np.int32)
        self._enrolled = 0
        self._chunks: deque[State] = deque()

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

    def append(
        self, times: Any, accounts: Ints, creators: Ints, liked: Any, positions: Any = 0, **optional: Any
    ) -> None:
        """Any column but `accounts` may be one value for all. `optional` has those of _OPTIONAL, or None."""
        if not len(accounts):
            return
        columns = dict(zip(_KINDS, (times, accounts, creators, liked, positions), strict=True))
        chunk = {name: np.full(len(accounts), values, _KINDS[name]) for name, values in columns.items()}
        for name, values in optional.items():
            if values is not None:
                chunk[name] = np.full(len(accounts), values, _OPTIONAL[name][0])
        self._chunks.append(chunk)

    def forget_before(self, time: float) -> None:
        while self._chunks and self._chunks[0]["times"][-1] < time:
            self._chunks.popleft()
        if self._chunks and self._chunks[0]["times"][0] < time:
            first = int(np.searchsorted(self._chunks[0]["times"], time))
            self._chunks[0] = {name: column[first:] for name, column in self._chunks[0].items()}

    def feedback(self, *, with_posts: bool = True) -> Feedback:
        """Without `with_posts`, which saves sorting them, each entry's item is its creator."""
        context = self._context
        log = self._joined()
        creators = log["creators"].astype(np.int64)
        if log["propensities"] is None and context.log.needs_propensities:
            log["propensities"] = np.full(len(creators), np.nan)
        is_large = len(context.items.pool) >= MANY_ITEMS
        return Feedback(
            log["accounts"].astype(np.int64),
            creators,
            log["liked"],
            len(self._users) + len(self._fakes),
            len(context.creators),
            times=log["times"],
            positions=log["positions"].astype(np.int16),
            propensities=log["propensities"] if context.log.needs_propensities else None,
            posts=self._posts(log) if context.items.are_posts and with_posts else None,
            creator_ages=context.clock.now - context.items.creators_born,
            # Other platforms keep the numbers that have been published from them.
            quick_rounding=context.items.are_posts or (is_large and bool(log["positions"].any())),
        )

    def state(self) -> State:
        return {"user_accounts": self.accounts, "fake_accounts": self._fakes, **self._joined()}

    def restore(self, state: State) -> None:
        self._accounts, self._fakes = state["user_accounts"], state["fake_accounts"]
        self._enrolled = len(self._accounts)
        self.append(**{key: state[key] for key in (*_KINDS, *_OPTIONAL)})

    def _posts(self, log: State) -> LoggedPosts:
        live = self._context.items
        items = log["creators"].astype(np.int64)
        logged = np.zeros(0, np.int64) if log["posts"] is None else np.flatnonzero(log["posts"] >= 0)
        ids, authors, born = live.ids, live.authors, live.records["born"]
        if len(logged):
            ids = np.concatenate([log["posts"][logged], ids])
            authors = np.concatenate([items[logged], authors])
            born = np.concatenate([log["born"][logged], born])
        ids, firsts, places = np.unique(ids, return_index=True, return_inverse=True)
        items[logged] = len(self._context.creators) + places[: len(logged)]
        return LoggedPosts(items, ids, authors[firsts], self._context.clock.now - born[firsts])

    def _joined(self) -> State:
        log: State = {
            name: np.concatenate([np.zeros(0, kind), *(chunk[name] for chunk in self._chunks)])
            for name, kind in _KINDS.items()
        }
        for name, (kind, missing) in _OPTIONAL.items():
            log[name] = None
            if any(name in chunk for chunk in self._chunks):
                log[name] = np.concatenate(
                    [x[name] if name in x else np.full(len(x["times"]), missing, kind) for x in self._chunks]
                )
        return log
