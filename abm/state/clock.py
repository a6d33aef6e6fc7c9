"""The one clock. Apart from the visits, everything that happens is a named event on Mesa's event list."""

import math
from collections.abc import Callable
from enum import IntEnum

from abm.arrays import State
from abm.errors import InputError
from abm.state.mesa_versions import EventList, NamedEvent


class Order(IntEnum):
    """The order of events at one instant, after the visits that end there. The lowest comes first."""

    AGENT_STEPS = -50
    OBSERVE = -40
    PUBLISH = -35
    COMPONENTS = -30
    COLD_START = -20
    CLOSING = -10
    RECORD = 0  # then the interventions, in the order given
    TURNOVER = 10
    ATTACK = 20
    RETRAIN = 30


class Clock:
    """A pending event is only a name and a time, so that a checkpoint can hold it."""

    def __init__(self, *, whole_times: bool) -> None:
        self.now = 0.0
        self.whole_times = whole_times
        self.in_visits = False
        """Whether visits are being played, during which the settings and the population must not change."""
        self._handlers: dict[str, tuple[float, Callable[[], None]]] = {}
        self._events = EventList()
        self._pending: dict[str, NamedEvent] = {}
        self._counter = 0

    def on(self, name: str, order: float, handler: Callable[[], None]) -> None:
        """Say what the event of this name does, and where it comes within an instant."""
        self._handlers[name] = float(order), handler

    def instant(self, time: float) -> float:
        """The time at which an event due at `time` happens. Rounding makes 3 × 0.1 the same as 0.3."""
        time = round(time, 9)
        return float(math.ceil(time) if self.whole_times else time)

    def next_tick(self, every: float = 1, *, origin: float = 0.0, now_counts: bool = False) -> float:
        """The first of origin, origin + every, … that is still to come."""
        every = max(every, 1.0 if self.whole_times else 1e-6)
        count = max(0, math.floor((self.now - origin) / every))
        while True:
            tick = self.instant(origin + count * every)
            if tick > self.now or (tick == self.now and now_counts):
                return tick
            count += 1

    def schedule(self, name: str, time: float) -> None:
        """Add an event, in place of any pending one of that name."""
        time = self.instant(time)
        if name not in self._pending or self._pending[name].time != time:
            self.cancel(name)
            self._counter += 1
            self._add(name, time, self._counter)

    def pending(self, name: str) -> bool:
        return name in self._pending

    def cancel(self, name: str) -> None:
        if name in self._pending:
            self._pending.pop(name).cancel()

    def check_between_visits(self) -> None:
        if self.in_visits:
            raise InputError(
                "Settings and agents cannot change in the middle of the visits, where a method such as "
                "next_taste or recommend can only return its result. Make other changes in step()."
            )

    def advance(self, end: float, play: Callable[[float], None], through: float = Order.RECORD) -> bool:
        """Handle the next event, after `play(its time)` has made the visits before it.

        Returns False, with the clock at `end`, once it has handled the events there up to `through`.
        """
        stop = min([end, *(event.time for event in self._pending.values())])
        if stop > self.now:
            self.in_visits = True
            try:
                play(stop)
            finally:
                self.in_visits = False
            self.now = stop
        if not self._pending:
            return False
        event = self._events.pop_event()
        if (event.time, event.priority) > (end, through):
            self._events.add_event(event)
            return False
        del self._pending[event.name]
        event.execute()
        return True

    def state(self) -> State:
        events = sorted(self._pending.values(), key=lambda event: event.unique_id)
        return {"time": self.now, "events": [[event.name, event.time] for event in events]}

    def restore(self, state: State) -> None:
        self.now = state["time"]
        for name, time in state["events"]:
            if name not in self._handlers:
                raise InputError(f"This checkpoint holds an unknown event, {name!r}.")
            self.schedule(name, time)

    def _add(self, name: str, time: float, counter: int) -> None:
        self._pending[name] = NamedEvent(name, time, counter, *self._handlers[name])
        self._events.add_event(self._pending[name])
