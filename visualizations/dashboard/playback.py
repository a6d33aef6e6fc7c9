"""Connects Mesa's Step, Play and Reset buttons to a session."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from abm.visualizations.dashboard.session import Session

_FRAME_TIMEOUT = 2.0


class FramePacer:
    """Makes Play wait until the browser has drawn each frame.

    Mesa's Play steps on a timer, which freezes a page that draws more slowly than that.
    """

    def __init__(self) -> None:
        self._drawn = threading.Event()
        self._listener: int | None = None
        self.closed = False

    def close(self) -> None:
        """The buttons have left the page. Mesa would leave their Play running, with nothing to stop it."""
        self.closed = True
        self._drawn.set()

    def drawn(self) -> None:
        self._listener = threading.get_ident()
        self._drawn.set()

    def ready(self) -> bool:
        """Wait for the last frame to be drawn. False on a timeout, as when the page is hidden."""
        # The Step button runs in the thread that calls `drawn`, so it must not wait for that call.
        if self._listener not in (None, threading.get_ident()) and not self._drawn.wait(_FRAME_TIMEOUT):
            return False
        self._drawn.clear()
        return not self.closed


class PlaybackModel:
    """The stand-in model that Mesa's `ModelController` drives.

    Mesa's Step and Play call `step`, and its Reset builds a new instance from `model_parameters`. Both work
    inside the context that `busy` gives.
    """

    def __init__(
        self,
        session: Session,
        pacer: FramePacer,
        busy: Callable[[], AbstractContextManager[None]] = nullcontext,
        reset: bool = True,
    ) -> None:
        self._session = session
        self._pacer = pacer
        self._busy = busy
        # Mesa's Play sleeps in a thread of its own, and then steps even if Reset has come meanwhile.
        self._from_before_reset: set[threading.Thread] = set()
        if reset:
            self._from_before_reset = set(threading.enumerate()) - {threading.current_thread()}
            with busy():
                session.act("reset")
        self._run = session.run

    @property
    def time(self) -> float:
        return self._session.run.time

    steps = time

    @property
    def running(self) -> bool:
        return self._session.run.running and not self._pacer.closed

    def step(self) -> None:
        thread = threading.current_thread()
        if thread in self._from_before_reset:
            self._from_before_reset.remove(thread)
        elif self._pacer.ready():
            with self._busy(), self._session.lock:
                # A step that was waiting when the run was replaced must leave the other run as it is.
                if self._run is self._session.run:
                    self._session.act("step")
