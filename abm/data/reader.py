"""Reading one interaction file."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from abm.arrays import Bools, Floats, Ints
from abm.data.impressions import impression_columns, keep_consumed_of_one_run
from abm.data.interactions import Interactions
from abm.data.likes import read_likes
from abm.data.tables.first_lines import detect_layout
from abm.data.tables.roles import ADVICE, ROLES, interaction_columns, is_adjacency, known_names
from abm.data.tables.table import Table, read_adjacency, read_table
from abm.data.tables.times import read_times
from abm.settings.data_keys import DataSettings


@dataclass(frozen=True)
class Reading:
    """The interactions, and how the file was understood. `rows` is their number plus all `left_out`."""

    interactions: Interactions
    format: str
    columns: dict[str, str]
    rows: int
    left_out: dict[str, int]
    like_threshold: float | None


def read_interactions(path: str | PathLike[str], settings: DataSettings | None = None) -> Interactions:
    """Read a file into one row for each pair of a user and an item. The `notes` say how it was read."""
    return inspect_interactions(path, settings).interactions


def inspect_interactions(
    path: str | PathLike[str], settings: DataSettings | None = None, *, repeats: bool = False
) -> Reading:
    """Read a file, and also return which columns were used and how many rows were left out.

    With `repeats`, every row of a pair is kept, and not only the latest.
    """
    settings = settings or DataSettings()
    known = known_names(settings.columns, ROLES)
    layout = detect_layout(Path(path), settings, known, "Set data.header to true or false.")
    if is_adjacency(layout):
        table = read_adjacency(layout)
        labels = {"user": "the first field", "item": "the other fields"}
        table.note("adjacency lists; user from the first field, item from the other fields.")
        table.leave_out(table.equals("item", ""), "with a user and no items")
        kind = "adjacency lists"
    else:
        positions = interaction_columns(layout)
        kind = layout.format
        of_log = impression_columns(layout)
        table = read_table(layout, positions | of_log)
        labels = {role: layout.label(at) for role, at in positions.items()}
        if of_log:
            keep_consumed_of_one_run(table, of_log)
    for role in ("user", "item"):
        table.leave_out(table.equals(role, ""), f"with no {role}", ADVICE)

    liked, threshold = read_likes(table, labels["rating"]) if "rating" in labels else (table.kept, None)
    if threshold is None:
        table.note("there is no rating column, so every row is a like (data.columns).")
    times = read_times(table, labels["time"]) if "time" in labels else None
    (user_ids, users), (item_ids, items) = table.factorize("user"), table.factorize("item")
    latest = (
        slice(None) if repeats else _keep_latest(table, users.astype(np.int64) * len(item_ids) + items, times)
    )
    rows = users[latest], items[latest], liked[table.kept], None if times is None else times[table.kept]
    interactions = Interactions(user_ids, item_ids, *rows, notes=tuple(table.notes))
    return Reading(interactions, kind, labels, len(table.kept), table.left_out, threshold)


def _keep_latest(table: Table, pairs: Ints, times: Floats | None) -> Bools:
    """Leave out all but the latest row of each pair. `pairs` and the result cover the rows kept so far."""
    ordered = np.sort(pairs)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    del ordered
    latest = np.ones(len(pairs), bool)
    if len(repeated):
        # Backwards, so that a tie goes to the last row.
        duplicates = np.flatnonzero(repeated[np.searchsorted(repeated[:-1], pairs)] == pairs)[::-1]
        when = pd.Series(duplicates if times is None else times[table.kept][duplicates], duplicates)
        latest[duplicates] = False
        latest[when.groupby(pairs[duplicates], sort=False).idxmax()] = True
        table.leave_out(table.full_mask(~latest), "with a later row for the same user and item")
    return latest
