"""Files from which two columns are read, such as an id and a name, or the two ends of a tie."""

from collections.abc import Sequence, Set
from dataclasses import replace
from os import PathLike
from pathlib import Path

import pandas as pd

from abm.data.tables.first_lines import Layout, detect_layout
from abm.data.tables.roles import Roles, chosen_columns, known_names, named_columns, other_columns
from abm.data.tables.table import Table, read_table
from abm.settings.data_keys import DataSettings


def detect_pair_layout(
    path: str | PathLike[str], settings: DataSettings, roles: Roles, chosen: Sequence[str] | None = None
) -> Layout:
    """Find the layout of a file that needs two columns. `chosen` holds the columns that the user gave."""
    known = known_names(chosen, roles)
    shared = DataSettings(encoding=settings.encoding, multiline_fields=settings.multiline_fields)
    layout = detect_layout(Path(path), shared, known, f"Give it a header such as: {','.join(roles)}")
    # One column of names splits at their spaces, and its header then passes for a title.
    lone_names = sum(len(row) == 1 for row in layout.sample)
    one_column = layout.separator == " " and layout.title_lines > 0 and 4 * lone_names > len(layout.sample)
    if layout.width < 2 or one_column:
        raise layout.error(f"found one column, and needs two, such as: {','.join(roles)}")
    return replace(layout, row_cost=3)  # These rows become Python objects, where interactions stay in arrays.


def pick_column(layout: Layout, groups: Sequence[Set[str]], taken: int | None = None) -> int | None:
    """The first column but `taken` whose name is in the earliest of the `groups` that has one."""
    return next(iter(named_columns(layout, *groups, taken=taken)), None)


def read_pairs(path: str | PathLike[str], settings: DataSettings, roles: Roles, key: str) -> Table:
    """Read the two columns that the setting `key` gives, or that the header names, or else the first two."""
    chosen = getattr(settings, key)
    layout = detect_pair_layout(path, settings, roles, chosen)
    if chosen:
        return read_table(layout, chosen_columns(layout, roles, chosen, f"data.{key}"))
    return read_table(layout, pair_columns(layout, roles, f"data.{key}"))


def pair_columns(layout: Layout, roles: Roles, key: str) -> dict[str, int]:
    """The two columns that the header names, or else the first two. The setting `key` could choose them."""
    left, right = roles.values()
    first = pick_column(layout, left)
    found = [first, pick_column(layout, right, first)]
    free = other_columns(layout, *found)
    unnamed = found.count(None)
    usable = len(set(free) - set(named_columns(layout, {"weight"})))
    if usable < unnamed or (layout.is_named and 0 < unnamed < len(free)):
        raise layout.error(
            f"cannot tell which two of its columns to read ({', '.join(layout.names[:20])}). "
            f"Set {key}, or name them in its header like this: {','.join(roles)}"
        )
    positions = [free.pop(0) if at is None else at for at in found]
    return dict(zip(roles, positions, strict=True))


def distinct_pairs(table: Table) -> list[tuple[str, str]]:
    """The distinct pairs in a table of two columns."""
    roles = list(table.columns)
    for role in roles:
        table.leave_out(table.equals(role, ""), f"with no {role}", f"It needs {' and '.join(roles)} columns.")
    (lefts, left), (rights, right) = map(table.factorize, roles)
    repeats = pd.Index(left.astype("int64") * len(rights) + right).duplicated()
    table.leave_out(table.full_mask(repeats), "repeating an earlier one")
    return [(lefts[a], rights[b]) for a, b in zip(left[~repeats], right[~repeats], strict=True)]


def as_mapping(table: Table) -> dict[str, str]:
    """Map the first column to the second. An id with two different values is refused."""
    role = list(table.columns)[1]
    pairs = distinct_pairs(table)
    values = dict(reversed(pairs))
    clashes = [values[key] != value for key, value in pairs]
    if any(clashes):
        key, value = pairs[clashes.index(True)]
        raise table.layout.error(
            f"{table.place(table.full_mask(clashes))} gives {key!r} the {role} {value!r}, but an earlier "
            f"row gives it {values[key]!r}. Keep one of them."
        )
    return dict(pairs)
