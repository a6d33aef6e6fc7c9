"""Edge lists, which say who knows whom."""

from dataclasses import dataclass
from os import PathLike

import numpy as np

from abm.data.columns import USERS, keys
from abm.data.lookups import pick_pair, read_pairs, survey_pairs

_SOURCES = [keys("source src from fromnode follower truster trustor user1 usera node1 id1"), USERS]
_TARGETS = [keys("target dst to tonode friend followee followed trustee user2 userb node2 id2"), USERS]


@dataclass(frozen=True)
class Edges:
    pairs: list[tuple[str, str]]
    """Distinct ties between two different ids, each in the file's direction."""
    notes: tuple[str, ...] = ()


def read_edges(path: str | PathLike[str], *, encoding: str = "utf-8") -> Edges:
    """The first two columns, unless a header names the two ends. Weights are not read."""
    known = frozenset().union(*_SOURCES, *_TARGETS)
    layout = survey_pairs(path, encoding, known, "user,friend")
    source, target = pick_pair(layout, _SOURCES, _TARGETS, "user,friend")
    pairs, table = read_pairs(layout, {"user": source, "friend": target})
    loops = np.zeros(len(table.kept), bool)
    loops[table.kept] = [user == friend for user, friend in pairs]
    table.leave_out(loops, "tying a user to themselves")
    return Edges([pair for pair in pairs if pair[0] != pair[1]], tuple(table.notes))
