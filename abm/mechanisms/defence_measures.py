"""The measures of whom the platform's defence hits."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

from abm.components.contract import Component
from abm.components.declarations import StateVariable
from abm.measures.descriptions import SHARE, Measure
from abm.measures.window import Window
from abm.settings.base import Settings
from abm.settings.core import planned_values


class DefenceRecordKeys(Settings):
    defence: bool = False
    """Measure whom a defence hits although there is none. A study sets it for its undefended arms."""


class DefenceMeasures(Component):
    name = "defence_measures"
    extends: ClassVar[Mapping[str, type[Settings]]] = {"record": DefenceRecordKeys}
    measures: ClassVar[Mapping[str, Measure]] = {
        "genuine_users_hit": Measure(
            "Genuine users hit",
            "The share of genuine users whose feedback the defence wrongly dropped or weighted down",
            range=SHARE,
            better="lower",
        ),
        "genuine_feedback_lost": Measure(
            "Genuine feedback lost",
            "The share of genuine feedback that the defence took away",
            range=SHARE,
            better="lower",
        ),
        "fake_accounts_hit": Measure(
            "Fake accounts caught",
            "The share of fake accounts whose likes the defence dropped or weighted down",
            range=SHARE,
            better="higher",
        ),
    }
    measured = StateVariable("measured", False)

    @classmethod
    def measure_in_all_arms(cls, scenario: Any) -> list[str]:
        return ["record.defence"] if any(planned_values(scenario, "defence.kind")) else []

    def start(self) -> None:
        self.measured = self.scenario.record.defence or bool(self.measure_in_all_arms(self.scenario))

    def refresh(self) -> None:
        self.measured |= self.users.anybody_has("defence.kind")

    def measure(self, window: Window) -> dict[str, float]:
        """As of the last fit."""
        if not self.measured:
            return {}
        fakes = 0.0 if len(self.fake_accounts) else math.nan
        undefended = {"genuine_users_hit": 0.0, "genuine_feedback_lost": 0.0, "fake_accounts_hit": fakes}
        return self.defence_harm or undefended
