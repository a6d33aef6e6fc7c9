"""How agents differ by birth: in activity and in quality. Each has its own standard normal draw, z."""

from typing import TYPE_CHECKING, Any

import numpy as np

from abm.arrays import Floats, Ints
from abm.engine.population import Population
from abm.kernels.draws import TRAIT

if TYPE_CHECKING:
    from abm.simulation.wiring import Simulation

QUALITY_KEYS = ("creators.quality", "creators.quality_spread")
_ACTIVITY, _QUALITY = range(2)


def usual_activity(simulation: "Simulation", population: Population, rows: Ints) -> Floats:
    """activity · exp(σz − σ²/2)."""
    activity: Floats = population.setting("activity", rows)
    if population.anybody_has("activity_spread"):
        spread = population.setting("activity_spread", rows)
        activity *= np.exp(spread * _draws(simulation, population, rows, _ACTIVITY) - spread**2 / 2)
    return activity


def set_quality(simulation: "Simulation") -> None:
    """quality + quality_spread · z."""
    creators, rows = simulation.creators, simulation.creators.pool
    quality = creators.setting("quality", rows)
    if creators.anybody_has("quality_spread"):
        quality += creators.setting("quality_spread", rows) * _draws(simulation, creators, rows, _QUALITY)
    creators.records["quality"][rows] = quality


def _draws(simulation: "Simulation", population: Population, rows: Ints, trait: int) -> Any:
    return simulation.luck.normal(TRAIT, rows, population.number, 2)[:, trait]
