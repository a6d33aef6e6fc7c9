"""How agents differ by birth: in activity and in quality. Each has its own standard normal draw, z."""

from typing import TYPE_CHECKING, Any

import numpy as np

from abm.arrays import Floats
from abm.kernels.draws import TRAIT
from abm.population import Population

if TYPE_CHECKING:
    from abm.simulation import Simulation

QUALITY_KEYS = ("creators.quality", "creators.quality_spread")
_ACTIVITY, _QUALITY = range(2)


def usual_activity(simulation: "Simulation", population: Population) -> Floats:
    """activity · exp(σz − σ²/2)."""
    activity: Floats = population.setting("activity")
    if population.anybody_has("activity_spread"):
        spread = population.setting("activity_spread")
        activity *= np.exp(spread * _draws(simulation, population, _ACTIVITY) - spread**2 / 2)
    return activity


def set_quality(simulation: "Simulation") -> None:
    """quality + quality_spread · z."""
    creators = simulation.creators
    creators.records["quality"] = creators.setting("quality")
    if creators.anybody_has("quality_spread"):
        creators.records["quality"] += creators.setting("quality_spread") * _draws(
            simulation, creators, _QUALITY
        )


def _draws(simulation: "Simulation", population: Population, trait: int) -> Any:
    return simulation.luck.normal(TRAIT, range(len(population)), population.number, 2)[:, trait]
