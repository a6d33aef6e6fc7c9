"""Reading one interaction file."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa

from abm.arrays import Bools, Floats, Ints
from abm.data.columns import ADVICE, interaction_columns, is_adjacency, known_names
from abm.data.ids import canonical
from abm.data.interactions import Interactions
from abm.data.layout import SEPARATORS, Layout, survey
from abm.data.likes import read_likes
from abm.data.settings import DataSettings
from abm.data.table import Table, read_adjacency, read_table
from abm.data.times import read_times
from abm.errors import InputError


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
    """One file as it is, with one row for each pair. Its `notes` say how it was read."""
    return inspect_interactions(path, settings).interactions


def inspect_interactions(path: str | PathLike[str], settings: DataSettings | None = None) -> Reading:
    """Read a file, and keep the account of its columns and rows."""
    settings = settings or DataSettings()
    layout = survey(
        Path(path),
        settings.encoding,
        known_names(settings),
        "Set data.header to true or false.",
        settings.separator,
        settings.header,
    )
    if adjacency := is_adjacency(layout, settings):
        table, labels = read_adjacency(layout), {"user": "the first field", "item": "the other fields"}
        table.leave_out(table.holds("item", ""), "with a user and no items")
        unused = []
    else:
        positions = interaction_columns(layout, settings)
        table, labels = read_table(layout, positions), {r: layout.label(at) for r, at in positions.items()}
        unused = [name for at, name in enumerate(layout.names or ()) if name and at not in positions.values()]
    table.require("user", "item", advice=ADVICE)
    if not table.kept.any():
        raise InputError(f"{layout.path} has no row with a user and an item. Export it again.")

    threshold = times = None
    if "rating" in labels:
        liked, threshold = read_likes(table, labels["rating"], settings.like_threshold)
    else:
        liked = np.ones(len(table.kept), bool)
        table.notes.append(f"{layout.path.name}: there is no rating column, so every row is a like.")
    if "time" in labels:
        times = read_times(table, labels["time"], settings.time_format)
    (user_ids, users), (item_ids, items) = _numbered(table, "user"), _numbered(table, "item")
    latest = _keep_latest(table, users.astype(np.int64) * len(item_ids) + items, times)

    kind = _describe(layout, adjacency)
    how = f"{layout.path.name}: {kind}; " + ", ".join(f"{role} from {name}" for role, name in labels.items())
    how += f"; not used: {', '.join(unused[:10])}{', …' * (len(unused) > 10)}." if unused else "."
    interactions = Interactions(
        user_ids,
        item_ids,
        users[latest],
        items[latest],
        liked[table.kept],
        None if times is None else times[table.kept],
        notes=(how, *table.notes),
    )
    return Reading(interactions, kind, labels, len(table.kept), table.left_out, threshold)


def _describe(layout: Layout, adjacency: bool) -> str:
    if adjacency or layout.separator is None:
        return "adjacency lists" if adjacency else "Parquet"
    separator = SEPARATORS.get(layout.separator, layout.separator)
    return f"a table separated by {separator}, with {'a' if layout.names else 'no'} header"


def _numbered(table: Table, role: str) -> tuple[tuple[str, ...], Ints]:
    """The ids in order of first appearance, and each kept row's place among them."""
    encoded = table.columns.pop(role).filter(table.kept).dictionary_encode().combine_chunks()
    pa.default_memory_pool().release_unused()
    places: dict[str, int] = {}
    merged = [places.setdefault(canonical(text), len(places)) for text in encoded.dictionary.to_pylist()]
    if twin := next((name for name in places if name.endswith(".0") and name[:-2] in places), None):
        table.notes.append(
            f"{table.layout.path.name}: ids are text, so {twin[:-2]!r} and {twin!r} are two {role}s."
        )
    return tuple(places), np.array(merged, np.int32)[np.asarray(encoded.indices)]


def _keep_latest(table: Table, pairs: Ints, times: Floats | None) -> Bools:
    """Leave out all but the latest row of each pair. `pairs` and the result cover the rows kept so far."""
    ordered = np.sort(pairs)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    del ordered
    latest = np.ones(len(pairs), bool)
    if len(repeated):
        rivals = np.flatnonzero(repeated[np.searchsorted(repeated[:-1], pairs)] == pairs)
        when = rivals if times is None else times[table.kept][rivals]
        rivals = rivals[np.lexsort((when, pairs[rivals]))]
        latest[rivals[:-1][pairs[rivals[:-1]] == pairs[rivals[1:]]]] = False
        replaced = np.zeros(len(table.kept), bool)
        replaced[table.kept] = ~latest
        table.leave_out(replaced, "with a later row for the same user and item")
    return latest
