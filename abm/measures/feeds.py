"""Measures of what the platform shows."""

import math

import numpy as np

from abm.arrays import Floats, Ints
from abm.kernels.layout import FALLBACKS, LIKED, ORACLE, SHOWN, VISITS
from abm.measures.window import Scene


def ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else math.nan


def feeds(scene: Scene, group: int | None = None) -> dict[str, float]:
    names, each = ("recommendation_diversity", "recommendation_relevance", "feed_entropy"), scene.feeds(group)
    return {name: ratio(total, each.shape[1]) for name, total in zip(names, each.sum(1), strict=True)}


def gini(amounts: Ints) -> float:
    """The mean absolute difference between two amounts, over twice the mean."""
    count = len(amounts)
    weighted = (np.sort(amounts) * np.arange(1.0 - count, count, 2)).sum()
    return ratio(weighted, count * int(amounts.sum()))


def visits(scene: Scene) -> dict[str, float]:
    totals, exposure = (
        scene.totals.tolist(),
        scene.exposure[scene.simulation.creators.records["present"][scene.rows]],
    )
    return {
        "like_rate": ratio(totals[LIKED], totals[SHOWN]),
        "fallback_share": ratio(totals[FALLBACKS], totals[VISITS]),
        "exposure_gini": gini(exposure),
        "active_creator_share": ratio(
            int(np.count_nonzero(exposure)), len(exposure) if totals[VISITS] else 0
        ),
    }


def agreement(scene: Scene) -> dict[str, float]:
    """Pearson's correlation of score and affinity over all pairs, from sums that need no pair."""
    world = scene.simulation.traffic.world
    if not scene.simulation.learning.trained:
        return {"agreement": 1.0}
    views = world.user_rules["source"][world.users["segment"][scene.users]]
    sums = np.zeros(5)
    for view in np.unique(views):
        truth = scene.tastes[views == view], scene.styles
        seen = truth
        if view != ORACLE:
            seen = (
                world.views.users[view, scene.users[views == view]],
                world.views.creators[view, scene.creators],
            )
        sums += [
            _sum(*seen),
            _sum(*truth),
            _products(seen, seen),
            _products(truth, truth),
            _products(seen, truth),
        ]
    score, affinity, score2, affinity2, both = sums / max(1, len(scene.users) * len(scene.creators))
    variances = score2 - score**2, affinity2 - affinity**2
    # Below this a variance is rounding error, as it is at consensus.
    defined = min(variances) > 1e-12
    return {"agreement": (both - score * affinity) / math.sqrt(math.prod(variances)) if defined else math.nan}


def _sum(users: Floats, creators: Floats) -> float:
    return float((users.sum(0) * creators.sum(0)).sum())


def _products(left: tuple[Floats, Floats], right: tuple[Floats, Floats]) -> float:
    # einsum, not BLAS, whose sums depend on its number of threads.
    users, creators = (np.einsum("ij,ik->jk", a, b) for a, b in zip(left, right, strict=True))
    return float((users * creators).sum())
