"""Measures that count the visits in a window."""

import numpy as np

from abm.arrays import Floats, Ints
from abm.kernels.layout import FALLBACKS, LIKED, SHOWN, VISITS
from abm.measures.window import Window, ratio
from abm.settings.core import CoreScenario, uses


def gini(amounts: Ints | Floats) -> float:
    """The mean absolute difference between two amounts, over twice the mean."""
    count, ordered = len(amounts), np.sort(amounts)
    # Taking out the least changes nothing, except that equal amounts give exactly 0.
    weighted = ((ordered - ordered[:1]) * np.arange(1.0 - count, count, 2)).sum()
    return ratio(weighted, count * amounts.sum().item())


def visits(window: Window) -> dict[str, float]:
    totals = window.totals.tolist()
    exposure = window.exposure[window.context.creators.records["present"][window.creators]]
    return {
        "like_rate": ratio(totals[LIKED], totals[SHOWN]),
        "fallback_share": ratio(totals[FALLBACKS], totals[VISITS]),
        "exposure_gini": gini(exposure),
        "active_creator_share": ratio(np.count_nonzero(exposure), len(exposure) if totals[VISITS] else 0),
    }


def uses_quality(scenario: CoreScenario) -> bool:
    return uses(scenario, ("creators.quality", "creators.quality_spread"))


def quality(window: Window) -> dict[str, float]:
    scenario, qualities = window.context.scenario, window.context.creators.records["quality"][window.creators]
    if not (scenario.record.quality or qualities.any() or uses_quality(scenario)):
        return {}
    return {"shown_quality": ratio((window.exposure * qualities).sum(), window.exposure.sum())}
