"""Connects Mesa's Step, Play and Reset buttons to a session."""

import threading

from abm.visualizations.dashboard.session import Session

_FRAME_TIMEOUT = 2.0


class FramePacer:
    """Makes Play wait until the browser has drawn each frame.

    Mesa's Play steps on a timer, which freezes a page that draws more slowly than that.
    """

    def __init__(self) -> None:
        self._drawn = threading.Event()
        self._listener: int | None = None

    def drawn(self) -> None:
        self._listener = threading.get_ident()
        self._drawn.set()

    def ready(self) -> bool:
        """Wait for the last frame to be drawn. False on a timeout, as when the page is hidden or closed."""
        # The Step button runs in the thread that calls `drawn`, so it must not wait for that call.
        if self._listener not in (None, threading.get_ident()) and not self._drawn.wait(_FRAME_TIMEOUT):
            return False
        self._drawn.clear()
        return True


class PlaybackModel:
    """The stand-in model that Mesa's `ModelController` drives.

    Mesa's Step and Play call `step`, and its Reset builds a new instance from `model_parameters`.
    """

    def __init__(self, session: Session, pacer: FramePacer, reset: bool = True) -> None:
        self._session = session
        self._pacer = pacer
        if reset:
            session.act("reset")
        self._resets = session.resets

    @property
    def time(self) -> float:
        return self._session.run.time

    steps = time

    @property
    def running(self) -> bool:
        return self._session.run.running

    def step(self) -> None:
        if self._pacer.ready():
            with self._session.lock:
                # A step that was waiting when Reset came must leave the new run at time 0.
                if self._resets == self._session.resets:
                    self._session.act("step")
