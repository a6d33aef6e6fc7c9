"""Departures and arrivals, at whole times, and the end of a platform that has emptied."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import pdtr, pdtrik

from abm.agents.start import admit_newcomers
from abm.arrays import Ints, State
from abm.engine.clock import Order
from abm.engine.population import Population
from abm.errors import Caveat
from abm.kernels.draws import ARRIVAL, DEPARTURE
from abm.simulation.scenario import uses

if TYPE_CHECKING:
    from abm.simulation.wiring import Simulation

CHURN_KEYS = (
    "users.leave_rate", "users.frustration", "users.arrival_rate",
    "creators.leave_rate", "creators.viability", "creators.arrival_rate",
)  # fmt: skip


class Churn:
    def __init__(self, simulation: "Simulation") -> None:
        self._simulation, self._clock = simulation, simulation.clock
        self._sides = simulation.users, simulation.creators
        self.measured = simulation.scenario.record.churn or uses(simulation.scenario, CHURN_KEYS)

    def refresh(self) -> None:
        simulation, creators, rows = self._simulation, self._sides[1], self._sides[1].present
        keys = (key.split(".") for key in CHURN_KEYS)
        if any(getattr(simulation, side).anybody_has(name) for side, name in keys):
            self.measured = True
            if self._clock.ensure("turnover", Order.TURNOVER):
                creators.records["counted"][rows] = simulation.traffic.exposure(creators, rows)
        else:
            self._clock.cancel("turnover")
            creators.records["lean"][rows] = 0
        if not all(len(population.present) for population in self._sides):
            self._clock.ensure("closing", Order.CLOSING)

    def turn_over(self) -> None:
        simulation, changed = self._simulation, 0
        for population in self._sides:
            leaving, count = self._leaving(population), self._arrivals(population)
            if len(leaving):
                simulation.dismiss(population, leaving)
            if count:
                admit_newcomers(simulation, population, count)
            changed += len(leaving) + count
        if changed:
            simulation.refresh()
        else:
            self.refresh()

    def close_if_empty(self) -> None:
        """End the run if one side has nobody, and nobody is to come."""
        simulation, now = self._simulation, self._clock.now
        for population in self._sides:
            key = f"{population.side}.arrival_rate"
            planned = any(key in each.set and each.at >= now for each in simulation.scenario.interventions)
            if not (len(population.present) or population.anybody_has("arrival_rate") or planned):
                simulation.ended = f"The platform has no {population.side} left."
                simulation.recorder.finish()
                simulation.graphs.close()
                warnings.warn(f"The run ends at time {now:g}. {simulation.ended}", Caveat, stacklevel=2)
                return
        self.refresh()

    def state(self) -> State:
        return {"measured": self.measured}

    def restore(self, state: State) -> None:
        self.measured = state["measured"]

    def _leaving(self, population: Population) -> Ints:
        """With chance 1 − exp(−leave_rate − frustration · (1 − satisfaction)), or when out of patience."""
        simulation, records, rows = self._simulation, population.records, population.present
        rates = population.setting("leave_rate", rows)
        if population.side == "users":
            rates += population.setting("frustration", rows) * (1 - records["satisfaction"][rows])
        else:
            audiences = simulation.traffic.exposure(population, rows) - records["counted"][rows]
            lean = (records["lean"][rows] + 1) * (audiences < population.setting("viability", rows))
            records["lean"][rows], rates[lean >= population.setting("patience", rows)] = lean, np.inf
        if not rates.any():
            return rows[:0]
        lots = simulation.luck.uniform(DEPARTURE, rows, int(self._clock.now), population.number)
        return rows.compress(lots < -np.expm1(-rates))

    def _arrivals(self, population: Population) -> int:
        """Poisson, by inversion, so that an arm with a higher rate never gets fewer."""
        rate = getattr(self._simulation.settings, population.side).arrival_rate
        if not rate:
            return 0
        luck: Any = self._simulation.luck.uniform(ARRIVAL, int(self._clock.now), population.number)[0]
        return 0 if luck <= pdtr(0, rate) else int(np.ceil(pdtrik(luck, rate)))
