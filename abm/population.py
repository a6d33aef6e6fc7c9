"""The arrays behind all users, or all creators. An agent is a row; rows are only ever appended."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from abm.arrays import Floats, Ints, Singles, State
from abm.errors import InputError, suggestion
from abm.kernels.lanes import LANES
from abm.kernels.vectors import aligned_zeros, in_blocks
from abm.kernels.world import CREATOR, NO_CREATOR, USER
from abm.settings.reach import SIDES, Side
from abm.settings.scenario import Scenario


class Population:
    def __init__(self, side: Side, dimensions: int, ids: Sequence[str], names: Sequence[str]) -> None:
        self.side = side
        self.number = SIDES.index(side)
        """This side's part in the address of a draw."""
        self.vectors: Floats = np.zeros((0, dimensions))
        self.records = np.zeros(0, USER if side == "users" else CREATOR)
        self.group_names: list[str] = []
        """The name for each value of `records["group"]`, or none if there are no groups."""
        self.founders = 0
        """How many were there at time 0. They are the first rows."""
        self.segments: list[Scenario] = []
        """The settings in force for each value of `records["segment"]`."""
        self._ids, self._names = ids, names
        self._changed()

    def __len__(self) -> int:
        return len(self.records)

    @cached_property
    def present(self) -> Ints:
        return np.flatnonzero(self.records["present"])

    @cached_property
    def blocks(self) -> tuple[Floats, Singles]:
        """`vectors` in blocks, in both precisions. The kernels keep the creators' copies in step."""
        return in_blocks(self.vectors), in_blocks(self.vectors, np.float32)

    def add(self, vectors: Floats, groups: Any) -> Ints:
        """Append agents with these unit vectors, and return their rows."""
        rows = np.arange(len(self), len(self) + len(vectors))
        room = aligned_zeros((len(self) + len(vectors), self.vectors.shape[1]))
        self.vectors = np.concatenate([self.vectors, vectors], out=room)
        records = np.zeros(len(self.vectors), self.records.dtype)
        records[: len(self)] = self.records
        self.records = records
        new = records[len(self) - len(rows) :]
        new["present"], new["group"], new["activity_factor"], new["due"] = True, groups, 1.0, np.inf
        if self.side == "users":
            new["satisfaction"], new["last_liked"] = 0.5, NO_CREATOR
        self._changed()
        return rows

    def remove(self, rows: Any) -> None:
        self.records["present"][rows] = False
        self._changed()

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
        for blocks in vars(self).get("blocks", ()):
            block, lane = np.divmod(np.arange(len(self)) if isinstance(rows, slice) else rows, LANES)
            blocks[block, :, lane] = self.vectors[rows]

    def by_segment(self, values: Iterable[Any]) -> Any:
        """One value for each segment, spread to one for each agent."""
        return np.array(list(values))[self.records["segment"]]

    def setting(self, name: str) -> Any:
        """For each agent, the value in force of one of its side's keys."""
        return self.by_segment(getattr(getattr(each, self.side), name) for each in self.segments)

    def anybody_has(self, name: str) -> bool:
        """Whether that key is not 0 somewhere."""
        return any(getattr(getattr(each, self.side), name) for each in self.segments)

    def settings_of(self, row: int) -> Scenario:
        return self.segments[int(self.records["segment"][row])]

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

    @cached_property
    def rows_by_id(self) -> dict[str, int]:
        return {self.id_of(row): row for row in range(len(self))}

    def state(self) -> State:
        records = {name: self.records[name] for name in self.records.dtype.names or ()}
        return {"vectors": self.vectors, "founders": self.founders, "groups": self.group_names, **records}

    def restore(self, state: State) -> None:
        self.add(state["vectors"], state["group"])
        self.founders, self.group_names = state["founders"], state["groups"]
        for name in self.records.dtype.names or ():
            self.records[name] = state[name]

    def _changed(self) -> None:
        self.samples: dict[tuple[int, int | None], Ints] = {}
        for cached in ("present", "blocks", "rows_by_id"):
            vars(self).pop(cached, None)


def unit(vectors: Floats) -> Floats:
    """P(x) for each row, in place. A row of zeros stays zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    vectors /= np.where(lengths > 0, lengths, 1.0)[:, None]
    return vectors
