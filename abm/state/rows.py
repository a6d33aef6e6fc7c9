"""The arrays behind all users, or all creators. An agent is a row, and rows are only ever appended."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np

from abm.arrays import Bools, Floats, Ints, Records, Singles, State
from abm.errors import InputError, suggestion
from abm.kernels.layout import CREATOR, NO_CREATOR, USER
from abm.kernels.numeric.simd import LANES
from abm.kernels.numeric.vectors import in_blocks, with_room
from abm.settings.scope import SIDES, Side
from abm.state.clock import Clock
from abm.state.space import Space

Array = TypeVar("Array", bound=np.ndarray[Any, Any])
MOST_GROUPS = 64
_SPARE_ROWS = 256
_MOST_ROWS_EACH = 4
_STORED_FIELDS = {
    "present": "present", "group": "group", "activity": "activity", "activity_factor": "activity_factor",
    "exposure": "exposure", "actions": "turns", "next_action": "due", "quality": "quality",
    "satisfaction": "satisfaction", "likes": "likes", "last_liked": "last_liked",
    "skipped": "skipped", "last_post": "posted",
}  # fmt: skip
"""For each key of a checkpoint, its field in the records."""


class Sample(NamedTuple):
    """Founders who were drawn from a table."""

    ids: Sequence[str]
    """Of the table's rows."""
    rows: Ints
    """Each founder's row in the table."""


class Column:
    """An array with an entry for each row of a population, which grows with it."""

    def __init__(self, fill: Any, dtype: Any, shape: tuple[int, ...], rows: int) -> None:
        self._fill = fill
        self._room = np.zeros((0, *shape), dtype)
        self.resize(rows)

    def resize(self, rows: int) -> None:
        self._room = with_room(self._room, rows, self._fill)
        self.values: Any = self._room[:rows]


