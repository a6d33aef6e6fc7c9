"""Taking the measures. Each observer keeps its own window, so that looking changes nothing for the others."""

import math
from collections.abc import Callable
from contextvars import ContextVar, copy_context
from typing import TYPE_CHECKING

from abm.arrays import State
from abm.errors import InputError
from abm.measures import feeds as service
from abm.measures import groups, living, targets
from abm.measures import positions as cloud
from abm.measures.window import Scene
from abm.simulation.catalogue import FOUR, MEASURES, family

if TYPE_CHECKING:
    from abm.simulation.wiring import Simulation

Family = Callable[[Scene], dict[str, float]]
"""Measures that share their work."""

_IN_OWN_MEASURE = ContextVar("in_own_measure", default=False)
"""A measure of one's own may call `model.measures()`, which must then not call it back."""


def _sampled(scene: Scene) -> dict[str, float]:
    return {"sampled": int(scene.sampled)}


def _own(scene: Scene) -> dict[str, float]:
    values: dict[str, float] = {}
    if _IN_OWN_MEASURE.get():
        return values
    for name, measure in scene.simulation.scenario.record.measures.items():
        if family(name) in MEASURES or name in ("arm", "replicate", "time"):
            raise InputError(f"record.measures: {name!r} is already a column. Choose another name.")
        inside = copy_context()
        inside.run(_IN_OWN_MEASURE.set, True)
        value = inside.run(measure, scene.simulation.model)
        try:
            values[name] = float(value)
        except (TypeError, ValueError):
            raise InputError(f"record.measures: {name!r} must return one number, not {value!r}.") from None
    return values


_FAMILIES: tuple[Family, ...] = (
    cloud.creators,
    service.feeds,
    cloud.users,
    cloud.shape,
    service.visits,
    service.agreement,
    targets.targets,
    living.churn,
    living.quality,
    living.friends,
    groups.groups,
    _sampled,
    _own,
)


class Observer:
    def __init__(self, simulation: "Simulation") -> None:
        self._simulation = simulation
        self._tallies: list[State] = []
        """The counts at the last two looks."""
        self._family_of: dict[str, Family] = {}

    def measure_all(self, *, remember: bool) -> dict[str, float]:
        scene, values = self._look(remember), dict.fromkeys(FOUR, math.nan)
        for measures in _FAMILIES:
            found = measures(scene)
            values |= found
            self._family_of |= dict.fromkeys(found, measures)
        return values

    def measure(self, name: str) -> float:
        if name not in self._family_of:
            return self.measure_all(remember=True)[name]
        return self._family_of[name](self._look(remember=True))[name]

    def state(self) -> State:
        return {"tallies": self._tallies}

    def restore(self, state: State) -> None:
        self._tallies = state["tallies"]

    def _look(self, remember: bool) -> Scene:
        earlier = [tally for tally in self._tallies if tally["time"] < self._simulation.clock.now][-1:]
        scene = Scene(self._simulation, earlier[0] if earlier else None)
        if remember:
            self._tallies = [*earlier, scene.tally]
        return scene
