"""Files of two columns that matter: an id, and something about it."""

from collections.abc import Sequence, Set
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from abm.data.columns import matching
from abm.data.layout import Layout, survey
from abm.data.table import Table, read_table
from abm.errors import InputError

# These rows become Python objects, where interactions stay in arrays.
_ROW_COST = 3


def survey_pairs(path: str | PathLike[str], encoding: str, known: Set[str], example: str) -> Layout:
    """`example` is a header that would leave no doubt."""
    layout = survey(Path(path), encoding, known, f"Give it a header such as: {example}")
    if layout.width < 2:
        raise InputError(f"{path} has one column, and needs two, such as: {example}")
    return replace(layout, row_cost=_ROW_COST)


def pick_column(layout: Layout, groups: Sequence[Set[str]], taken: int | None = None) -> int | None:
    """The first column but `taken` whose name is in the earliest of the `groups` that has one."""
    return next((at for group in groups for at in matching(layout, group) if at != taken), None)


def pick_pair(
    layout: Layout, left: Sequence[Set[str]], right: Sequence[Set[str]], example: str
) -> tuple[int, int]:
    """Two columns by their names. Otherwise the first two of a file with no header, or the only two."""
    first = pick_column(layout, left)
    second = pick_column(layout, right, first)
    free = free_columns(layout, first, second)
    unnamed = (first, second).count(None)
    if layout.names and unnamed and len(free) != unnamed:
        raise InputError(
            f"{layout.path}: cannot tell which two of its columns to read ({', '.join(layout.names[:20])}). "
            f"Name them in its header like this: {example}"
        )
    return (free.pop(0) if first is None else first), (free.pop(0) if second is None else second)


def free_columns(layout: Layout, *taken: int | None) -> list[int]:
    """A header's nameless column is a row number that pandas or R wrote, or the end of a spreadsheet."""
    return [at for at in range(layout.width) if at not in taken and layout.label(at)]


def read_pairs(layout: Layout, positions: dict[str, int]) -> tuple[list[tuple[str, str]], Table]:
    """The distinct pairs in two columns, and the table that accounts for the other rows."""
    table = read_table(layout, positions)
    table.require(*positions, advice=f"It needs a column for the {' and one for the '.join(positions)}.")
    left, right = map(table.texts, positions)
    firsts: dict[tuple[str, str], int] = {}
    for row, pair in zip(np.flatnonzero(table.kept).tolist(), zip(left, right, strict=True), strict=True):
        firsts.setdefault(pair, row)
    if not firsts:
        raise InputError(f"{layout.path} has no rows of data. Export it again.")
    repeats = np.ones(len(table.kept), bool)
    repeats[list(firsts.values())] = False
    table.leave_out(repeats, "repeating an earlier one")
    sources = ", ".join(f"{role} from {layout.label(at)}" for role, at in positions.items())
    table.notes.insert(0, f"{layout.path.name}: {sources}.")
    return list(firsts), table


def read_lookup(layout: Layout, positions: dict[str, int]) -> tuple[dict[str, str], list[str]]:
    """One value for each id, and the notes."""
    pairs, table = read_pairs(layout, positions)
    values: dict[str, str] = {}
    for row, (key, value) in zip(np.flatnonzero(table.kept), pairs, strict=True):
        if values.setdefault(key, value) != value:
            raise InputError(
                f"{layout.path}: {table.place(int(row))} gives {key!r} the {list(positions)[1]} {value!r}, "
                f"but an earlier row gives it {values[key]!r}. Keep one of them."
            )
    return values, table.notes
