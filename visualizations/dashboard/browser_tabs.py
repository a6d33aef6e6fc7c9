"""Keeps each browser tab's session on the server, so that a reload brings its run back."""

import threading
import time
from collections import Counter

from abm.visualizations.dashboard.controls.menu import ScenarioMenu
from abm.visualizations.dashboard.session import Session

_KEPT_SECONDS = 3600
_LOST = "This is a new run. The server has restarted, or it has dropped this tab's run after an hour away."


class BrowserTabs:
    """A tab is known by a random token, which tab.vue keeps in the browser."""

    def __init__(self, menu: ScenarioMenu) -> None:
        self._menu = menu
        self._lock = threading.Lock()
        self._sessions: dict[str, Session] = {}
        self._pages: Counter[str] = Counter()
        """How many pages are open for each token. During a reload, the old one closes last."""
        self._closed_at: dict[str, float] = {}

    def open(self, token: str, returning: bool) -> Session:
        with self._lock:
            for old, closed in list(self._closed_at.items()):
                if time.monotonic() - closed > _KEPT_SECONDS:
                    del self._sessions[old], self._pages[old], self._closed_at[old]
            if token not in self._sessions:
                self._sessions[token] = Session(self._menu)
                if returning:
                    self._sessions[token].message = _LOST
            self._pages[token] += 1
            self._closed_at.pop(token, None)
            return self._sessions[token]

    def close(self, token: str) -> None:
        with self._lock:
            self._pages[token] -= 1
            if not self._pages[token]:
                self._closed_at[token] = time.monotonic()
