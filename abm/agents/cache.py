"""The Mesa agents of one population. They are made on first use, since a million of them take seconds."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from abm.agents.members import Member
from abm.arrays import Ints, State
from abm.engine.population import Population
from abm.errors import InputError
from abm.simulation.scenario import Scenario

if TYPE_CHECKING:
    from abm.model import Model

Kind = TypeVar("Kind", bound=Member)
_MESA_ATTRIBUTES = {"model", "unique_id", "pos", "row"}


class Roster(Generic[Kind]):
    def __init__(self, model: "Model", population: Population, stock: type[Kind], update: str) -> None:
        """`update` names the method of `stock` that the kernels stand in for."""
        self._model, self._population, self._stock, self._update = model, population, stock, update
        self._agents: dict[int, Kind] = {}
        self._departed: dict[int, Kind] = {}

    def __getitem__(self, row: int) -> Kind:
        if row not in self._agents and row not in self._departed:
            settings = self._model._simulation.layers.settings_of(self._population, row)
            self._agents[row] = self._class(settings)(self._model, row)
            if not self._population.records["present"][row]:
                self.dismiss([row])
        return self._agents[row] if row in self._agents else self._departed[row]

    def present(self) -> list[Kind]:
        return [self[row] for row in self._population.present.tolist()]

    def scripted(self) -> list[bool]:
        """For each segment, whether its update needs Python."""
        return [
            callable(getattr(settings, self._population.side).impact)
            or self._overrides(settings, self._update)
            for settings in self._population.segments
        ]

    def stepping(self) -> Ints:
        """The rows of agents with a `step` of their own."""
        steps = [self._overrides(settings, "step") for settings in self._population.segments]
        rows = self._population.present
        return rows[self._population.by_segment(steps, rows)] if any(steps) else rows[:0]

    def recast(self) -> None:
        """Drop the agents whose class the settings have changed, and make those of a subclass now.

        A subclass's `__init__` may draw random numbers, so its turn must not depend on who looks first.
        """
        classes = [self._class(settings) for settings in self._population.segments]
        segment, present = self._population.records["segment"], self._population.present
        for row, agent in list(self._agents.items()):
            if type(agent) is not classes[segment[row]]:
                self._model.deregister_agent(self._agents.pop(row))
        if any(own := [kind is not self._stock for kind in classes]):
            for row in present[self._population.by_segment(own, present)].tolist():
                self[row]

    def dismiss(self, rows: Iterable[int]) -> None:
        for row in rows:
            if row in self._agents:
                self._departed[row] = self._agents.pop(row)
                self._model.deregister_agent(self._departed[row])

    def state(self) -> State:
        attributes = {
            row: {name: value for name, value in vars(agent).items() if name not in _MESA_ATTRIBUTES}
            for row, agent in (self._agents | self._departed).items()
        }
        return {"attributes": {row: own for row, own in attributes.items() if own}}

    def restore(self, state: State) -> None:
        for row, attributes in state["attributes"].items():
            agent: object = self[row]
            vars(agent).update(attributes)

    def _class(self, settings: Scenario) -> type[Kind]:
        kind: Any = getattr(settings, self._population.side).agent or self._stock
        if not issubclass(kind, self._stock):
            raise InputError(
                f"{self._population.side}.agent must be a subclass of abm.{self._stock.__name__}, "
                f"and {kind.__name__} is not."
            )
        return kind  # type: ignore[no-any-return]

    def _overrides(self, settings: Scenario, method: str) -> bool:
        return getattr(self._class(settings), method) is not getattr(self._stock, method)
