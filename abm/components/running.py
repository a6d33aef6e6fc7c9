"""A run's components: making them, calling their hooks, and keeping their state."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from abm.arrays import Records, State
from abm.components.contract import Component, state_variables
from abm.components.declarations import Event
from abm.components.feed_access import Services
from abm.errors import InputError, suggestion
from abm.kernels.layout import VISIT_RECORD
from abm.measures.descriptions import family
from abm.measures.observer import as_number
from abm.measures.window import Window
from abm.state.clock import Order
from abm.state.log import Responses

_STORED_FIELDS = {
    "times": "time",
    "users": "user",
    "creators": "creator",
    "items": "item",
    "liked": "liked",
    "skipped": "skipped",
    "positions": "position",
}


class Components:
    def __init__(
        self, kinds: Sequence[type[Component]], services: Services, files: Mapping[str, State]
    ) -> None:
        self.all = [kind(services, files.get(kind.name, {})) for kind in kinds]
        self._clock, self._readers = services.context.clock, services.context.log.readers
        self._unread: list[Records] = []
        services.admission.on_arrival = [each.arrive for each in self.all]
        services.admission.adjustments = [each.starting_vectors for each in self.all]
        self._clock.on("observe", Order.OBSERVE, self._observe)
        for component in self.all:
            for method, event in component._events.items():
                self._clock.on(
                    f"{component.name}.{event.name}",
                    event.order,
                    partial(self._happen, component, method, event),
                )

    def start(self) -> None:
        for component in self.all:
            for event in component._events.values():
                self._repeat(component, event)
            component.start()

    def refresh(self) -> None:
        for component in self.all:
            component.refresh()
        if not self._clock.pending("observe"):
            self._listen(any(each.observes() for each in self.all))

    def named(self, name: str) -> Component:
        known = {each.name: each for each in self.all}
        if name not in known:
            raise InputError(f"There is no component {name!r}. {suggestion(name, known)}")
        return known[name]

    def measure(self, component: Component, window: Window) -> dict[str, float]:
        values = dict(component.measure(window))
        for name in values:
            if name not in component.measures and family(name) == name:
                raise InputError(
                    f"{type(component).__name__}.measure returned {name!r}, which its `measures` do not "
                    f"describe. {suggestion(name, component.measures)}"
                )
        return {
            name: as_number(f"{component.name}'s measure {name!r}", value) for name, value in values.items()
        }

    def tallies(self) -> dict[str, float]:
        return {name: total for each in self.all for name, total in each.measure_tallies().items()}

    def state(self) -> State:
        unread, states = self._joined(), {}
        for component in self.all:
            variables = state_variables(type(component))
            states[component.name] = {each.key: each.__get__(component) for each in variables}
        return {"states": states, "unread": {key: unread[field] for key, field in _STORED_FIELDS.items()}}

    def restore(self, state: State) -> None:
        self._unread = [np.zeros(len(state["unread"]["times"]), VISIT_RECORD)]
        for key, field in _STORED_FIELDS.items():
            self._unread[0][field] = state["unread"][key]
        if self._clock.pending("observe"):
            self._readers["components"] = self._keep
        # A stock component that is newer than the checkpoint was off in it, and keeps its initial state.
        for component in (each for each in self.all if each.name in state["states"]):
            for each in state_variables(type(component)):
                if each.key not in state["states"][component.name]:
                    raise InputError(f"This checkpoint has no {each.key!r} for {type(component).__name__}.")
                each.__set__(component, state["states"][component.name][each.key])

    def _listen(self, wanted: bool) -> None:
        if wanted:
            self._readers["components"] = self._keep
            self._clock.schedule("observe", self._clock.next_tick())
        else:
            self._readers.pop("components", None)

    def _keep(self, responses: Responses) -> None:
        """In continuous time the records lie in a buffer that is used again."""
        self._unread.append(responses.visits if self._clock.whole_times else responses[:].visits)

    def _joined(self) -> Records:
        if len(self._unread) == 1:
            return self._unread[0]
        return np.concatenate([np.zeros(0, VISIT_RECORD), *self._unread], dtype=VISIT_RECORD)

    def _observe(self) -> None:
        responses, self._unread = Responses(self._joined()), []
        observing = [each for each in self.all if each.observes()]
        self._listen(bool(observing))
        for component in observing:
            component.observe(responses)

    def _happen(self, component: Component, method: str, event: Event) -> None:
        self._repeat(component, event)
        getattr(component, method)()

    def _repeat(self, component: Component, event: Event) -> None:
        if event.every:
            component.schedule(event.name, self._clock.next_tick(event.every))
