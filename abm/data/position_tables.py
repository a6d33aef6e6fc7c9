"""Tables of positions, such as a survey: an id, perhaps a group, and a number for each axis."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import numpy as np
import pandas as pd

from abm.arrays import Floats
from abm.data.answers import read_answers
from abm.data.lookups import pick_column
from abm.data.tables.first_lines import Layout, detect_layout
from abm.data.tables.roles import (
    CREATORS,
    ITEMS,
    USERS,
    keys,
    known_names,
    named_columns,
    other_columns,
    position,
)
from abm.data.tables.table import Table, read_table
from abm.errors import InputError
from abm.settings.data_keys import NO_COLUMN, DataSettings
from abm.settings.position_keys import unnamed_axis

Read = TypeVar("Read")
ID_NAMES = [
    keys("id"),
    USERS | ITEMS | CREATORS | keys("respondent participant case subject agent"),
    keys("response"),
    keys("name"),
]
_WEIGHTS = keys("weight weights wt wgt pweight surveyweight sampleweight samplingweight")


@dataclass(frozen=True)
class Positions:
    ids: tuple[str, ...]
    values: Floats
    """(agents, axes), on the table's own scale."""
    groups: dict[str, str] | None
    """The group of each id that has one, or None if the table has no such column."""
    notes: tuple[str, ...]
    weights: Floats | None = None


def read_positions(
    source: Path | str,
    key: str,
    axes: Sequence[str],
    settings: DataSettings,
    group: str | None = None,
    *,
    weighted: bool = False,
) -> Positions:
    """`source` is a file or CSV text, and `key` its setting. `group` names the column of the groups.

    A column of weights is read only if they are wanted, which `weighted` says.
    """
    return read_file_or_csv(
        source, key, settings, lambda path, settings: _read_file(path, key, axes, settings, group, weighted)
    )


def read_file_or_csv(
    source: Path | str, key: str, settings: DataSettings, read: Callable[[Path, DataSettings], Read]
) -> Read:
    if isinstance(source, Path):
        return read(source, settings)
    with TemporaryDirectory() as folder:
        path = Path(folder, key)
        path.write_text(source, "utf-8")
        try:
            return read(path, settings.model_copy(update={"encoding": "utf-8"}))
        except InputError as error:
            raise InputError(str(error).replace(str(path), "the table")) from None


def _read_file(
    path: Path, key: str, axes: Sequence[str], settings: DataSettings, group: str | None, weighted: bool
) -> Positions:
    header = ",".join(["id", *axes])
    id_key = "user_id_column" if key.startswith("users") else "creator_id_column"
    chosen_ids = getattr(settings, id_key)
    known = known_names([*axes, unnamed_axis(0), "group", chosen_ids or NO_COLUMN], {"id": ID_NAMES})
    shared = DataSettings(encoding=settings.encoding, multiline_fields=settings.multiline_fields)
    layout = detect_layout(path, shared, known, f"Give it a header such as: {header}")
    if not layout.is_named:
        raise layout.error(f"it needs a header that names its columns, such as: {header}")
    columns = _columns(layout, key, axes, group)
    weights_at = _weight_column(layout, columns, settings) if key.startswith("users") else None
    if weights_at is not None and weighted:
        columns["weight"] = weights_at
    table = read_table(layout, id_column(layout, columns, chosen_ids, f"data.{id_key}") | columns)
    values = np.stack([read_answers(table, f"axis {axis}", axis, settings) for axis in axes], 1)
    for axis, column in zip(axes, values.T, strict=True):
        table.leave_out(np.isnan(column), f"with no number for {axis}", "Give each answer as a number.")
    _check_range(table, axes, values, settings.position_range)
    weights = _weights(table) if "weight" in columns else None
    if weights_at is not None:
        use = "users are drawn by" if weighted else "without users.count each row is one user, whatever"
        table.note(f"{use} the weights in {layout.label(weights_at)!r}.")
    elif weighted:
        table.note("every row is as likely to be drawn. To weight them, name a column in data.weight_column.")
    ids = read_ids(table)
    groups = None
    if "group" in table.columns:
        names, numbers = table.factorize("group")
        groups = {id: names[number] for id, number in zip(ids, numbers, strict=True) if names[number]}
    return Positions(
        ids, values[table.kept], groups, tuple(table.notes), None if weights is None else weights[table.kept]
    )


