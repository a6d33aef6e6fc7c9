"""Where the agents stand at time 0."""

from typing import TYPE_CHECKING

from abm.arrays import Floats
from abm.kernels.draws import START
from abm.population import Population, unit

if TYPE_CHECKING:
    from abm.simulation import Simulation


def starting_vectors(simulation: "Simulation", population: Population) -> Floats:
    """The vectors fitted to the data, or else uniform on the sphere. The same whenever it is asked."""
    scenario, data = simulation.scenario, simulation.inputs.data
    if data:
        return (data.tastes if population.side == "users" else data.styles).copy()
    rows = range(getattr(scenario, population.side).count)
    return unit(simulation.luck.normal(START, rows, population.number, scenario.dimensions))
