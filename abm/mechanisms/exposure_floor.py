"""The exposure floor: every creator is guaranteed a fraction of an equal share of the impressions."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from abm.arrays import Bools, Floats, Ints
from abm.components.contract import Component
from abm.components.declarations import StateVariable
from abm.measures.descriptions import SHARE, Measure
from abm.measures.window import Window, ratio
from abm.settings.base import Settings
from abm.settings.core import uses
from abm.settings.key_declaration import Key
from abm.state.log import Responses

_CREDIT_UNITS = 2
"""A creator above the floor keeps the surplus of so many units of time, plus one impression."""


class FloorKeys(Settings):
    exposure_floor: float = Key(
        0,
        ge=0,
        le=1,
        words="each creator's guaranteed fraction of an equal share",
        says={
            ...: "every creator is guaranteed {} times an equal share of the impressions",
            0: "no creator is guaranteed any impressions",
        },
        method="Every creator gets at least {} of an equal share of the impressions, in top slots reserved "
        "among the users whom it suits best",
    )
    """Every creator gets at least this fraction of an equal share of the impressions, in the top slots of
    users whom it suits best."""


class FloorRecordKeys(Settings):
    lowest_exposure: bool = False
    """Measure the least shown creator's exposure although there is no floor. A study sets it if any arm has
    one."""


class _InForce(NamedTuple):
    floors: Floats  # by user's row
    hosts: Ints  # the active users who have a floor
    expected: float  # their impressions in a unit of time, each times its floor
    available: Bools  # by creator's row


class ExposureFloor(Component):
    """Aimed at some users, the floor holds for the impressions of those users."""

    name = "exposure_floor"
    extends: ClassVar[Mapping[str, type[Settings]]] = {"policy": FloorKeys, "record": FloorRecordKeys}
    measures: ClassVar[Mapping[str, Measure]] = {
        "lowest_exposure": Measure(
            "Lowest exposure",
            "The impressions of the least shown creator, as a fraction of an equal share",
            range=SHARE,
            better="higher",
            counts_visits=True,
        )
    }
    measured = StateVariable("measured", False)
    surplus = StateVariable("surplus", np.zeros(0))
    """Each creator's impressions beyond the floor, or its shortfall. Empty while there is no floor."""
    _last_in_force: _InForce | None = None

    @classmethod
    def measure_in_all_arms(cls, scenario: Any) -> list[str]:
        return ["record.lowest_exposure"] if uses(scenario, ["policy.exposure_floor"]) else []

    def start(self) -> None:
        self.measured = self.scenario.record.lowest_exposure or bool(self.measure_in_all_arms(self.scenario))

    def observes(self) -> bool:
        return len(self.surplus) > 0

    def refresh(self) -> None:
        self._last_in_force = None
        if self.users.anybody_has("policy.exposure_floor"):
            self.measured, self.surplus = (
                True,
                np.pad(self.surplus, (0, len(self.creators) - len(self.surplus))),
            )
            self._reserve()
        elif len(self.surplus):
            self.surplus = self.surplus[:0]
            self.reserve([], [], among=[])

    def observe(self, responses: Responses) -> None:
        floors, available = self._in_force.floors[responses.users], self._in_force.available
        quota = floors.sum() / max(1, np.count_nonzero(available))
        received = np.bincount(responses.creators, floors > 0, len(available))
        self.surplus = np.minimum(self.surplus + received - quota, _CREDIT_UNITS * quota + 1) * available
        self._reserve()

    def measure(self, window: Window) -> dict[str, float]:
        if not self.measured:
            return {}
        shown = window.exposure[self._in_force.available[window.creators]]
        return {"lowest_exposure": ratio(shown.min(initial=shown.sum()) * len(shown), shown.sum())}

    def _reserve(self) -> None:
        """Enough that nobody is under the floor at the next whole time, even if the ranking shows it to
        none."""
        _, hosts, expected, available = self._in_force
        short = (expected / max(1, int(available.sum())) - self.surplus) * available
        owed = np.flatnonzero(short > 1e-9)
        owed = owed[np.argsort(-short[owed], kind="stable")]
        self.reserve(owed, np.ceil(short[owed] - 1e-9), among=hosts)

    @property
    def _in_force(self) -> _InForce:
        if self._last_in_force is None:
            users, creators = self.users, self.creators
            floors = users.setting_by_row("policy.exposure_floor")
            available = creators.is_present & (creators.setting_by_row("creators.banned") == 0)
            slots = np.fmin(users.setting_by_row("policy.slate"), users.setting_by_row("policy.top_k"))
            expected = floors * users.activity * np.minimum(slots, np.count_nonzero(available))
            self._last_in_force = _InForce(floors, np.flatnonzero(expected), float(expected.sum()), available)
        return self._last_in_force
