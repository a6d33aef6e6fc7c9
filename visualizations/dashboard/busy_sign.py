"""Tells the user that the server is at work, as when it compiles."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ipyvuetify.Html import Html

_WORDS = "Working… The first use of a feature compiles its code, which can take half a minute."


class BusySign:
    """A widget that is changed directly, since Solara draws nothing until the work has ended.

    page.css delays it, so that quick work shows no sign.
    """

    def __init__(self) -> None:
        self.widget = Html(tag="div", class_="dd-busy", attributes={"role": "status"}, children=[_WORDS])
        self._lock = threading.Lock()
        self._tasks = 0
        """Play and a click can be at work together."""

    @contextmanager
    def shown(self) -> Iterator[None]:
        self._count(1)
        try:
            yield
        finally:
            self._count(-1)

    def _count(self, change: int) -> None:
        with self._lock:
            self._tasks += change
            self.widget.class_ = "dd-busy is-working" if self._tasks else "dd-busy"
