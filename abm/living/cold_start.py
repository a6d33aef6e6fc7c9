"""The impressions that new creators are owed."""

from typing import TYPE_CHECKING

import numpy as np

from abm.arrays import Floats
from abm.clock import Order

if TYPE_CHECKING:
    from abm.simulation import Simulation


def count_what_is_owed(simulation: "Simulation") -> None:
    """max(0, cold_start − exposure) for each newcomer. It is counted again at every whole time."""
    creators, traffic = simulation.creators, simulation.traffic
    owed = np.maximum(0, creators.setting("cold_start") - traffic.exposure(creators))
    owed[: creators.founders] = 0
    creators.records["owed"] = owed * np.isfinite(traffic.offsets)
    traffic.forget_world()
    if creators.records["owed"].any():
        simulation.clock.ensure("cold-start", Order.COLD_START)


def owed_per_visit(simulation: "Simulation") -> Floats:
    """`World.owed`."""
    owed = np.cumsum(simulation.creators.records["owed"], dtype=float)
    return owed / max(1.0, float(simulation.users.records["activity"].sum())) if owed[-1] else owed
