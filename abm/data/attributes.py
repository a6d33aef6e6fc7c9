"""Attribute files, which put each user or creator in a group."""

import unicodedata
from dataclasses import dataclass
from os import PathLike

from abm.data.columns import CREATORS, USERS, WORKS, keys, position
from abm.data.layout import column_key
from abm.data.lookups import free_columns, pick_column, read_lookup, survey_pairs
from abm.errors import InputError

_IDS = [USERS | keys("id"), WORKS | CREATORS, keys("agent node username name")]
_GROUPS = keys("group")


@dataclass(frozen=True)
class Attributes:
    values: dict[str, str]
    """The name of each id's group."""
    notes: tuple[str, ...] = ()


def read_attributes(
    path: str | PathLike[str], *, column: str | None = None, encoding: str = "utf-8"
) -> Attributes:
    """`column` is the groups' column, by name or by number from 1. It is needed if there is a choice."""
    known = _GROUPS.union(*_IDS, [column_key(column)] if column and not column.isdecimal() else [])
    layout = survey_pairs(path, encoding, known, "id,group")
    group = position(layout, column, "column") if column else pick_column(layout, [_GROUPS])
    ids = pick_column(layout, _IDS, group)
    if ids is None:
        ids = next(iter(free_columns(layout, group)), 0)
    if group is None:
        choices = free_columns(layout, ids)
        if not layout.names:
            choices = [at for at in choices if any(any(row[at : at + 1]) for row in layout.sample)]
        if len(choices) != 1:
            listed = ", ".join(map(layout.label, choices[:20])) or "none"
            raise InputError(
                f"{path}: cannot tell which column holds the groups ({listed}). Set the column, by name or "
                'by number, or name it "group" in the header.'
            )
        group = choices[0]
    values, notes = read_lookup(layout, {"id": ids, "group": group})
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(values.values()):
        plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if (other := spellings.setdefault(plain, name)) != name:
            notes.append(
                f"{layout.path.name}: {other!r} and {name!r} are two groups. Respell one to join them."
            )
    return Attributes(values, tuple(notes))
