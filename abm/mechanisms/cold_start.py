"""The impressions that new creators are owed."""

from typing import TYPE_CHECKING

import numpy as np

from abm.arrays import Floats
from abm.engine.clock import Order

if TYPE_CHECKING:
    from abm.simulation.wiring import Simulation


def count_what_is_owed(simulation: "Simulation") -> None:
    """max(0, cold_start − exposure) for each newcomer. It is counted again at every whole time."""
    creators, traffic, rows = simulation.creators, simulation.traffic, simulation.creators.pool
    owed = np.maximum(0, creators.setting("cold_start", rows) - traffic.exposure(creators, rows))
    creators.records["owed"][rows] = owed = (
        owed * (rows >= creators.founders) * np.isfinite(traffic.offsets[rows])
    )
    traffic.forget_world()
    if owed.any():
        simulation.clock.ensure("cold-start", Order.COLD_START)


def owed_per_visit(simulation: "Simulation") -> Floats:
    """`World.owed`."""
    users, creators = simulation.users, simulation.creators
    owed: Floats = np.cumsum(creators.records["owed"][creators.pool], dtype=float)
    if not owed.any():
        return np.zeros(max(1, len(owed)))
    return owed / max(1.0, float(users.records["activity"][users.pool].sum()))
