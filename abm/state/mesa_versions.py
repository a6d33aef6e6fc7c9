"""Mesa's classes as we build on them, with everything that differs between Mesa 3.3 and 3.5."""

import inspect
import itertools
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from importlib.metadata import version
from random import Random
from typing import TYPE_CHECKING, Any, Generic, NoReturn, Self, TypeVar

import mesa
import numpy as np
from mesa.agent import AgentSet

from abm.errors import InputError

_AT_LEAST_3_5 = tuple(map(int, version("mesa").split(".")[:2])) >= (3, 5)
if _AT_LEAST_3_5:
    from mesa.time import Event, EventList
else:
    from mesa.experimental.devs.eventlist import EventList
    from mesa.experimental.devs.eventlist import SimulationEvent as Event

__all__ = [
    "MAKING",
    "Agents",
    "EventList",
    "MesaAgent",
    "MesaModel",
    "NamedEvent",
    "collector_of",
    "last_own_id",
    "own_agents",
    "restore_own_agents",
    "unseeded_iteration",
]

MAKING: ContextVar[Any] = ContextVar("making", default=None)
"""The model that is making one of its agents now."""

Kind = TypeVar("Kind", covariant=True)

if TYPE_CHECKING:
    # Mesa ships no types, and a class with an untyped base would accept any misspelt name.

    class _Event:
        def __init__(self, time: float, function: Callable[[], None]) -> None: ...
        def cancel(self) -> None: ...

    class _Agent:
        unique_id: int
        pos: Any
        random: Random
        rng: np.random.Generator

        def __init__(self, model: Any) -> None: ...
        def step(self) -> None: ...
        def advance(self) -> None: ...

    class _Model:
        random: Random
        rng: np.random.Generator
        data_registry: Any
        _all_agents: Any

        def __init__(self, rng: int) -> None: ...
        def register_agent(self, agent: Any) -> None: ...
        def deregister_agent(self, agent: Any) -> None: ...
        def run_model(self) -> None: ...
        def reset_rng(self, rng: Any = None) -> None: ...
        def reset_randomizer(self, seed: int | None = None) -> None: ...

    class _AgentSet(Generic[Kind]):
        random: Random

        def __init__(self, agents: Iterable[Kind], random: Random) -> None: ...
        def __len__(self) -> int: ...
        def __iter__(self) -> Iterator[Kind]: ...
        def __getitem__(self, place: int) -> Kind: ...
        def get(
            self, attr_names: Any, handle_missing: str = "error", default_value: Any = None
        ) -> list[Any]: ...
        def set(self, attr_name: str, value: Any) -> Self: ...
        def agg(self, attribute: str, func: Any) -> Any: ...
        def add(self, agent: Any) -> None: ...
        def discard(self, agent: Any) -> None: ...
        def remove(self, agent: Any) -> None: ...

else:
    _Agent = mesa.Agent
    _Model = mesa.Model
    _Event = Event

    class _AgentSet(AgentSet, Generic[Kind]):
        pass


class NamedEvent(_Event):
    """Mesa's event holds its callback weakly and breaks ties by a global counter. This keeps its own."""

    def __init__(
        self, name: str, time: float, counter: int, order: float, handler: Callable[[], None]
    ) -> None:
        super().__init__(time, handler)
        self.name = name
        self.time = time
        self.unique_id = counter
        self.priority = order
        self._handler = handler

    def execute(self) -> None:
        self._handler()


class MesaAgent(_Agent):
    """An agent that the model makes and lists by itself: a user, a creator or the platform."""

    def __init__(self, model: Any, unique_id: int) -> None:
        if MAKING.get() is not model:
            self.create_agents()
        super().__init__(model)
        # Mesa numbers agents in the order of their making, and ours are made on first use.
        self.unique_id = unique_id

    @classmethod
    def create_agents(cls, *args: Any, **kwargs: Any) -> NoReturn:
        raise InputError(
            f"The model makes each {cls.__name__} itself. Set users.count or users.arrival_rate for more "
            "agents, and users.agent for their class, or the same keys of `creators`."
        )

    from_dataframe = create_agents

    def __str__(self) -> str:
        return repr(self)  # Mesa 3.5's own shows the `unique_id`, and not the id of a data file


