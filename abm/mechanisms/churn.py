"""Churn: departures and arrivals at whole times, and the end of a platform that has emptied."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from scipy.special import pdtr, pdtrik

from abm.arrays import Ints
from abm.components.contract import Component
from abm.components.declarations import StateVariable, event
from abm.kernels.numeric.draws import ARRIVAL, DEPARTURE
from abm.measures.descriptions import POSITIVE, SHARE, Measure
from abm.measures.window import Window, ratio
from abm.settings.base import Settings
from abm.settings.core import planned_values, uses
from abm.settings.key_declaration import Key
from abm.settings.scope import FOR_ALL
from abm.state.clock import Order
from abm.state.population import Population

_USER_KEYS = ("users.leave_rate", "users.frustration", "users.arrival_rate")
_CREATOR_KEYS = ("creators.leave_rate", "creators.viability", "creators.arrival_rate")


class _ChurnKeys(Settings):
    leave_rate: float = Key(0, ge=0, le=1000, method="Each of the {table} leaves at the rate {}")
    """The rate at which an agent leaves for no reason, per unit of time."""
    arrival_rate: float = Key(
        0, ge=0, le=10_000_000, json_schema_extra=FOR_ALL, method="New {table} arrive at the rate {}"
    )
    """The mean number of newcomers per unit of time."""


class UserChurnKeys(_ChurnKeys):
    frustration: float = Key(
        0,
        ge=0,
        le=1000,
        method="A user leaves at a further rate of {} times the share of about the last "
        "{.satisfaction_memory} visits that it did not like",
    )
    """Added to `leave_rate` for a user who has liked nothing lately, and in part for one who liked some."""


class CreatorChurnKeys(_ChurnKeys):
    viability: float = Key(
        0,
        ge=0,
        says="creators leave if their audience stays under {}",
        method="A creator leaves once it is consumed fewer than {} times in each of {.patience} units of "
        "time in a row",
    )
    """The audience per unit of time that a creator needs."""
    patience: int = Key(10, ge=1, le=1_000_000_000, idle={".viability": 0})
    """A creator leaves after so many units in a row below `viability`."""


class ChurnRecordKeys(Settings):
    churn: bool = False
    """Measure sizes, retention and welfare although nobody comes or goes. A study sets it if any
    arm has churn."""


class Churn(Component):
    name = "churn"
    extends: ClassVar[Mapping[str, type[Settings]]] = {
        "users": UserChurnKeys,
        "creators": CreatorChurnKeys,
        "record": ChurnRecordKeys,
    }
    measures: ClassVar[Mapping[str, Measure]] = {
        "user_count": Measure(
            "Number of users",
            "How many users are on the platform",
            range=POSITIVE,
            better="higher",
            once_empty="stays at 0",
        ),
        "user_retention": Measure(
            "User retention",
            "The share of the first users who are still there",
            range=SHARE,
            better="higher",
            once_empty="stays at 0",
        ),
        "welfare": Measure(
            "Welfare",
            "All likes so far, per user at the start",
            range=POSITIVE,
            better="higher",
            once_empty="stays",
        ),
        "creator_count": Measure(
            "Number of creators",
            "How many creators are on the platform",
            range=POSITIVE,
            better="higher",
            once_empty="stays at 0",
        ),
        "creator_retention": Measure(
            "Creator retention",
            "The share of the first creators who are still there",
            range=SHARE,
            better="higher",
            once_empty="stays at 0",
        ),
    }
    measured = StateVariable("measured", False)
    exposure_before = StateVariable("exposure_before", 0, per="creators")
    """Each creator's audience so far when its viability was last judged."""
    units_below = StateVariable("units_below_viability", 0, per="creators")

    @classmethod
    def measure_in_all_arms(cls, scenario: Any) -> list[str]:
        return ["record.churn"] if uses(scenario, _USER_KEYS + _CREATOR_KEYS) else []

    @classmethod
    def expected_newcomers(cls, scenario: Any, side: str) -> tuple[float, float]:
        """Those who leave for other reasons than the `leave_rate` are counted as staying."""
        arriving = max(planned_values(scenario, f"{side}.arrival_rate"))
        if not arriving:
            return 0, 0
        leaving = min(planned_values(scenario, f"{side}.leave_rate"))
        stay = 1 / -math.expm1(-leaving) if leaving else math.inf
        return arriving * scenario.duration, arriving * min(scenario.duration, stay)

    def start(self) -> None:
        self.measured = self.scenario.record.churn or bool(self.measure_in_all_arms(self.scenario))

    def refresh(self) -> None:
        users, creators = self.users, self.creators
        if not (any(map(users.anybody_has, _USER_KEYS)) or any(map(creators.anybody_has, _CREATOR_KEYS))):
            self.cancel("turnover")
            self.units_below[creators.present] = 0
        elif not self.scheduled("turnover"):
            self.schedule("turnover")
            self.measured, self.exposure_before[creators.present] = True, creators.audience(creators.present)
        if not (len(users.present) and len(creators.present)) and not self.scheduled("closing"):
            self.schedule("closing")

    @event("turnover", order=Order.TURNOVER)
    def turn_over(self) -> None:
        changes = [(each, self._leaving(each), self._arrivals(each)) for each in (self.users, self.creators)]
        for population, leaving, count in changes:
            population.remove(leaving)
            self.admit(population, count)
        self.refresh()

    @event("closing", order=Order.CLOSING)
    def close_if_empty(self) -> None:
        """End the run if one side has nobody, and nobody is to come."""
        for population in (self.users, self.creators):
            key = f"{population.side}.arrival_rate"
            planned = any(
                key in each.set and each.at >= self.clock.now for each in self.scenario.interventions
            )
            if not (len(population.present) or population.anybody_has(key) or planned):
                self.end_run(f"The platform has no {population.side} left.")
                return
        self.refresh()

    def measure(self, window: Window) -> dict[str, float]:
        return self.measure_group(window, self.users, None) | self.measure_group(window, self.creators, None)

    def measure_group(self, window: Window, population: Population, group: int | None) -> dict[str, float]:
        """Welfare is per founder, so that it cannot rise merely because the unhappy have left."""
        if not self.measured:
            return {}
        kind, present, founders = population.side.removesuffix("s"), population.present, population.founders
        if group is not None:
            present = present[population.groups[present] == group]
            founders = int(np.count_nonzero(population.groups[:founders] == group))
        stayed = np.count_nonzero(present < population.founders)
        found = {f"{kind}_count": len(present), f"{kind}_retention": ratio(stayed, founders)}
        if kind == "user":
            likes = population.group_totals("likes")
            found["welfare"] = ratio(likes.sum() if group is None else likes[group], founders)
        return found

    def _leaving(self, population: Population) -> Ints:
        """With chance 1 − exp(−leave_rate − frustration · (1 − satisfaction)), or when out of patience."""
        rows, rates = population.present, population.setting(f"{population.side}.leave_rate")
        if population.side == "users":
            rates += population.setting("users.frustration") * (1 - population.satisfaction[rows])
        else:
            below = population.audience(rows) - self.exposure_before[rows] < population.setting(
                "creators.viability"
            )
            self.units_below[rows] = (self.units_below[rows] + 1) * below
            rates[self.units_below[rows] >= population.setting("creators.patience")] = np.inf
        if not rates.any():
            return rows[:0]
        draws = self.random.uniform(DEPARTURE, rows, int(self.clock.now), population.number)
        return rows.compress(draws < -np.expm1(-rates))

    def _arrivals(self, population: Population) -> int:
        """Poisson, by inversion, so that an arm with a higher rate never gets fewer."""
        rate = getattr(population.segments[0], population.side).arrival_rate
        if not rate:
            return 0
        draw: Any = self.random.uniform(ARRIVAL, int(self.clock.now), population.number)[0]
        return 0 if draw <= pdtr(0, rate) else int(np.ceil(pdtrik(draw, rate)))
