"""The model that SolaraViz is given, and the pace that keeps Play from outrunning the browser."""

import threading

from abm.visualizations.dashboard.desk import Desk

_PATIENCE = 2.0


class Pace:
    """Mesa's Play steps on a timer, and freezes a page that draws more slowly. This waits for each frame."""

    def __init__(self) -> None:
        self._drawn = threading.Event()
        self._listener: int | None = None

    def drawn(self) -> None:
        self._listener = threading.get_ident()
        self._drawn.set()

    def ready(self) -> bool:
        """False while nobody is looking: a hidden or closed page draws nothing."""
        # The Step button runs in the thread that hears from the browser, which cannot wait for itself.
        if self._listener not in (None, threading.get_ident()) and not self._drawn.wait(_PATIENCE):
            return False
        self._drawn.clear()
        return True


class Playhead:
    """Mesa's Step and Play call `step`, and its Reset makes a new instance from the `model_params`."""

    def __init__(self, desk: Desk, pace: Pace, reset: bool = True) -> None:
        self._desk, self._pace = desk, pace
        if reset:
            desk.act("reset")
        self._run = desk.run

    @property
    def time(self) -> float:
        return self._run.time

    steps = time

    @property
    def running(self) -> bool:
        return self._desk.run.running

    def step(self) -> None:
        if self._pace.ready():
            with self._desk.lock:
                # A step that was waiting when Reset came must leave the new run at time 0.
                if self._run is self._desk.run:
                    self._desk.act("step")