class MesaModel(_Model):
    """Mesa's registry holds only the researcher's own `mesa.Agent`s, numbered −1, −2, and so on."""

    scenario: Any = None  # in place of Mesa 3.5's own kind of scenario

    def __init__(self, seed: int) -> None:
        super().__init__(rng=seed)
        del self.__dict__["step"]  # Mesa's wrapper, which would keep a second clock
        self._last_own_id = 0

    def register_agent(self, agent: Any) -> None:
        # Mesa 3.3 keeps a counter for each model, which would keep the model alive for ever.
        getattr(mesa.Agent, "_ids", {}).pop(self, None)
        if not isinstance(agent, MesaAgent):
            super().register_agent(agent)
            agent.unique_id = self._last_own_id = self._last_own_id - 1
        elif MAKING.get() is not self and not _is_present(agent):
            raise InputError(
                f"{agent!r} has left, and cannot come back. To keep a creator away for a while, ban it."
            )

    def deregister_agent(self, agent: Any) -> None:
        if isinstance(agent, MesaAgent):
            getattr(agent, "remove")()  # noqa: B009
        else:
            super().deregister_agent(agent)

    def schedule_event(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise InputError("Schedule a function with abm.at(time, function), so that forks keep it.")

    def observe(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise InputError(
            "A model sends no Mesa signals. Use record.measures, or abm.at(0, function, every=1)."
        )

    def notify(self, *args: Any, **kwargs: Any) -> None:
        """Mesa 3.5 signals each new agent. Nobody can subscribe, so there is nobody to tell."""

    schedule_recurring = schedule_event
    unobserve = batch = suppress = clear_all_subscriptions = observe


class Agents(_AgentSet[Kind]):
    """An `AgentSet` that never activates an agent who has left.

    Mesa's own relies on such an agent being garbage collected, and ours can still be looked at.
    """

    def do(self, method: str | Callable[..., Any], *args: Any, **kwargs: Any) -> Self:
        self.map(method, *args, **kwargs)
        return self

    def shuffle_do(self, method: str | Callable[..., Any], *args: Any, **kwargs: Any) -> Self:
        self.shuffle().map(method, *args, **kwargs)
        return self

    def map(self, method: str | Callable[..., Any], *args: Any, **kwargs: Any) -> list[Any]:
        present = (agent for agent in list(self) if _is_present(agent))
        if isinstance(method, str):
            return [getattr(agent, method)(*args, **kwargs) for agent in present]
        return [method(agent, *args, **kwargs) for agent in present]

    def select(self, filter_func: Callable[[Kind], Any] | None = None, *args: Any, **kwargs: Any) -> Self:
        return self._alike(AgentSet.select(self, filter_func, *args, **kwargs))

    def shuffle(self, inplace: bool = False) -> Self:
        return self._alike(AgentSet.shuffle(self, inplace))

    def sort(self, key: Callable[[Kind], Any] | str, ascending: bool = False, inplace: bool = False) -> Self:
        return self._alike(AgentSet.sort(self, key, ascending, inplace))

    def groupby(self, by: Callable[[Kind], Any] | str, result_type: str = "agentset") -> Any:
        grouped = AgentSet.groupby(self, by, result_type)
        if result_type == "agentset":
            grouped.groups = {key: self._alike(agents) for key, agents in grouped}
        return grouped

    def _alike(self, agents: Any) -> Self:
        return agents if isinstance(agents, type(self)) else type(self)(agents, self.random)

    def _from_iterable(self, agents: Iterable[Kind]) -> Self:
        """For the set operators, such as `|` and `-`."""
        return self._alike(agents)


def own_agents(model: MesaModel) -> list[Any]:
    """The researcher's own `mesa.Agent`s."""
    return list(model._all_agents)


def last_own_id(model: MesaModel) -> int:
    return model._last_own_id


def restore_own_agents(model: MesaModel, agents: Iterable[Any], last_id: int) -> None:
    """Register a copied model's own agents, under the numbers that they had."""
    for agent in agents:
        # One that is being unpickled with this model gets its attributes only later.
        kept = vars(agent).setdefault("unique_id", None)
        model.register_agent(agent)
        vars(agent).update(model=model, unique_id=kept)
    model._last_own_id = last_id


def _is_present(agent: Any) -> bool:
    return (
        getattr(agent, "present", True) if isinstance(agent, MesaAgent) else agent in agent.model._all_agents
    )


def collector_of(records: list[dict[str, float]], steps: int) -> Any:
    """A `DataCollector` that holds a run's records where `mesa.batch_run` looks for them."""
    collector = mesa.DataCollector()
    times = [record["time"] for record in records]
    if _AT_LEAST_3_5:
        collector._collection_steps = [int(time) for time in times]
    else:  # entry i is what was known after step i + 1, and the last step may be a part of a unit
        latest = np.searchsorted(times, [*range(1, steps), np.inf], side="right") - 1
        records = [records[place] for place in latest]
    for name in dict.fromkeys(itertools.chain(*records)):
        collector.model_reporters[name] = name
        collector.model_vars[name] = [record.get(name, np.nan) for record in records]
    return collector


def unseeded_iteration() -> int:
    """The iteration for which `mesa.batch_run` is making a model now, if it has no seed for it, or else 0.

    Mesa expects each such model to differ, but hands them all the same arguments. Only its frame tells them
    apart: a count of the models made would depend on how the runs are shared among processes.
    """
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__") != "mesa.batchrunner":
        frame = frame.f_back
    if frame is None or "model" in frame.f_locals:
        return 0
    match frame.f_locals.get("run"):
        case (_, int(iteration), dict(arguments)):
            return 0 if _has_seed(arguments) else iteration
    raise InputError(
        f"The batch_run of Mesa {version('mesa')} does not show its iteration, so its runs might all be the "
        "same. Use Mesa 3.3 or 3.5, or abm.Study with replicates."
    )


def _has_seed(arguments: dict[str, Any]) -> bool:
    """Mesa 3.5 passes its seed as `rng`, or as `seed` to a subclass that has such a parameter."""
    return _AT_LEAST_3_5 and arguments.get("rng", arguments.get("seed")) is not None
