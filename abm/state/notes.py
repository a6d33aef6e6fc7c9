"""What a run tells its reader beside the measures."""

import warnings
from typing import Any

from abm.arrays import State
from abm.errors import Caveat
from abm.state.clock import Clock

EVENT_COLUMNS = ("time", "intervention", "action", "change", "who")


class Notes:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.caveats: list[str] = []
        self.events: list[list[Any]] = []
        """Rows of EVENT_COLUMNS."""
        self.ended: str | None = None
        """Why the run cannot go on, once it cannot."""

    def warn(self, caveat: str) -> None:
        """Say something once: as a warning now, and in a study's report."""
        if caveat not in self.caveats:
            self.caveats.append(caveat)
            warnings.warn(caveat, Caveat, stacklevel=2)

    def log(self, source: Any, action: str, change: str, who: str = "everybody") -> None:
        self.events.append([self._clock.now, str(source), action, change, who])

    def state(self) -> State:
        return {"caveats": self.caveats, "events": self.events, "ended": self.ended}

    def restore(self, state: State) -> None:
        self.caveats = state["caveats"]
        self.events = state["events"]
        self.ended = state["ended"]
