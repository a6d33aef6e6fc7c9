"""Measures that count the visits in a window."""

import math

import numpy as np

from abm.arrays import Floats, Ints
from abm.kernels.geometry import gini_of_sorted
from abm.kernels.layout import FALLBACKS, LIKED, QUALITY, SHOWN, VISITS
from abm.measures.window import Window, ratio
from abm.settings.core import CoreScenario, uses


def gini(amounts: Ints | Floats) -> float:
    """The mean absolute difference between two amounts, over twice the mean."""
    return gini_of_sorted(np.sort(amounts).astype(float))


def visits(window: Window) -> dict[str, float]:
    totals = window.totals.tolist()
    exposure = window.exposure[window.context.creators.records["present"][window.creators]]
    return {
        "like_rate": ratio(totals[LIKED], totals[SHOWN]),
        "fallback_share": ratio(totals[FALLBACKS], totals[VISITS]),
        "exposure_gini": gini(exposure),
        "active_creator_share": ratio(np.count_nonzero(exposure), len(exposure) if totals[VISITS] else 0),
    }


def popularity(window: Window) -> dict[str, float]:
    items = window.context.items
    return {"popularity_gini": math.nan if items.counted_from else gini(items.likes[items.present])}


def uses_quality(scenario: CoreScenario) -> bool:
    keys = "creators.quality", "creators.quality_spread", "creators.catalogue", "posts.quality_spread"
    return uses(scenario, keys)


def quality(planned: bool, window: Window) -> dict[str, float]:
    """`planned` says whether the scenario uses quality or asks for its measure."""
    qualities = window.context.creators.records["quality"][window.creators]
    if not (planned or qualities.any()):
        return {}
    if window.context.items.are_posts:
        return {"shown_quality": ratio(window.consumption[QUALITY], window.totals[SHOWN])}
    return {"shown_quality": ratio((window.exposure * qualities).sum(), window.exposure.sum())}
