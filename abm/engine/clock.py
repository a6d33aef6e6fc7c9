"""The one clock. Everything that happens is an event on Mesa's event list."""

import math
from collections.abc import Callable
from enum import IntEnum

from abm.arrays import State
from abm.engine.mesa_versions import EventList, NamedEvent


class Order(IntEnum):
    """The order of events at one instant."""

    VISITS = 0
    AGENT_STEPS = 1
    COLD_START = 2
    CLOSING = 3
    RECORD = 4
    INTERVENTIONS = 5  # plus the intervention's number
    TURNOVER = 1_000_000  # departures, then arrivals
    ATTACK = 1_000_001
    RETRAIN = 1_000_002


class Clock:
    """Pending events are data: a time, a priority, a counter, and a name that `act` understands."""

    def __init__(self, act: Callable[[str], None], *, whole_times: bool) -> None:
        self.now = 0.0
        self._act, self._whole_times = act, whole_times
        self._events = EventList()
        self._pending: dict[str, NamedEvent] = {}
        self._counter = 0

    def instant(self, time: float) -> float:
        """The time at which an event due at `time` happens. Rounding makes 3 × 0.1 the same as 0.3."""
        time = round(time, 9)
        return float(math.ceil(time) if self._whole_times else time)

    def next_tick(self, every: float, *, origin: float = 0.0, now_counts: bool = False) -> float:
        """The first of origin, origin + every, … that is still to come."""
        every = max(every, 1.0 if self._whole_times else 1e-6)
        count = max(0, math.floor((self.now - origin) / every))
        while (tick := self.instant(origin + count * every)) < self.now or (
            tick == self.now and not now_counts
        ):
            count += 1
        return tick

    def schedule(self, name: str, time: float, priority: int) -> None:
        """Add an event, in place of any pending one of that name."""
        time = self.instant(time)
        if name in self._pending and self._pending[name].time == time:
            return
        self.cancel(name)
        self._counter += 1
        self._add(time, int(priority), self._counter, name)

    def ensure(self, name: str, priority: int) -> bool:
        """Add an event at the next whole time, unless one of that name is pending. Returns whether it did."""
        if added := name not in self._pending:
            self.schedule(name, self.next_tick(1), priority)
        return added

    def cancel(self, name: str) -> None:
        if name in self._pending:
            self._pending.pop(name).cancel()

    def run_until(self, end: float, play: Callable[[float, float], None], going: Callable[[], bool]) -> None:
        """Handle events through the record at `end`. `play(start, stop)` makes the visits between them."""
        while going():
            stop = min([end, *(event.time for event in self._pending.values())])
            if stop > self.now:
                self._events.add_event(NamedEvent(stop, Order.VISITS, 0, "visits", self._act))
            elif not self._pending:
                return
            event = self._events.pop_event()
            if (event.time, event.priority) > (end, Order.RECORD):
                self._events.add_event(event)
                return
            if event.priority == Order.VISITS:
                play(self.now, event.time)
                self.now = event.time
            else:
                del self._pending[event.name]
                event.execute()

    def state(self) -> State:
        events = [[e.time, e.priority, e.unique_id, e.name] for e in self._pending.values()]
        return {"now": self.now, "counter": self._counter, "events": events}

    def restore(self, state: State) -> None:
        self.now, self._counter = state["now"], state["counter"]
        for event in state["events"]:
            self._add(*event)

    def _add(self, time: float, priority: int, counter: int, name: str) -> None:
        self._pending[name] = NamedEvent(time, priority, counter, name, self._act)
        self._events.add_event(self._pending[name])
