"""Edge lists, which say who knows whom."""

from dataclasses import dataclass
from os import PathLike

from abm.data.lookups import distinct_pairs, read_pairs
from abm.data.tables.roles import USERS, keys
from abm.settings.data_keys import DataSettings

_SOURCES = [keys("source src from fromnode follower truster trustor user1 usera node1 id1"), USERS]
_TARGETS = [keys("target dst to tonode friend followee followed trustee user2 userb node2 id2"), USERS]


@dataclass(frozen=True)
class Edges:
    pairs: list[tuple[str, str]]
    """Distinct ties between two different ids, each in the file's direction."""
    notes: tuple[str, ...] = ()


def read_edges(
    path: str | PathLike[str], *, encoding: str = "utf-8", multiline_fields: bool | None = None
) -> Edges:
    """Read ties from the first two columns, or from the two that a header names. Weights are not read."""
    settings = DataSettings(encoding=encoding, multiline_fields=multiline_fields)
    table = read_pairs(path, settings, {"user": _SOURCES, "friend": _TARGETS})
    pairs = distinct_pairs(table)
    table.leave_out(table.full_mask([a == b for a, b in pairs]), "tying a user to themselves")
    return Edges([pair for pair in pairs if pair[0] != pair[1]], tuple(table.notes))
