"""Tables of positions, and the scale between a position and a coordinate."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from abm.errors import InputError

TABLE_KEYS = ("users.positions", "creators.positions", "creators.catalogue")
"""The keys that take a file or, from Python, the table itself."""


def is_csv(value: Any) -> bool:
    """Whether a setting holds a table itself, as CSV text, and not the name of a file."""
    return isinstance(value, str) and value.endswith("\n")


def unnamed_axis(number: int) -> str:
    """The heading of an array's column, counted from 0."""
    return f"axis {number + 1}"


def path_or_csv(positions: Any) -> Any:
    """An array or a DataFrame becomes CSV text, which scenario files and checkpoints can hold.

    Without a column `id`, the index gives the ids.
    """
    if positions is None or isinstance(positions, Path) or is_csv(positions):
        return positions
    if isinstance(positions, str):
        return None if positions == "off" else Path(positions)
    import pandas as pd  # It is slow to import, and every command reads the keys.

    try:
        if isinstance(positions, pd.DataFrame | pd.Series | Mapping):
            table = pd.DataFrame(positions)
        else:
            table = pd.DataFrame(np.atleast_1d(np.asarray(positions, float))).rename(columns=unnamed_axis)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"expected a file, a DataFrame, or an array with a row for each agent. {error}"
        ) from None
    return table.to_csv(index="id" not in table, index_label="id", na_rep="NA", lineterminator="\n")


def position_scale(scenario: Any) -> tuple[float, float]:
    """(middle, unit) such that a position on an axis is middle + unit · the entry of a taste or a style.

    Only a checkpoint of format 2 has a table of positions on the sphere. There they were divided by √k.
    """
    if scenario.space.kind == "flat":
        return 0.0, 1.0
    low, high = scenario.data.position_range
    from_table = scenario.users.positions or scenario.creators.positions
    return (low + high) / 2, (high - low) / 2 * math.sqrt(len(scenario.axes) if from_table else 1)
