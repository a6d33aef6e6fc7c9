"""The settings in force: the scenario, under a stack of changes.

A later layer wins, and taking one away reverts it. A layer may be aimed at some agents; those under the same
layers form a segment, which is one row of the kernels' tables of rules.
"""

import itertools
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from abm.arrays import Bools, Ints, State
from abm.engine.population import Population
from abm.engine.streams import RandomStreams
from abm.errors import InputError
from abm.kernels.draws import LOT
from abm.settings.keys import lookup
from abm.settings.scope import side_of
from abm.settings.wording import describe
from abm.simulation.scenario import Scenario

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
    earlier: list[float] = field(default_factory=list)
    """For a ramp that repeats, how far each earlier firing came. They apply in turn, before `progress`."""


class Layers:
    def __init__(self, scenario: Scenario, luck: RandomStreams) -> None:
        self._base = scenario.with_settings({"interventions": []})
        self._luck = luck
        self._stack: list[Layer] = []
        self._resolved: dict[tuple[int, ...], Scenario] = {}

    @property
    def general(self) -> Scenario:
        """The settings of an agent at whom nothing is aimed."""
        return self._settings_under(())

    def add(self, layer: Layer) -> None:
        """Put a layer on top. A repeated intervention replaces its own, so that the stack stays short."""
        stack = [*self._stack, layer]
        below = next((each for each in self._stack[::-1] if each.changes.keys() & layer.changes.keys()), None)
        if below and layer.progress < 1 and (below.owner, below.aim) == (layer.owner, layer.aim):
            layer.earlier, layer.unset = _still_felt([*below.earlier, below.progress]), below.unset
            stack = [each for each in stack if each is not below]
        self._replace(_without_hidden(stack, layer))

    def advance(self, owner: str, progress: float) -> None:
        """Move the owner's latest layer along its ramp."""
        layer = next(layer for layer in reversed(self._stack) if layer.owner == owner)
        layer.progress = progress
        self._replace(_without_hidden(self._stack, layer))

    def remove(self, owner: str) -> None:
        self._replace([layer for layer in self._stack if layer.owner != owner])

    def divide(self, population: Population) -> None:
        """Sort the agents of the pool into segments."""
        population.segments, population.records["segment"][population.pool] = self.segments(
            population, population.pool
        )

    def settings_of(self, population: Population, row: int) -> Scenario:
        if population.records["present"][row]:
            return population.segments[int(population.records["segment"][row])]
        return self.segments(population, np.array([row]))[0][0]

    def segments(self, population: Population, rows: Ints) -> tuple[list[Scenario], Ints]:
        """The distinct settings in force for these agents, and each agent's number among them."""
        segment = np.zeros(len(rows), np.int64)
        under: list[tuple[int, ...]] = [()]
        for number, layer in enumerate(self._stack):
            if layer.aim is not None and side_of(layer.changes) == population.side:
                halves = 2 * segment + self.reached(population, rows, layer.aim)
                used = np.bincount(halves) > 0
                segment = (np.cumsum(used) - 1)[halves]
                under = [under[half // 2] + (number,) * (half % 2) for half in np.flatnonzero(used).tolist()]
        return [self._settings_under(aimed) for aimed in under or [()]], segment

    def reached(self, population: Population, rows: Ints, aim: Aim) -> Bools:
        reached = np.ones(len(rows), bool)
        if "share" in aim:
            lots = self._luck.uniform(LOT, rows, population.number)
            reached &= (aim["share"][0] <= lots) & (lots < aim["share"][1])
        if "group" in aim:
            reached &= population.records["group"][rows] == aim["group"]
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
            value, target = lookup(start, key), lookup(end, key)
            value = layer.unset.get(key) if value is None else value
            for progress in (*layer.earlier, layer.progress):
                if progress == 1:
                    value = target
                elif not isinstance(value, int | float) or math.isinf(value):
                    raise InputError(
                        f"A ramp cannot start from {key} = {describe(value)}. Set it to a number first."
                    )
                else:
                    value += (target - value) * progress
                    value = round(value) if isinstance(target, int) else value
            values[key] = value
        return values


def _still_felt(ramps: list[float]) -> list[float]:
    """The last of these ramps, back to where what lies under them no longer shows in a float."""
    weights = itertools.accumulate(reversed(ramps), lambda left, done: left * (1 - done), initial=1.0)
    return ramps[-sum(weight > 1e-20 for weight in weights) :]


def _without_hidden(stack: list[Layer], layer: Layer) -> list[Layer]:
    """A finished layer hides its owner's earlier changes for good, since they revert together."""
    for each in stack:
        if each is not layer and layer.progress == 1 and (each.owner, each.aim) == (layer.owner, layer.aim):
            each.changes = {key: value for key, value in each.changes.items() if key not in layer.changes}
    return [each for each in stack if each.changes]
