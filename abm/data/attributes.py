"""Attribute files, which put each user or creator in a group."""

import unicodedata
from collections.abc import Sequence, Set
from dataclasses import dataclass
from os import PathLike

from abm.data.lookups import as_mapping, detect_pair_layout, pick_column
from abm.data.tables.first_lines import cells_of
from abm.data.tables.roles import CREATORS, ITEMS, USERS, keys, other_columns, position
from abm.data.tables.table import Table, read_table
from abm.settings.data_keys import DataSettings

_IDS = [USERS | keys("id"), ITEMS | CREATORS, keys("agent node username name")]
_GROUPS = [keys("group")]


@dataclass(frozen=True)
class Attributes:
    values: dict[str, str]
    """The name of each id's group."""
    notes: tuple[str, ...] = ()


def read_attributes(
    path: str | PathLike[str],
    *,
    column: str | None = None,
    encoding: str = "utf-8",
    multiline_fields: bool | None = None,
) -> Attributes:
    """Read each id's group. If several columns could hold it, `column` names one, or numbers it from 1."""
    table = read_labels(path, "group", _GROUPS, column, encoding, multiline_fields)
    values = as_mapping(table)
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(values.values()):
        plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        other = spellings.setdefault(plain, name)
        if other != name:
            table.note(f"{other!r} and {name!r} are two groups. Respell one to join them.")
    return Attributes(values, tuple(table.notes))


def read_labels(
    path: str | PathLike[str],
    role: str,
    usual: Sequence[Set[str]],
    column: str | None,
    encoding: str,
    multiline_fields: bool | None,
) -> Table:
    """Read the ids and one other column, for `role`: the `column` given, or one with a `usual` name."""
    settings = DataSettings(encoding=encoding, multiline_fields=multiline_fields)
    layout = detect_pair_layout(path, settings, {"id": _IDS, role: usual}, [column] if column else None)
    labels = position(layout, column, "column") if column else pick_column(layout, usual)
    ids = pick_column(layout, _IDS, labels)
    if ids is None:
        ids = next(iter(other_columns(layout, labels)), 0)
    choices = [at for at in other_columns(layout, ids) if layout.names or cells_of(layout.sample, at)]
    if labels is None and len(choices) != 1:
        listed = ", ".join(map(layout.label, choices[:20])) or "none"
        raise layout.error(
            f"cannot tell which column holds the {role}s ({listed}). Set the column, by name or by number, "
            f'or name it "{role}" in the header.'
        )
    return read_table(layout, {"id": ids, role: choices[0] if labels is None else labels})
