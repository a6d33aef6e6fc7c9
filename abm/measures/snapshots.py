"""Every agent at one time, as arrays to keep and as a table to read."""

import math
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from abm.arrays import Ints, State
from abm.settings.core import CoreScenario
from abm.settings.position_keys import position_scale
from abm.state.rows import Rows

AGENT_SCHEMA = pa.schema(
    {
        "time": pa.float64(),
        "kind": pa.string(),
        "id": pa.string(),
        "name": pa.string(),
        "group": pa.string(),
        "exposure": pa.int64(),
        "vector": pa.large_list(pa.float64()),
    }
)


def take_snapshot(population: Rows, rows: Ints, time: float) -> State:
    return {
        "time": time,
        "side": population.side,
        "rows": rows,
        "vectors": population.vectors_of(rows),
        "exposure": population.exposure[rows],
    }


def agent_table(population: Rows, taken: State) -> Any:
    rows, vectors = taken["rows"].tolist(), taken["vectors"]
    columns = {
        "time": np.full(len(rows), taken["time"]),
        "kind": [population.side.removesuffix("s")] * len(rows),
        "id": [population.id_of(row) for row in rows],
        "name": [population.name_of(row) for row in rows],
        "group": [population.group_of(row) for row in rows],
        "exposure": taken["exposure"],
        "vector": pa.LargeListArray.from_arrays(np.arange(len(rows) + 1) * vectors.shape[1], vectors.ravel()),
    }
    return pa.table(columns, schema=AGENT_SCHEMA)


def with_positions(agents: Any, scenario: CoreScenario) -> Any:
    """Add a column for each axis, on the scale of `data.position_range`."""
    middle, unit = position_scale(scenario)
    for number, axis in enumerate(scenario.axes):
        coordinates = pc.list_element(agents["vector"], number).to_numpy()
        if scenario.space.kind == "sphere":
            # Rounding undoes the last bits that scaling there and back costs, so that a 3 comes back as 3.
            digits = 14 - math.ceil(math.log10(abs(middle) + unit))
            coordinates = np.round(middle + unit * coordinates, digits) + 0.0
        agents = agents.append_column(axis, [coordinates])
    return agents


def with_treated(agents: Any, treated: Any = None) -> Any:
    """Add that column, unless the table has one or an axis has its name. With None, it is not known."""
    if "treated" in agents.schema.names:
        return agents
    return agents.append_column(
        "treated", pa.nulls(len(agents), pa.bool_()) if treated is None else [treated]
    )