class Rows:
    def __init__(
        self, side: Side, space: Space, ids: Sequence[str], names: Sequence[str], clock: Clock
    ) -> None:
        self.side = side
        self.space = space
        """The same as `model.space`."""
        self.number = SIDES.index(side)
        """This side's part in the address of a draw."""
        self.present: Ints = np.zeros(0, np.int64)
        """The rows of the agents who have not left, in order."""
        self.founders = 0
        """How many were there at time 0. They are the first rows."""
        self.drawn_from: Sample | None = None
        self.group_names: list[str] = []
        """The name for each value of `groups`, or none if there are no groups."""
        self.tags: dict[str, Ints] = {}
        """The rows of the founders who carry each tag."""
        self.version = 0
        """Goes up with every arrival, departure and change of activity."""
        self._ids = ids
        self._names = names
        self._clock = clock
        self._rows_by_id: dict[str, int] = {}
        self._vectors = Column(0, float, (space.dimensions,), 0)
        self._records = Column(0, USER if side == "users" else CREATOR, (), 0)
        self._origins: Column | None = None
        self._columns = [self._vectors, self._records]
        self._departed = {field: np.zeros(MOST_GROUPS) for field in ("exposure", "likes") if side == "users"}

    def __len__(self) -> int:
        """The number of rows, which includes those who left."""
        return len(self.records)

    @property
    def vectors(self) -> Floats:
        """(rows, d): the tastes or the styles, to read. Change them with `place`."""
        return read_only(self.space.positions(self.coordinates))

    def vectors_of(self, rows: Any) -> Floats:
        """`vectors[rows]`, at the cost of those rows alone."""
        return self.space.positions(self.coordinates[rows])

    @property
    def is_present(self) -> Bools:
        """For each row, whether the agent is still there."""
        return read_only(self.records["present"])

    @property
    def satisfaction(self) -> Floats:
        """For each row of users, the share of its recent visits that showed something it liked."""
        return read_only(self.records["satisfaction"])

    @property
    def exposure(self) -> Ints:
        """For each row, how many recommendations it has had or been the subject of."""
        return read_only(self.records["exposure"])

    def audience(self, rows: Ints) -> Ints:
        """How often each of these creators has been consumed."""
        audience: Ints = self.records["exposure"][rows] - self.records["skipped"][rows]
        return audience

    @property
    def activity(self) -> Floats:
        """For each row, the chance of acting in a round, or the rate of acting in continuous time."""
        return read_only(self.records["activity"])

    @property
    def origins(self) -> Floats:
        """(rows, d): the coordinates at which each started or arrived. Empty before `keep_origins`."""
        origins: Floats = self._origins.values if self._origins else np.zeros((0, self.space.dimensions))
        return origins

    def keep_origins(self, origins: Floats) -> None:
        self._origins = self._origins or self.column(0, float, origins.shape[1:])
        self.origins[:] = origins

    @property
    def groups(self) -> Ints:
        """For each row, its place in `group_names`."""
        return read_only(self.records["group"])

    @property
    def records(self) -> Records:
        """What the kernels keep about each agent: USER or CREATOR."""
        records: Records = self._records.values
        return records

    @property
    def coordinates(self) -> Floats:
        """`vectors` as the kernels have them. They keep `blocks` in step."""
        vectors: Floats = self._vectors.values
        return vectors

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
        """The pool's vectors in blocks, in both precisions."""
        vectors = self.coordinates[self.pool]
        return in_blocks(vectors), in_blocks(vectors, np.float32)

    def column(self, fill: Any, dtype: Any, shape: tuple[int, ...] = ()) -> Column:
        """A new array by row, in which every agent starts with `fill`."""
        self._columns.append(Column(fill, dtype, shape, len(self)))
        return self._columns[-1]

    def append(self, count: int) -> Ints:
        """Add rows whose vectors are still zero, and return them."""
        self._clock.check_between_visits()
        first = len(self)
        last = len(self) + count
        for column in self._columns:
            column.resize(last)
        new = self.records[first:]
        new["present"] = True
        new["activity_factor"] = 1.0
        new["due"] = np.inf
        if self.side == "users":
            new["satisfaction"] = 0.5
            new["last_liked"] = NO_CREATOR
        else:
            new["posted"] = self._clock.now
        rows = np.arange(first, last)
        self.present = np.concatenate([self.present, rows])
        self._changed()
        return rows

    def remove(self, rows: Any) -> None:
        """Let these agents leave for good."""
        self._clock.check_between_visits()
        rows = np.unique(self.checked(rows))
        records = self.records
        rows = rows[records["present"][rows]]
        if len(rows):
            # A row outside the pool must not point past the table of rules.
            for field, value in (("present", False), ("activity", 0), ("due", np.inf), ("rule", 0)):
                records[field][rows] = value
            for field, totals in self._departed.items():
                np.add.at(totals, records["group"][rows], records[field][rows])
            self.present = self.present[records["present"][self.present]]
            self._changed()

    def place(self, rows: Any, vectors: Any) -> None:
        """Set the vectors of these rows, scaled to unit length or, in a flat space, kept on the scale."""
        wanted = self.coordinates[rows].shape
        what = "taste" if self.side == "users" else "style"
        try:
            given = np.asarray(vectors, dtype=float)
        except (TypeError, ValueError):
            raise InputError(f"Expected {what}s as numbers, of shape {wanted}.") from None
        if given.shape != wanted:
            raise InputError(f"Expected {what}s of shape {wanted}, but got {given.shape}.")
        self.coordinates[rows] = self.space.placed(given, what)
        if self._clock.now == 0 and not self._clock.in_visits:  # this is where they start
            if self._origins:
                self.origins[rows] = self.coordinates[rows]
            else:
                self.keep_origins(self.coordinates)
        if "blocks" in vars(self):
            places = self.pool.searchsorted([rows]) if isinstance(rows, int) else np.arange(len(self.pool))
            places = places[places < len(self.pool)]
            for blocks in self.blocks:
                blocks[places // LANES, :, places % LANES] = self.coordinates[self.pool[places]]

    def assign_groups(self, names: Sequence[str], numbers: Ints) -> None:
        """Put the founders into groups. `numbers` has each one's place in `names`."""
        if len(names) > MOST_GROUPS:
            message = (
                f"The {self.side} fall into {len(names):,} groups, and the limit is {MOST_GROUPS}. Join "
                f"some, or choose another column with {self.side}.attribute."
            )
            if self.side == "creators":
                message += " For several labels each, such as genres, use creators.tags."
            raise InputError(message)
        self.group_names = list(names)
        self.records["group"][: self.founders] = numbers

    def assign_tags(self, tags: dict[str, Ints]) -> None:
        self.tags = tags

    def group_totals(self, field: str) -> Floats:
        """For each group of users, the `exposure` or the `likes` of all who were ever in it."""
        groups, amounts = (self.records[name][self.present] for name in ("group", field))
        totals: Floats = self._departed[field] + np.bincount(groups, amounts, MOST_GROUPS)
        return totals[: len(self.group_names) or 1]

    def checked(self, rows: Any) -> Ints:
        """`rows` as a flat array. Anything that is no row is refused: the kernels do not check bounds."""
        given = np.asarray(rows)
        if given.ndim != 1 or (len(given) and given.dtype.kind not in "iu"):
            raise InputError(f"Expected the rows of {self.side} as a list of whole numbers, not {rows!r}.")
        if len(given) and not 0 <= given.min() <= given.max() < len(self):
            raise InputError(f"The rows of the {self.side} run from 0 to {len(self) - 1}, unlike {rows!r}.")
        return given.astype(np.int64)

    def id_of(self, row: int) -> str:
        """The id of the agent in this row."""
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
        fields = {key: self.records[field] for key, field in self._stored_fields().items()}
        return {
            "vectors": self.coordinates,
            "founders": self.founders,
            "groups": self.group_names,
            "tags": self.tags,
            "origins": self.origins,
            **fields,
        }

    def restore(self, state: State) -> None:
        self.append(len(state["vectors"]))
        self.coordinates[:] = state["vectors"]
        self.founders = state["founders"]
        self.group_names = state["groups"]
        self.tags = state["tags"]
        if len(state["origins"]):
            self.keep_origins(state["origins"])
        for key, field in self._stored_fields().items():
            self.records[field] = True if key == "present" else state[key]
        self.remove(np.flatnonzero(~state["present"]))

    def _stored_fields(self) -> dict[str, str]:
        return {
            key: field for key, field in _STORED_FIELDS.items() if field in (self.records.dtype.names or ())
        }

    def _changed(self) -> None:
        self.version += 1
        for cached in ("pool", "blocks"):
            vars(self).pop(cached, None)


def read_only(array: Array) -> Array:
    """A view through which a write is an error, where it would otherwise be lost or do harm."""
    view = array.view()
    view.flags.writeable = False
    return view
