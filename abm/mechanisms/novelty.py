"""The measures of what users consume: how new it is, and how much of it they share."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from abm.components.contract import Component
from abm.kernels.layout import AGES, CONSUMED, EXHAUSTED, REPEATED, VISITS
from abm.measures.descriptions import POSITIVE, SHARE, Measure
from abm.measures.window import Window, ratio
from abm.settings.base import Settings
from abm.settings.core import planned_values

USERS_COMPARED = 500
"""Of more users than this, the overlap takes a fixed sample."""
_DENSE = 0.03
"""From this share of ones on, a dense product is quicker."""


class ItemRecordKeys(Settings):
    items: bool = False
    """Keep what each user consumes, and measure repeats, ages and overlap. A study sets it if any arm has
    posts or no repeats."""


class Novelty(Component):
    name = "item_novelty"
    extends: ClassVar[Mapping[str, type[Settings]]] = {"record": ItemRecordKeys}
    measures: ClassVar[Mapping[str, Measure]] = {
        "repeat_share": Measure(
            "Share of repeats",
            "The share of what users consumed that they had consumed before",
            range=SHARE,
            counts_visits=True,
            topic="Items",
        ),
        "exhausted_share": Measure(
            "Share of visits with too little new",
            "The share of visits whose slate was cut short because the user had consumed all the rest",
            range=SHARE,
            better="lower",
            counts_visits=True,
            topic="Items",
        ),
        "consumed_age": Measure(
            "Age of what is consumed",
            "The mean time since a consumed post was published, or since its creator arrived if there are "
            "no posts",
            range=POSITIVE,
            counts_visits=True,
            topic="Items",
        ),
        "consumption_overlap": Measure(
            "Overlap of consumption",
            "The share of the items that either of two users has consumed which both have, among up to "
            f"{USERS_COMPARED} users",
            range=SHARE,
            topic="Items",
        ),
    }

    @classmethod
    def measure_in_all_arms(cls, scenario: Any) -> list[str]:
        used = scenario.creators.post_rate is not None or not all(planned_values(scenario, "policy.repeats"))
        return ["record.items"] if used else []

    def start(self) -> None:
        if self.scenario.record.items or self.measure_in_all_arms(self.scenario):
            self.track_consumption()

    def measure(self, window: Window) -> dict[str, float]:
        consumed = self.consumed_by(self.users.sample(USERS_COMPARED))
        if consumed is None:
            return {}
        sums = window.consumption
        return {
            "repeat_share": ratio(sums[REPEATED], sums[CONSUMED]),
            "exhausted_share": ratio(sums[EXHAUSTED], window.totals[VISITS]),
            "consumed_age": ratio(sums[AGES], sums[CONSUMED]),
            "consumption_overlap": _overlap(consumed),
        }


def _overlap(consumed: sparse.csr_array) -> float:
    """The mean Jaccard index over the pairs of users of whom at least one has consumed something."""
    if consumed.nnz > _DENSE * math.prod(consumed.shape):
        marks = consumed.toarray().astype(np.float32)
        both = (marks @ marks.T).astype(np.int64)
    else:
        both = (consumed @ consumed.T).toarray()
    either = both.diagonal()[:, None] + both.diagonal() - both
    counted = np.triu(either > 0, 1)
    return float((both[counted] / either[counted]).mean()) if counted.any() else math.nan