def _weight_column(layout: Layout, columns: dict[str, int], settings: DataSettings) -> int | None:
    chosen = settings.weight_column
    if chosen:
        return None if chosen == NO_COLUMN else position(layout, chosen, "data.weight_column")
    return next((at for at in named_columns(layout, _WEIGHTS) if at not in columns.values()), None)


def _weights(table: Table) -> Floats:
    """The codes for no answer are not meant for weights, one of which may well be 88."""
    weights = read_answers(table, "weight", "the weight", DataSettings())
    wrong = table.kept & ~((weights >= 0) & (weights < np.inf))
    if wrong.any():
        raise table.layout.error(
            f"the weight on {table.place(wrong)} is missing or below 0. Give every row a weight, or set "
            'data.weight_column to "-" to draw without them.'
        )
    if not weights[table.kept].any():
        raise table.layout.error("every weight is 0, so nobody can be drawn.")
    return weights


def _columns(layout: Layout, key: str, axes: Sequence[str], group: str | None) -> dict[str, int]:
    unnamed = [name for n, name in enumerate(layout.names[1:]) if name == unnamed_axis(n)]
    if unnamed and len(unnamed) != len(axes):
        raise InputError(f"{key} has {len(unnamed)} columns, and axes names {len(axes)}. They must agree.")
    columns = {
        f"axis {axis}": position(layout, name, key) for axis, name in zip(axes, unnamed or axes, strict=True)
    }
    side = key.partition(".")[0]
    found = position(layout, group, f"{side}.attribute") if group else pick_column(layout, [keys("group")])
    if found is not None:
        columns["group"] = found
    return columns


def id_column(layout: Layout, columns: dict[str, int], chosen: str | None, key: str) -> dict[str, int]:
    if chosen:
        return {} if chosen == NO_COLUMN else {"id": position(layout, chosen, key)}
    free = other_columns(layout, *columns.values())
    if ids := [at for at in named_columns(layout, *ID_NAMES) if at in free]:
        return {"id": ids[0]}
    if free and free[0] < min(columns.values()):
        raise layout.error(
            f"cannot tell whether {layout.label(free[0])!r} holds the ids. Set {key} to the column that "
            'does, or to "-" to number the rows.'
        )
    return {}


def _check_range(table: Table, axes: Sequence[str], values: Floats, scale: tuple[float, float]) -> None:
    for axis, column in zip(axes, values.T, strict=True):
        outside = table.kept & ((column < scale[0]) | (column > scale[1]))
        if outside.any():
            raise table.layout.error(
                f"{axis} is {column[outside][0]:g} on {table.place(outside)}, and data.position_range is "
                f"[{scale[0]:g}, {scale[1]:g}]. In all, {outside.sum():,} of {table.kept.sum():,} answers "
                "lie outside it. Set the range to the table's scale, and list any code for no answer in "
                "data.missing_answers."
            )


def read_ids(table: Table) -> tuple[str, ...]:
    if "id" not in table.columns:
        table.note("no column holds ids, so the rows are numbered from 0.")
        return tuple(map(str, np.flatnonzero(table.kept)))
    table.leave_out(table.equals("id", ""), "with no id", "Give each row an id.")
    ids, numbers = table.factorize("id")
    repeats = pd.Index(numbers).duplicated()
    if repeats.any():
        raise table.layout.error(
            f"{table.place(table.full_mask(repeats))} has the id {ids[numbers[repeats][0]]!r}, and so has an "
            "earlier row. Keep one row for each id."
        )
    return ids
