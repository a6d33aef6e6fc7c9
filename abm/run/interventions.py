"""Firing, ramping and reverting interventions."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from abm.arrays import State
from abm.errors import InputError, suggestion
from abm.measures.observer import Measures, Observer
from abm.run.treatment import Treatment
from abm.settings.intervention_keys import Intervention, When, Who
from abm.settings.scope import side_of
from abm.settings.wording import describe, describe_changes
from abm.state.clock import Order
from abm.state.context import Context
from abm.state.layers import Layer

BY_HAND = "by hand"


class Interventions:
    """`refresh` brings the rest of the model in line with a change, and `call` gives a function the model."""

    def __init__(
        self,
        context: Context,
        measures: Measures,
        refresh: Callable[[], None],
        call: Callable[[Callable[[Any], Any]], Any],
        treatment: Treatment,
    ) -> None:
        self._treatment = treatment
        self._context = context
        self._clock = context.clock
        self._refresh = refresh
        self._call = call
        self._planned = context.scenario.interventions
        self._observers = {
            n: Observer(context, measures) for n, each in enumerate(self._planned) if each.when
        }
        self._ramps: dict[int, float] = {}
        """When each ramp last started."""
        for number, planned in enumerate(self._planned):
            order = Order.RECORD + (number + 1) / (len(self._planned) + 1)
            for action, handler in (("fire", self._fire), ("ramp", self._ramp), ("revert", self._revert)):
                self._clock.on(f"{action} {number}", order, partial(handler, number, planned))

    def start(self, columns: list[str]) -> None:
        for number, planned in enumerate(self._planned):
            if planned.when and planned.when.measure not in columns:
                raise InputError(
                    f"interventions.{number}.when.measure: there is no measure {planned.when.measure!r}. "
                    f"{suggestion(planned.when.measure, columns)}"
                )
            if planned.who:  # a wrong name shows now
                self._context.population(side_of(planned.set)).aim(
                    Who(group=planned.who.group, tag=planned.who.tag)
                )
            self._schedule("fire", number, planned.at)

    def set_by_hand(self, changes: dict[str, Any], arrays: dict[str, Any], who: Who | None) -> None:
        """`arrays` has a value for each of `who`'s ids, or else for each agent that it reaches, by row."""
        context = self._context
        with self._all_or_nothing():
            if changes:
                context.layers.add(self._layer(BY_HAND, changes, who))
            for key, values in arrays.items():
                population = context.population(side_of([key]))
                aim = population.aim(who) or {}
                rows = np.array(aim["rows"], np.int64) if "rows" in aim else population.present
                rows = rows[population.reached(rows, aim)] if who else np.arange(len(population))
                population.set_values(BY_HAND, key, rows, values)
        listed = {key: np.asarray(values).tolist() for key, values in arrays.items()}
        self._note(BY_HAND, "set", describe_changes(changes | listed), who)

    def state(self) -> State:
        observers = {number: observer.state() for number, observer in self._observers.items()}
        return {"ramp_starts": self._ramps, "observers": observers, "treatment": self._treatment.state()}

    def restore(self, state: State) -> None:
        self._ramps = state["ramp_starts"]
        self._treatment.restore(state.get("treatment"))
        for number, observer in self._observers.items():
            observer.restore(state["observers"][number])

    def _fire(self, number: int, planned: Intervention) -> None:
        now = self._clock.now
        until = math.inf if planned.until is None else planned.until
        if planned.when and not self._reached(number, planned.when):
            check = self._clock.next_tick(planned.when.check_every, origin=planned.at)
            if check < until:
                self._schedule("fire", number, check)
            return
        if planned.set:
            layer = self._layer(str(number), planned.set, planned.who)
            if planned.ramp:
                self._ramps[number] = now
                layer.ramps = [self._progress(number, planned)]
                layer.unset = {
                    "policy.top_k": len(self._context.creators.present) or 1,
                    "policy.threshold": -1.0,
                }
            with self._all_or_nothing():
                self._context.layers.add(layer)
            self._treatment.mark(layer)
            self._note(number, "ramp" if planned.ramp else "set", describe_changes(planned.set), planned.who)
            end = min(until, now + (planned.lasts or math.inf))
            if end < math.inf:
                self._schedule("revert", number, end)
        if planned.call:
            self._note(number, "call", describe(planned.call))
            self._call(planned.call)
        if planned.every:
            again = self._clock.next_tick(planned.every, origin=planned.at)
            if again < until:
                self._schedule("fire", number, again)

    def _reached(self, number: int, when: When) -> bool:
        value = self._observers[number].measure(when.measure)
        if when.above is not None:
            return value > when.above
        return when.below is not None and value < when.below

    def _ramp(self, number: int, planned: Intervention) -> None:
        self._context.layers.advance(str(number), self._progress(number, planned))

    def _progress(self, number: int, planned: Intervention) -> float:
        """How far a ramp has come, from 0 to 1. It also schedules its next step."""
        start = self._ramps[number]
        now = self._clock.now
        length = planned.ramp or 1.0
        end = self._clock.instant(start + length)
        if now >= end:
            return 1.0
        self._schedule("ramp", number, min(now + 1, end))
        return (now - start) / length

    def _revert(self, number: int, planned: Intervention) -> None:
        self._clock.cancel(f"ramp {number}")
        self._context.layers.remove(str(number))
        self._note(number, "revert", describe_changes(planned.set), planned.who)

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """A change that turns out to be impossible leaves the settings as they were."""
        self._clock.check_between_visits()
        before = self._context.layers.stack
        try:
            yield
            self._refresh()
        except Exception:  # a refusal, or a fault in a plug-in
            self._context.layers.replace(before)
            self._refresh()
            raise

    def _layer(self, owner: str, changes: dict[str, Any], who: Who | None) -> Layer:
        if who is None:
            return Layer(owner, dict(changes))
        if who.randomize and owner != BY_HAND:
            return Layer(owner, dict(changes), self._treatment.randomized_aim(who, side_of(changes)))
        population = self._context.population(side_of(changes))
        layer = Layer(owner, dict(changes), population.aim(who))
        if who.top and layer.aim and not population.exposure[layer.aim["rows"]].any():
            self._context.notes.warn(
                "who.top found nobody with any exposure yet, and took the first. Fire it later."
            )
        return layer

    def _note(self, source: Any, action: str, change: str, who: Who | None = None) -> None:
        aimed = {key: value for key, value in vars(who).items() if value is not None} if who else {}
        self._context.notes.log(source, action, change, describe_changes(aimed) if who else "everybody")

    def _schedule(self, action: str, number: int, time: float) -> None:
        self._clock.schedule(f"{action} {number}", time)
