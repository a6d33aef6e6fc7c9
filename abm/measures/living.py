"""Measures of churn, quality and friendship. Each has columns only where its mechanism is in use."""

import numpy as np

from abm.agents.traits import QUALITY_KEYS
from abm.engine.population import Population
from abm.measures.feeds import ratio
from abm.measures.window import Scene
from abm.simulation.scenario import uses


def churn(scene: Scene) -> dict[str, float]:
    simulation = scene.simulation
    return turnover(simulation.users) | turnover(simulation.creators) if simulation.churn.measured else {}


def turnover(population: Population, group: int | None = None) -> dict[str, float]:
    """Welfare is per founder, so that it cannot rise merely because the unhappy have left."""
    groups, kind, present = population.records["group"], population.side.removesuffix("s"), population.present
    chosen = slice(None) if group is None else group
    if group is not None:
        present = present[groups[present] == group]
    founders = population.founders if group is None else int((groups[: population.founders] == group).sum())
    found = {
        f"{kind}_count": len(present),
        f"{kind}_retention": ratio((present < population.founders).sum(), founders),
    }
    if kind == "user":
        found["welfare"] = ratio(population.group_totals("likes")[chosen].sum(), founders)
    return found


def quality(scene: Scene) -> dict[str, float]:
    scenario, qualities = scene.simulation.scenario, scene.simulation.creators.records["quality"][scene.rows]
    if not (scenario.record.quality or qualities.any() or uses(scenario, QUALITY_KEYS)):
        return {}
    return {"shown_quality": ratio((scene.exposure * qualities).sum(), scene.exposure.sum())}


def friends(scene: Scene) -> dict[str, float]:
    simulation = scene.simulation
    if not simulation.scenario.friends.wanted:
        return {}
    pairs, tastes, count = simulation.friends.pairs, simulation.users.vectors, len(scene.users)
    pairs = pairs[np.isin(pairs[:, 0], scene.users)]
    return {
        "friend_similarity": ratio((tastes[pairs[:, 0]] * tastes[pairs[:, 1]]).sum(), len(pairs)),
        "user_similarity": ratio((scene.tastes.sum(0) ** 2).sum() - count, count * (count - 1)),
    }
