"""The settings in force: the scenario, under a stack of changes called layers.

A later layer wins, and taking one away reverts it. A layer may be aimed at some of the agents.
"""

import itertools
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, get_args

import numpy as np

from abm.arrays import Bools, Floats, Ints, State
from abm.errors import InputError
from abm.settings.core import CoreScenario
from abm.settings.explain import field_of
from abm.settings.keys import lookup
from abm.settings.wording import describe

_MOST_RECENT = 8
Aim = dict[str, Any]
"""Conditions that an agent must meet: its lot within `share`, its `group`, and its row among `rows`.

With `drawn`, the rows under `newcomers_from` must be among those, and only later ones go by their lots.
"""


@dataclass(eq=False)
class Layer:
    owner: str
    changes: dict[str, Any]
    aim: Aim | None = None
    per_agent: bool = False
    """If so, it changes one key to an array, with a value for each of the aim's `rows`, which are sorted."""
    ramps: list[float] = field(default_factory=list)
    """On a ramp, the share of the way that each firing has moved the values, from those under this layer."""
    unset: dict[str, float] = field(default_factory=dict)
    """The numbers from which a ramp starts where a key is off."""

    def repeats(self, other: "Layer") -> bool:
        return self.owner == other.owner and not (self.per_agent or other.per_agent) and self.aim == other.aim

    def widens(self, other: "Layer") -> bool:
        """Whether it makes the same change as `other` to further rows, as a repeated `who.top` does."""
        if self.per_agent or other.per_agent or self.ramps or other.ramps:
            return False
        mine, theirs = self.aim or {}, other.aim or {}
        alike = self.owner == other.owner and mine | {"rows": None} == theirs | {"rows": None}
        return alike and "rows" in mine and "rows" in theirs and self.changes == other.changes

    def ramped(self, key: str, value: Any, target: Any) -> Any:
        """Where this layer's ramp has taken `value`, a number or an array."""
        if self.ramps[0] < 1 and (isinstance(value, str) or not np.isfinite(np.array(value, float)).all()):
            start = describe(value if np.ndim(value) == 0 else math.inf)
            raise InputError(f"A ramp cannot start from {key} = {start}. Set it to a number first.")
        for progress in self.ramps:
            value = target if progress == 1 else value + (target - value) * progress
            value = np.rint(value) if isinstance(target, int) else value
        return value


