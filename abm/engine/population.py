"""The arrays behind all users, or all creators. An agent is a row; rows are only ever appended."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from abm.arrays import Floats, Ints, Singles, State
from abm.errors import InputError, suggestion
from abm.kernels.layout import CREATOR, NO_CREATOR, USER
from abm.kernels.simd import LANES
from abm.kernels.vectors import in_blocks, with_room
from abm.settings.scope import SIDES, Side
from abm.simulation.scenario import Scenario

MOST_GROUPS = 64
_SPARE_ROWS, _MOST_ROWS_EACH = 256, 4


class Population:
    def __init__(self, side: Side, dimensions: int, ids: Sequence[str], names: Sequence[str]) -> None:
        self.side = side
        self.number = SIDES.index(side)
        """This side's part in the address of a draw."""
        self.vectors: Floats = np.zeros((0, dimensions))
        self.records = np.zeros(0, USER if side == "users" else CREATOR)
        self.present: Ints = np.zeros(0, np.int64)
        """The rows of those who have not left, in order."""
        self.group_names: list[str] = []
        """The name for each value of `records["group"]`, or none if there are no groups."""
        self.founders = 0
        """How many were there at time 0. They are the first rows."""
        self.segments: list[Scenario] = []
        """The settings in force for each value of `records["segment"]`."""
        self._ids, self._names = ids, names
        self._room = self.vectors, self.records
        self._rows_by_id: dict[str, int] = {}
        self._departed = {field: np.zeros(MOST_GROUPS) for field in ("exposure", "likes") if side == "users"}
        self._changed()

    def __len__(self) -> int:
        return len(self.records)

    @cached_property
    def pool(self) -> Ints:
        """The rows that a round works on: all of them or, once most agents have left, those present.

        The sampler proposes creators from the pool. While it holds all rows, one creator's departure does
        not change anybody's other proposals. After that, the cost of a round must not grow with the past.
        """
        few_left = len(self) <= _SPARE_ROWS + _MOST_ROWS_EACH * len(self.present)
        return np.arange(len(self)) if few_left and len(self.present) < len(self) else self.present

    @cached_property
    def blocks(self) -> tuple[Floats, Singles]:
        """The pool's vectors in blocks, in both precisions. The kernels keep the creators' in step."""
        return in_blocks(self.vectors[self.pool]), in_blocks(self.vectors[self.pool], np.float32)

    def add(self, vectors: Floats, groups: Any) -> Ints:
        """Append agents with these unit vectors, and return their rows."""
        first, last = len(self), len(self) + len(vectors)
        self._room = with_room(self._room[0], last), with_room(self._room[1], last)
        self.vectors, self.records = self._room[0][:last], self._room[1][:last]
        self.vectors[first:], new = vectors, self.records[first:]
        new["present"], new["group"], new["activity_factor"], new["due"] = True, groups, 1.0, np.inf
        if self.side == "users":
            new["satisfaction"], new["last_liked"] = 0.5, NO_CREATOR
        self.present = np.concatenate([self.present, rows := np.arange(first, last)])
        self._changed()
        return rows

    def remove(self, rows: Ints) -> None:
        """`rows` are present, and distinct."""
        records = self.records
        records["present"][rows], records["activity"][rows], records["due"][rows] = False, 0, np.inf
        records["segment"][rows] = 0  # a row outside the pool must not point past the table of rules
        if self.side == "creators":
            records["owed"][rows] = 0
        for field, totals in self._departed.items():
            np.add.at(totals, records["group"][rows], records[field][rows])
        self.present = self.present[records["present"][self.present]]
        self._changed()

    def group_totals(self, field: str) -> Floats:
        """For each group of users, the `exposure` or the `likes` of all who were ever in it."""
        groups, amounts = (self.records[name][self.present] for name in ("group", field))
        totals: Floats = self._departed[field] + np.bincount(groups, amounts, MOST_GROUPS)
        return totals[: len(self.group_names) or 1]

    def place(self, rows: Any, vectors: Any) -> None:
        """Set vectors, scaled to unit length."""
        wanted = self.vectors[rows].shape
        what = "taste" if self.side == "users" else "style"
        try:
            given = np.asarray(vectors, dtype=float)
        except (TypeError, ValueError):
            raise InputError(f"Expected {what}s as numbers, of shape {wanted}.") from None
        if given.shape != wanted:
            raise InputError(f"Expected {what}s of shape {wanted}, but got {given.shape}.")
        lengths = np.sqrt((given * given).sum(-1, keepdims=True))
        if not (np.isfinite(lengths) & (lengths > 0)).all():
            raise InputError(f"A {what} must be finite and not all zero.")
        # Leaving unit vectors as they are lets one model start from another's exact state.
        self.vectors[rows] = given / np.where(abs(lengths - 1) < 1e-14, 1.0, lengths)
        if "blocks" in vars(self):
            places = np.arange(len(self.pool)) if isinstance(rows, slice) else self.pool.searchsorted([rows])
            places = places[places < len(self.pool)]
            for blocks in self.blocks:
                blocks[places // LANES, :, places % LANES] = self.vectors[self.pool[places]]

    def by_segment(self, values: Iterable[Any], rows: Any) -> Any:
        """One value for each segment, spread to one for each of these rows of the pool."""
        return np.array(list(values))[self.records["segment"][rows]]

    def setting(self, name: str, rows: Ints) -> Any:
        """For these rows of the pool, the value in force of one of this side's keys."""
        return self.by_segment((getattr(getattr(each, self.side), name) for each in self.segments), rows)

    def anybody_has(self, name: str) -> bool:
        """Whether that key is not 0 somewhere."""
        return any(getattr(getattr(each, self.side), name) for each in self.segments)

    def id_of(self, row: int) -> str:
        if not self._ids:
            return str(row)
        return self._ids[row] if row < len(self._ids) else f"newcomer {row - len(self._ids) + 1}"

    def name_of(self, row: int) -> str:
        return self._names[row] if row < len(self._names) else self.id_of(row)

    def group_of(self, row: int) -> str | None:
        return self.group_names[self.records["group"][row]] if self.group_names else None

    def group_number(self, name: str) -> int:
        if name not in self.group_names:
            raise InputError(f"The {self.side} have no group {name!r}. {suggestion(name, self.group_names)}")
        return self.group_names.index(name)

    def rows_of(self, ids: Iterable[Any], among: int | None = None) -> Ints:
        """The rows of these ids, looked for in all rows or `among` the first so many."""
        known = self.rows_by_id if among is None else dict(islice(self.rows_by_id.items(), among))
        try:
            return np.array([known[str(id)] for id in ids], dtype=np.int64)
        except KeyError as error:
            (id,) = error.args
            raise InputError(f"None of the {self.side} has the id {id!r}. {suggestion(id, known)}") from None

    @property
    def rows_by_id(self) -> dict[str, int]:
        self._rows_by_id |= {self.id_of(row): row for row in range(len(self._rows_by_id), len(self))}
        return self._rows_by_id

    def state(self) -> State:
        records = {name: self.records[name] for name in self.records.dtype.names or ()}
        return {"vectors": self.vectors, "founders": self.founders, "groups": self.group_names, **records}

    def restore(self, state: State) -> None:
        self.add(state["vectors"], state["group"])
        self.founders, self.group_names = state["founders"], state["groups"]
        for name in self.records.dtype.names or ():
            self.records[name] = state[name]
        self.remove(np.flatnonzero(~state["present"]))

    def _changed(self) -> None:
        self.samples: dict[tuple[int, int | None], Ints] = {}
        for cached in ("pool", "blocks"):
            vars(self).pop(cached, None)


def unit(vectors: Floats) -> Floats:
    """P(x) for each row, in place. A row of zeros stays zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    vectors /= np.where(lengths > 0, lengths, 1.0)[:, None]
    return vectors
