"""Measures for each group, as `measure[group]`, and its gap from the first, as `measure[group - first]`."""

from collections.abc import Callable

from abm.engine.population import Population
from abm.measures import feeds as service
from abm.measures import living
from abm.measures import positions as cloud
from abm.measures.feeds import ratio
from abm.measures.window import EXACT_AGENTS, Scene, sample


def groups(scene: Scene) -> dict[str, float]:
    simulation = scene.simulation
    return _columns(scene, simulation.users, _users) | _columns(scene, simulation.creators, _creators)


def _columns(
    scene: Scene, population: Population, measure: Callable[[Scene, int], dict[str, float]]
) -> dict[str, float]:
    if not population.group_names:
        return {}
    found, churn = {}, scene.simulation.churn.measured
    for group, name in enumerate(population.group_names):
        found[name] = measure(scene, group) | (living.turnover(population, group) if churn else {})
    (first, reference), *others = found.items()
    columns: dict[str, float] = {}
    for key in reference:
        columns |= {f"{key}[{name}]": values[key] for name, values in found.items()}
        columns |= {f"{key}[{name} - {first}]": values[key] - reference[key] for name, values in others}
    return columns


def _users(scene: Scene, group: int) -> dict[str, float]:
    shown, liked = scene.by_group[:, group]
    diversity, polarization = _spread(scene, scene.simulation.users, group)
    own = {"like_rate": ratio(liked, shown), "user_diversity": diversity, "user_polarization": polarization}
    return service.feeds(scene, group) | own


def _creators(scene: Scene, group: int) -> dict[str, float]:
    creators = scene.simulation.creators
    diversity, polarization = _spread(scene, creators, group)
    share = ratio(scene.exposure[creators.records["group"][scene.rows] == group].sum(), scene.exposure.sum())
    return {"creator_diversity": diversity, "polarization": polarization, "exposure_share": share}


def _spread(scene: Scene, population: Population, group: int) -> tuple[float, float]:
    count = int((population.records["group"][population.present] == group).sum())
    return cloud.spread(population.vectors[sample(scene.simulation, population, EXACT_AGENTS, group)], count)
