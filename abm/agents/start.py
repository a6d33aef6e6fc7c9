"""Where agents stand when they join: the founders at time 0, and newcomers later."""

from typing import TYPE_CHECKING

import numpy as np

from abm.arrays import Floats, Ints
from abm.engine.population import Population, unit
from abm.kernels.draws import ARRIVAL, START
from abm.mechanisms.groups import founding_groups, group_layers

if TYPE_CHECKING:
    from abm.simulation.wiring import Simulation


def admit_founders(simulation: "Simulation", population: Population) -> None:
    fitted = _fitted(simulation, population)
    population.founders = (
        getattr(simulation.scenario, population.side).count if fitted is None else len(fitted)
    )
    population.group_names, groups = founding_groups(simulation, population)
    population.add(starting_vectors(simulation, population, groups), groups)
    for layer in group_layers(simulation.scenario, population):
        simulation.layers.add(layer)


def admit_newcomers(simulation: "Simulation", population: Population, count: int) -> Ints:
    """Each takes after a random founder: it joins that one's group and, with data, starts where it did."""
    rows, fitted = range(len(population), len(population) + count), _fitted(simulation, population)
    founders = (simulation.luck.uniform(ARRIVAL, rows, population.number, 1) * population.founders).astype(
        int
    )
    groups = population.records["group"][founders]
    return population.add(
        _drawn(simulation, population, rows, groups) if fitted is None else fitted[founders], groups
    )


def starting_vectors(simulation: "Simulation", population: Population, groups: Ints) -> Floats:
    """The founders' vectors at time 0, the same whenever it is asked. `groups` is by row."""
    fitted, rows = _fitted(simulation, population), range(population.founders)
    return _drawn(simulation, population, rows, groups[: len(rows)]) if fitted is None else fitted.copy()


def _fitted(simulation: "Simulation", population: Population) -> Floats | None:
    data = simulation.inputs.data
    return None if data is None else data.tastes if population.side == "users" else data.styles


def _drawn(simulation: "Simulation", population: Population, rows: range, groups: Ints) -> Floats:
    """w, uniform on the sphere, or in a group with a direction c, P(P(c) + spread · w)."""
    scenario = simulation.scenario
    vectors = unit(simulation.luck.normal(START, rows, population.number, scenario.dimensions))
    for name, group in getattr(scenario, population.side).groups.items():
        if group.direction:
            members = groups == population.group_number(name)
            centre = np.pad(group.direction, (0, scenario.dimensions - len(group.direction)))
            centre = unit(centre[None] / abs(centre).max())
            moved = centre + group.spread * vectors[members]
            # In one dimension the two can cancel.
            vectors[members] = unit(np.where(moved.any(1, keepdims=True), moved, centre))
    return vectors
