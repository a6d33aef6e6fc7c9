"""A catalogue: each creator's id, its quality, and the likes with which it starts."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from abm.arrays import Bools, Floats, Ints
from abm.data.position_tables import ID_NAMES, id_column, read_file_or_csv, read_ids
from abm.data.tables.first_lines import Layout, detect_layout
from abm.data.tables.numbers import read_numeral
from abm.data.tables.roles import keys, known_names, named_columns
from abm.data.tables.table import Table, read_table
from abm.settings.data_keys import NO_COLUMN, DataSettings

_HEADER = "id,quality,likes"
_COLUMNS = {"quality": keys("quality"), "likes": keys("likes")}
_TOTALS = ("total", "totals", "grand total", "sum")
_MOST_QUALITY = 100
_MOST_LIKES = 10**12


@dataclass(frozen=True)
class Catalogue:
    ids: tuple[str, ...]
    qualities: Floats
    likes: Ints
    notes: tuple[str, ...]


def read_catalogue(source: Path | str, settings: DataSettings) -> Catalogue:
    """`source` is a file or CSV text. One of the two columns of numbers may be left out, and is then 0."""
    return read_file_or_csv(source, "creators.catalogue", settings, _read_file)


def _read_file(path: Path, settings: DataSettings) -> Catalogue:
    known = known_names([*_COLUMNS, settings.creator_id_column or NO_COLUMN], {"id": ID_NAMES})
    shared = DataSettings(encoding=settings.encoding, multiline_fields=settings.multiline_fields)
    layout = detect_layout(path, shared, known, f"Give it a header such as: {_HEADER}")
    columns = _columns(layout)
    ids_at = id_column(layout, columns, settings.creator_id_column, "data.creator_id_column")
    table = read_table(layout, ids_at | columns)
    ids = read_ids(table)
    if ids[-1].casefold().rstrip(":") in _TOTALS:
        raise layout.error(
            f"its last row, {ids[-1]!r}, looks like a total. Delete it, or move it up if it is none."
        )
    qualities = _numbers(table, "quality")
    likes = _numbers(table, "likes")
    _check(
        table,
        "quality",
        abs(qualities) <= _MOST_QUALITY,
        f"a number from −{_MOST_QUALITY} to {_MOST_QUALITY}",
    )
    _check(
        table,
        "likes",
        (likes >= 0) & (likes <= _MOST_LIKES) & (likes == likes.round()),
        "a whole number from 0",
    )
    return Catalogue(ids, qualities[table.kept], likes[table.kept].astype(np.int64), tuple(table.notes))


def _columns(layout: Layout) -> dict[str, int]:
    found = {role: named_columns(layout, names) for role, names in _COLUMNS.items()}
    if not any(found.values()):
        raise layout.error(f"it needs a header that names a column quality or likes, such as: {_HEADER}")
    for role, places in found.items():
        if len(places) > 1:
            raise layout.error(f"several columns are named {role}. Keep one of them.")
    return {role: places[0] for role, places in found.items() if places}


def _numbers(table: Table, role: str) -> Floats:
    """NaN where a cell holds no number."""
    if role not in table.columns:
        table.note(f"no column is named {role}, so that is 0 for all.")
        return np.zeros(len(table.kept))
    return np.array(
        [read_numeral(cell, is_count=role == "likes") for cell in table.columns[role].to_pylist()]
    )


def _check(table: Table, role: str, allowed: Bools, wanted: str) -> None:
    """A row is never left out for its numbers, since the other creators' shares would change."""
    wrong = table.kept & ~allowed
    if wrong.any():
        cell = table.columns[role][int(wrong.argmax())].as_py()
        raise table.layout.error(f"{role} is {cell!r} on {table.place(wrong)}, and must be {wanted}.")