class Layers:
    def __init__(self, scenario: CoreScenario) -> None:
        self._base = scenario.with_settings({"interventions": []})
        self.version = 0
        """Goes up with every change."""
        self._recent: deque[tuple[list[tuple[str, Any]], CoreScenario]] = deque(maxlen=_MOST_RECENT)
        self.replace([])

    @property
    def general(self) -> CoreScenario:
        """The settings of an agent at whom nothing is aimed."""
        return self.settings_under(())

    def add(self, layer: Layer) -> None:
        """Put a layer on top.

        A repeated change takes the place of its last, so that the stack stays short.
        """
        stack = self.stack
        below = next((each for each in stack[::-1] if each.changes.keys() & layer.changes.keys()), None)
        if below and layer.ramps and layer.repeats(below):
            layer = replace(layer, ramps=_still_felt(below.ramps or [1.0]) + layer.ramps, unset=below.unset)
            stack = [each for each in stack if each is not below]
        elif below and layer.widens(below):
            assert layer.aim and below.aim
            rows = sorted({*below.aim["rows"], *layer.aim["rows"]})
            layer = replace(layer, aim=layer.aim | {"rows": rows})
            stack = [each for each in stack if each is not below]
        self.replace(_without_hidden([*stack, layer], layer))

    def add_checked(self, layer: Layer, general: CoreScenario) -> None:
        """As `add`, given the general settings that result, which saves validating them."""
        self.add(layer)
        self._resolved[()] = general

    def add_values(self, owner: str, key: str, rows: Ints, values: Floats) -> None:
        """Give each of these rows its own value of a key."""
        self.drop_values(owner, key, rows)
        stack = self.stack
        below = next((each for each in stack[::-1] if key in each.changes), None)
        if below and below.per_agent and below.aim and below.owner == owner:
            rows = np.concatenate([rows, below.aim["rows"]])
            values = np.concatenate([values, below.changes[key]])
            stack = [each for each in stack if each is not below]
        order = np.argsort(rows)
        self.replace([*stack, Layer(owner, {key: values[order]}, {"rows": rows[order]}, per_agent=True)])

    def drop_values(self, owner: str, key: str, rows: Ints) -> None:
        """Undo the owner's `add_values` for these rows."""
        stack = []
        for layer in self.stack:
            if not (layer.per_agent and layer.aim and layer.owner == owner and key in layer.changes):
                stack.append(layer)
                continue
            kept = ~np.isin(layer.aim["rows"], rows)
            if kept.any():
                changes = {key: layer.changes[key][kept]}
                stack.append(replace(layer, changes=changes, aim={"rows": layer.aim["rows"][kept]}))
        self.replace(stack)

    def advance(self, owner: str, progress: float) -> None:
        """Move the owner's latest layer along its ramp."""
        layer = next(layer for layer in reversed(self.stack) if layer.owner == owner)
        layer.ramps = [*layer.ramps[:-1], progress]
        self.replace(_without_hidden(self.stack, layer))

    def remove(self, owner: str) -> None:
        self.replace([layer for layer in self.stack if layer.owner != owner])

    def replace(self, stack: list[Layer]) -> None:
        self.stack = stack
        self.version += 1
        self._resolved: dict[tuple[int, ...], CoreScenario] = {}

    def settings_under(self, aimed: tuple[int, ...]) -> CoreScenario:
        """The settings under the layers for everybody, and the aimed ones with these numbers."""
        if aimed not in self._resolved:
            changes: dict[str, Any] = {}
            for number, layer in enumerate(self.stack):
                if layer.aim is None or number in aimed:
                    changes |= self._on_ramp(layer, changes) if layer.ramps else layer.changes
            self._resolved[aimed] = self._changed_by(changes) if changes else self._base
        return self._resolved[aimed]

    def _changed_by(self, changes: dict[str, Any]) -> CoreScenario:
        """A change that comes again and again is validated only once."""
        items = list(changes.items())
        for earlier, scenario in self._recent:
            if earlier == items:
                return scenario
        scenario = self._base.with_settings(changes)
        self._recent.appendleft((items, scenario))
        return scenario

    def values_for(self, key: str, rows: Ints, reached: Callable[[Ints, Aim | None], Bools]) -> Floats:
        """A numeric key's value for each of these rows, with NaN where it is off."""
        values = np.full(len(rows), lookup(self._base, key), float)
        for layer in (layer for layer in self.stack if key in layer.changes):
            mask = reached(rows, layer.aim)
            target = layer.changes[key]
            if layer.per_agent and layer.aim:
                target = target[layer.aim["rows"].searchsorted(rows[mask])]
            else:
                target = lookup(self._base.with_settings({key: target}), key)
            if layer.ramps:
                start = np.where(np.isnan(values[mask]), layer.unset.get(key, np.nan), values[mask])
                target = layer.ramped(key, start, target)
            values[mask] = target
        return values

    def value_of(self, key: str, number: float) -> Any:
        """One of `values_for`, as the key takes it."""
        if math.isnan(number):
            return None
        kind = getattr(field_of(type(self._base), key), "annotation", float)
        return bool(number) if bool in (kind, *get_args(kind)) else float(number)

    def state(self) -> State:
        names = ("owner", "changes", "aim", "per_agent", "ramps", "ramp_origins")
        rows = ((x.owner, x.changes, x.aim, x.per_agent, x.ramps, x.unset) for x in self.stack)
        return {"layers": [dict(zip(names, row, strict=True)) for row in rows]}

    def restore(self, state: State) -> None:
        self.replace(
            [
                Layer(x["owner"], x["changes"], x["aim"], x["per_agent"], x["ramps"], x["ramp_origins"])
                for x in state["layers"]
            ]
        )

    def _on_ramp(self, layer: Layer, under: dict[str, Any]) -> dict[str, Any]:
        start, end = (self._base.with_settings(each) for each in (under, under | layer.changes))
        values = {}
        for key in layer.changes:
            origin = lookup(start, key)
            if origin is None:
                origin = layer.unset.get(key)
            values[key] = float(layer.ramped(key, origin, lookup(end, key)))
        return values


def _still_felt(ramps: list[float]) -> list[float]:
    """The last of these ramps, back to where what lies under them no longer shows in a float."""
    weights = itertools.accumulate(reversed(ramps), lambda left, done: left * (1 - done), initial=1.0)
    return ramps[-sum(weight > 1e-20 for weight in weights) :]


def _without_hidden(stack: list[Layer], layer: Layer) -> list[Layer]:
    """A finished layer hides its owner's earlier changes for good, since they revert together."""
    if layer.ramps and layer.ramps[-1] < 1:
        return stack
    layer.ramps = []
    shown = (
        replace(each, changes={k: v for k, v in each.changes.items() if k not in layer.changes})
        if each is not layer and each.repeats(layer)
        else each
        for each in stack
    )
    return [each for each in shown if each.changes]
