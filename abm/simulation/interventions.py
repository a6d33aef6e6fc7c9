"""Firing, ramping and reverting interventions, and the log of what was done."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from abm.arrays import State
from abm.engine.clock import Order
from abm.engine.layers import Aim, Layer
from abm.engine.population import Population
from abm.errors import InputError, suggestion
from abm.measures.observer import Observer
from abm.settings.interventions import Intervention, When, Who
from abm.settings.scope import side_of
from abm.settings.wording import describe, describe_changes

if TYPE_CHECKING:
    from abm.simulation.wiring import Simulation

BY_HAND = "by hand"
EVENT_COLUMNS = ("time", "intervention", "action", "change", "who")


class Interventions:
    def __init__(self, simulation: "Simulation") -> None:
        self._simulation, self._clock = simulation, simulation.clock
        self._planned = simulation.scenario.interventions
        self._observers = {n: Observer(simulation) for n, planned in enumerate(self._planned) if planned.when}
        self._ramps: dict[int, float] = {}
        """When each ramp last started."""
        self.log: list[list[Any]] = []

    def start(self) -> None:
        for number, planned in enumerate(self._planned):
            if planned.when and planned.when.measure not in (known := self._simulation.recorder.columns()):
                raise InputError(
                    f"interventions.{number}.when.measure: there is no measure {planned.when.measure!r}. "
                    f"{suggestion(planned.when.measure, known)}"
                )
            if planned.who and planned.who.group is not None:
                self._population(planned).group_number(planned.who.group)  # a wrong name shows now
            self._schedule("fire", number, planned.at)

    def handle(self, action: str, number: int) -> None:
        {"fire": self._fire, "ramp": self._ramp, "revert": self._revert}[action](
            number, self._planned[number]
        )

    def set_by_hand(self, planned: Intervention) -> None:
        self._apply(Layer(BY_HAND, dict(planned.set), self._aim(planned)))
        self.note(BY_HAND, "set", describe_changes(planned.set), planned.who)

    def note(self, source: Any, action: str, change: str, who: Who | None = None) -> None:
        aimed = (
            describe_changes({k: v for k, v in vars(who).items() if v is not None}) if who else "everybody"
        )
        self.log.append([self._clock.now, str(source), action, change, aimed])

    def state(self) -> State:
        observers = {number: observer.state() for number, observer in self._observers.items()}
        return {"log": self.log, "ramps": self._ramps, "observers": observers}

    def restore(self, state: State) -> None:
        self.log, self._ramps = state["log"], state["ramps"]
        for number, observer in self._observers.items():
            observer.restore(state["observers"][number])

    def _fire(self, number: int, planned: Intervention) -> None:
        now, until = self._clock.now, math.inf if planned.until is None else planned.until
        if planned.when and not self._reached(number, planned.when):
            if (check := self._clock.next_tick(planned.when.check_every, origin=planned.at)) < until:
                self._schedule("fire", number, check)
            return
        if planned.set:
            layer = Layer(str(number), dict(planned.set), self._aim(planned))
            if planned.ramp:
                self._ramps[number] = now
                layer.progress = self._progress(number, planned)
                layer.unset = {
                    "policy.top_k": len(self._simulation.creators.present) or 1,
                    "policy.threshold": -1.0,
                }
            self._apply(layer)
            self.note(number, "ramp" if planned.ramp else "set", describe_changes(planned.set), planned.who)
            if (end := min(until, now + (planned.lasts or math.inf))) < math.inf:
                self._schedule("revert", number, end)
        if planned.call:
            self.note(number, "call", describe(planned.call))
            planned.call(self._simulation.model)
        if planned.every and (again := self._clock.next_tick(planned.every, origin=planned.at)) < until:
            self._schedule("fire", number, again)

    def _reached(self, number: int, when: When) -> bool:
        value = self._observers[number].measure(when.measure)
        return value > when.above if when.above is not None else when.below is not None and value < when.below

    def _ramp(self, number: int, planned: Intervention) -> None:
        self._simulation.layers.advance(str(number), self._progress(number, planned))
        self._simulation.refresh()

    def _progress(self, number: int, planned: Intervention) -> float:
        """How far a ramp has come, from 0 to 1. It also books its next step."""
        start, now, length = self._ramps[number], self._clock.now, planned.ramp or 1.0
        if now >= (end := self._clock.instant(start + length)):
            return 1.0
        self._schedule("ramp", number, min(now + 1, end))
        return (now - start) / length

    def _revert(self, number: int, planned: Intervention) -> None:
        self._clock.cancel(f"ramp {number}")
        self._simulation.layers.remove(str(number))
        self._simulation.refresh()
        self.note(number, "revert", describe_changes(planned.set), planned.who)

    def _apply(self, layer: Layer) -> None:
        """A change that turns out to be impossible leaves the settings as they were."""
        layers = self._simulation.layers
        before = layers.state()
        layers.add(layer)
        try:
            self._simulation.refresh()
        except InputError:
            layers.restore(before)
            self._simulation.refresh()
            raise

    def _population(self, planned: Intervention) -> Population:
        return self._simulation.users if side_of(planned.set) == "users" else self._simulation.creators

    def _aim(self, planned: Intervention) -> Aim | None:
        """`who`, with its ids and its ranking fixed as of now."""
        if (who := planned.who) is None:
            return None
        simulation, population = self._simulation, self._population(planned)
        aim: Aim = {}
        if who.share is not None:
            aim["share"] = list(who.share) if isinstance(who.share, tuple) else [0.0, who.share]
        if who.group is not None:
            aim["group"] = population.group_number(who.group)
        if who.ids is not None:
            aim["rows"] = population.rows_of(who.ids).tolist()
        if who.top is not None:
            rows = population.present
            shown = np.isfinite(simulation.traffic.offsets[rows]) if population.side == "creators" else True
            rows = rows[simulation.layers.reached(population, rows, aim) & shown]
            exposure = simulation.traffic.exposure(population, rows)
            if not exposure.any():
                simulation.warn(
                    "who.top found nobody with any exposure yet, and took the first. Fire it later."
                )
            aim["rows"] = rows[np.argsort(-exposure, kind="stable")[: who.top]].tolist()
        return aim

    def _schedule(self, action: str, number: int, time: float) -> None:
        self._clock.schedule(f"{action} {number}", time, Order.INTERVENTIONS + number)
