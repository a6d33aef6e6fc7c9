"""The settings in force: the scenario, under a stack of changes.

A later layer wins, and taking one away reverts it. A layer may be aimed at some agents; those under the same
layers form a segment, which is one row of the kernels' tables of rules.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from abm.arrays import Bools, State
from abm.errors import InputError
from abm.kernels.draws import LOT
from abm.luck import Luck
from abm.population import Population
from abm.settings.keys import lookup
from abm.settings.reach import side_of
from abm.settings.scenario import Scenario
from abm.settings.wording import describe

Aim = dict[str, Any]
"""Conditions that an agent must meet: its lot within `share`, its `group`, and its row among `rows`."""


@dataclass
class Layer:
    owner: str
    changes: dict[str, Any]
    aim: Aim | None = None
    progress: float = 1.0
    """Under 1 on a ramp: how far each value has come from the one that lies under this layer."""
    unset: dict[str, float] = field(default_factory=dict)
    """The numbers from which a ramp starts where a key is off."""


class Layers:
    def __init__(self, scenario: Scenario, luck: Luck) -> None:
        self._base = scenario.with_settings({"interventions": []})
        self._luck = luck
        self._stack: list[Layer] = []
        self._resolved: dict[tuple[int, ...], Scenario] = {}

    @property
    def general(self) -> Scenario:
        """The settings of an agent at whom nothing is aimed."""
        return self._settings_under(())

    def add(self, layer: Layer) -> None:
        # What the same owner's new layer hides can never show again, so the stack need not grow.
        for earlier in self._stack:
            if (earlier.owner, earlier.aim) == (layer.owner, layer.aim) and layer.progress == 1:
                earlier.changes = {k: v for k, v in earlier.changes.items() if k not in layer.changes}
        self._replace([*(earlier for earlier in self._stack if earlier.changes), layer])

    def advance(self, owner: str, progress: float) -> None:
        """Move the owner's latest layer along its ramp."""
        next(layer for layer in reversed(self._stack) if layer.owner == owner).progress = progress
        self._replace(self._stack)

    def remove(self, owner: str) -> None:
        self._replace([layer for layer in self._stack if layer.owner != owner])

    def divide(self, population: Population) -> None:
        """Sort the agents into segments."""
        segment = np.zeros(len(population), np.int64)
        under: list[tuple[int, ...]] = [()]
        for number, layer in enumerate(self._stack):
            if layer.aim is not None and side_of(layer.changes) == population.side:
                halves = 2 * segment + self.reached(population, layer.aim)
                used = np.bincount(halves) > 0
                segment = (np.cumsum(used) - 1)[halves]
                under = [under[half // 2] + (number,) * (half % 2) for half in np.flatnonzero(used).tolist()]
        population.segments = [self._settings_under(aimed) for aimed in under]
        population.records["segment"] = segment

    def reached(self, population: Population, aim: Aim) -> Bools:
        rows = np.arange(len(population))
        reached = np.ones(len(population), bool)
        if "share" in aim:
            lots = self._luck.uniform(LOT, rows, population.number)
            reached &= (aim["share"][0] <= lots) & (lots < aim["share"][1])
        if "group" in aim:
            reached &= population.records["group"] == aim["group"]
        if "rows" in aim:
            reached &= np.isin(rows, aim["rows"])
        return reached

    def state(self) -> State:
        return {"stack": [dict(vars(layer)) for layer in self._stack]}

    def restore(self, state: State) -> None:
        self._replace([Layer(**layer) for layer in state["stack"]])

    def _replace(self, stack: list[Layer]) -> None:
        self._stack, self._resolved = stack, {}

    def _settings_under(self, aimed: tuple[int, ...]) -> Scenario:
        if aimed not in self._resolved:
            changes: dict[str, Any] = {}
            for number, layer in enumerate(self._stack):
                if layer.aim is None or number in aimed:
                    changes |= layer.changes if layer.progress == 1 else self._on_ramp(layer, changes)
            self._resolved[aimed] = self._base.with_settings(changes) if changes else self._base
        return self._resolved[aimed]

    def _on_ramp(self, layer: Layer, under: dict[str, Any]) -> dict[str, Any]:
        start, end = (self._base.with_settings(each) for each in (under, under | layer.changes))
        values = {}
        for key in layer.changes:
            origin, target = lookup(start, key), lookup(end, key)
            origin = layer.unset.get(key) if origin is None else origin
            if not isinstance(origin, int | float) or math.isinf(origin):
                raise InputError(
                    f"A ramp cannot start from {key} = {describe(origin)}. Set it to a number first."
                )
            value = origin + (target - origin) * layer.progress
            values[key] = round(value) if isinstance(target, int) else value
        return values
