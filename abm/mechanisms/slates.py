"""The measures that tell what users were shown from what they consumed."""

from collections.abc import Mapping
from typing import Any, ClassVar

from abm.components.contract import Component
from abm.components.declarations import StateVariable
from abm.kernels.layout import LIKED, SHOWN, VISITS
from abm.measures.descriptions import POSITIVE, SHARE, Measure
from abm.measures.visits import gini
from abm.measures.window import Window, ratio
from abm.settings.base import Settings
from abm.settings.core import planned_values

_WITHOUT_CHOICE = {
    "policy.slate": 1,
    "users.choice": "scan",
    "users.attention_level": 1,
    "users.attention_spread": 0,
}


class SlateRecordKeys(Settings):
    slates: bool = False
    """Measure consumption although users take all that they are shown. A study sets it if any arm has slates
    or another choice."""


class Slates(Component):
    name = "slates"
    extends: ClassVar[Mapping[str, type[Settings]]] = {"record": SlateRecordKeys}
    measures: ClassVar[Mapping[str, Measure]] = {
        "slate_length": Measure(
            "Slate length", "How many slots a visit filled", range=POSITIVE, counts_visits=True
        ),
        "consumed_share": Measure(
            "Share consumed", "The share of impressions that were consumed", range=SHARE, counts_visits=True
        ),
        "consumed_like_rate": Measure(
            "Like rate of what was consumed",
            "The share of what users consumed that they liked",
            ceiling=1,
            range=SHARE,
            better="higher",
            counts_visits=True,
        ),
        "likes_per_visit": Measure(
            "Likes per visit",
            "How many likes a user gave in a visit",
            range=POSITIVE,
            better="higher",
            counts_visits=True,
        ),
        "attention_gini": Measure(
            "Attention inequality",
            "How unequally often the creators' work was consumed: a Gini coefficient, 0 when all are equal",
            range=SHARE,
            better="lower",
            counts_visits=True,
        ),
    }
    measured = StateVariable("measured", False)

    @classmethod
    def measure_in_all_arms(cls, scenario: Any) -> list[str]:
        used = any(set(planned_values(scenario, key)) != {usual} for key, usual in _WITHOUT_CHOICE.items())
        return ["record.slates"] if used else []

    def start(self) -> None:
        self.measured = self.scenario.record.slates or bool(self.measure_in_all_arms(self.scenario))

    def refresh(self) -> None:
        self.measured |= any(
            set(self.users.values_of(key)) != {usual} for key, usual in _WITHOUT_CHOICE.items()
        )

    def measure(self, window: Window) -> dict[str, float]:
        if not self.measured:
            return {}
        totals, consumed = window.totals, window.audience.sum()
        return {
            "slate_length": ratio(totals[SHOWN], totals[VISITS]),
            "consumed_share": ratio(consumed, totals[SHOWN]),
            "consumed_like_rate": ratio(totals[LIKED], consumed),
            "likes_per_visit": ratio(totals[LIKED], totals[VISITS]),
            "attention_gini": gini(window.audience[self.creators.is_present[window.creators]]),
        }
