"""The Mesa agents of one population. They are made on first use, since a million of them take seconds."""

from typing import Any, Generic, TypeVar

from abm.agents.members import Contacts, Member, StockRules
from abm.arrays import Ints, State
from abm.errors import InputError
from abm.settings.core import CoreScenario
from abm.state.mesa_versions import MAKING
from abm.state.population import Population

Kind = TypeVar("Kind", bound=Member)
Stock = TypeVar("Stock")
_NOT_OWN = {"model", "unique_id", "row", "_parts"}


class AgentCache(Generic[Kind]):
    # `Behaviour` gives these two, once it and the platform's policy exist.
    stock_rules: StockRules
    contacts: Contacts

    def __init__(self, model: Any, population: Population, stock: type[Kind]) -> None:
        self.population = population
        self._model = model
        self._stock = stock
        self._present: dict[int, Kind] = {}
        self._departed: dict[int, Kind] = {}

    def __getitem__(self, row: int) -> Kind:
        home = self._present if row in self._present or self._is_present(row) else self._departed
        if row not in home:
            home[row] = make_agent(self._class(self.population.settings_of(row)), self._model, row)
        return home[row]

    def present(self) -> list[Kind]:
        return [self[row] for row in self.population.present.tolist()]

    def has_own_rule(self, settings: CoreScenario) -> bool:
        """Whether an agent under these settings overrides the method by which it moves."""
        return self._overrides(settings, "next_taste" if self.population.side == "users" else "next_style")

    def stepping(self) -> Ints:
        """The rows of agents with a `step` of their own."""
        return self._rows_where(lambda settings: self._overrides(settings, "step"))

    def refresh(self) -> None:
        """Drop the agents whose class the settings have changed, and make those of a subclass now.

        A subclass's `__init__` may draw random numbers, so its turn must not depend on who looks first.
        """
        if self._present:
            classes = self.population.setting(self._class).tolist()
            wanted = dict(zip(self.population.present.tolist(), classes, strict=True))
            self._departed |= {row: agent for row, agent in self._present.items() if row not in wanted}
            self._present = {
                row: agent for row, agent in self._present.items() if type(agent) is wanted.get(row)
            }
        for row in self._rows_where(lambda settings: self._class(settings) is not self._stock).tolist():
            self[row]

    def attributes(self) -> dict[int, State]:
        """What a researcher has stored on each agent, by row."""
        found = {row: own_attributes(agent) for row, agent in (self._present | self._departed).items()}
        return {row: own for row, own in found.items() if own}

    def revive(self) -> None:
        """Make a restored model's subclassed agents without their `__init__`, whose work is restored too."""
        for row in self._rows_where(lambda settings: self._class(settings) is not self._stock).tolist():
            self._present[row] = make_agent(
                self._class(self.population.settings_of(row)), self._model, row, init=self._stock
            )

    def _is_present(self, row: int) -> bool:
        return bool(self.population.records["present"][row])

    def _rows_where(self, test: Any) -> Ints:
        rows = self.population.present
        return rows[self.population.setting(test)] if self.population.anybody_has(test) else rows[:0]

    def _class(self, settings: CoreScenario) -> type[Kind]:
        side = self.population.side
        return subclass(f"{side}.agent", getattr(settings, side).agent, self._stock)

    def _overrides(self, settings: CoreScenario, method: str) -> bool:
        return getattr(self._class(settings), method) is not getattr(self._stock, method)


def subclass(key: str, kind: type[Stock] | None, stock: type[Stock]) -> type[Stock]:
    """The class that an `agent` key names, or else the stock one."""
    if kind and not issubclass(kind, stock):
        raise InputError(f"{key} must be a subclass of abm.{stock.__name__}, and {kind.__name__} is not.")
    return kind or stock


def make_agent(kind: Any, model: Any, *row: int, init: Any = None) -> Any:
    """An instance of `kind`. With `init`, only that class's `__init__` runs."""
    making = MAKING.set(model)
    try:
        agent = kind.__new__(kind)
        (init or kind).__init__(agent, model, *row)
    finally:
        MAKING.reset(making)
    return agent


def own_attributes(agent: Any) -> State:
    own = {name: value for name, value in vars(agent).items() if name not in _NOT_OWN}
    return {name: value for name, value in own.items() if name != "pos" or value is not None}
