"""Everything that differs between Mesa 3.3 and 3.5."""

from collections.abc import Callable
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, NoReturn

import mesa
from mesa.agent import AgentSet

from abm.errors import InputError

if tuple(map(int, version("mesa").split(".")[:2])) >= (3, 5):
    from mesa.time import Event, EventList
else:
    from mesa.experimental.devs.eventlist import EventList
    from mesa.experimental.devs.eventlist import SimulationEvent as Event

__all__ = ["AgentSet", "EventList", "MesaAgent", "MesaModel", "NamedEvent"]

if TYPE_CHECKING:  # Mesa ships no types

    class _Untyped:
        def __init__(self, *args: Any, **kwargs: Any) -> None: ...
        def __getattr__(self, name: str) -> Any: ...

    _Agent = _Untyped
    _Model = _Untyped
    _Event = _Untyped
else:
    _Agent, _Model, _Event = mesa.Agent, mesa.Model, Event


class NamedEvent(_Event):
    """An event that is plain data. Mesa's holds its callback weakly and breaks ties by a global counter."""

    def __init__(
        self, time: float, priority: int, counter: int, name: str, act: Callable[[str], None]
    ) -> None:
        super().__init__(time, act)
        self.time, self.priority, self.unique_id, self.name, self._act = time, priority, counter, name, act

    def execute(self) -> None:
        self._act(self.name)


class MesaAgent(_Agent):
    def __init__(self, model: Any, unique_id: int) -> None:
        super().__init__(model)
        # Mesa numbers agents in the order of their making, and ours are made on first use.
        self.unique_id = unique_id
        # Mesa 3.3 keeps a counter for each model, which would keep the model alive for ever.
        getattr(mesa.Agent, "_ids", {}).pop(model, None)


class MesaModel(_Model):
    # Plain attributes, in place of Mesa 3.5's observable time and its own kind of scenario.
    scenario: Any = None
    time: float = 0.0

    def __init__(self, seed: int) -> None:
        super().__init__(rng=seed)
        del self.__dict__["step"]  # Mesa's wrapper, which would keep a second clock

    def _registered(self) -> Any:
        return AgentSet(sorted(self._all_agents, key=lambda agent: agent.unique_id), random=self.random)

    def schedule_event(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise InputError("Schedule a function with abm.at(time, function), so that forks keep it.")

    schedule_recurring = schedule_event
