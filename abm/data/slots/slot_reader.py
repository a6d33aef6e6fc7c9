"""Reading the slots of a table, beside its users, items, likes and times."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from abm.arrays import Bools, Floats, Ints
from abm.data.interactions import Slots
from abm.data.likes import Likes
from abm.data.slots import slot_values
from abm.data.slots.columns import advice_on, key_of
from abm.data.slots.uniform import is_uniform
from abm.data.slots.visit_finding import find_visits
from abm.data.tables.table import Table, counted


class SlotReader:
    """`columns` has the place of each role that describes a slot, and may be empty."""

    def __init__(self, table: Table, columns: Mapping[str, int]) -> None:
        self._table = table
        self._labels = {role: table.layout.label(at) for role, at in columns.items()}
        self._consumed: Bools | None = None
        if "consumed" in columns:
            self._consumed = slot_values.read_consumed(table, self._labels["consumed"])
            if not self._consumed[table.kept].any():
                raise table.layout.error(
                    f"by {self._labels['consumed']}, no row was consumed. {advice_on('consumed')}"
                )

    @contextmanager
    def only_consumed(self) -> Iterator[None]:
        """Set the other rows aside, since they need no rating."""
        passed_over = np.False_ if self._consumed is None else self._table.kept & ~self._consumed
        self._table.kept &= ~passed_over
        yield
        self._table.kept |= passed_over

    def slots(self, users: Ints, times: Floats, likes: Likes) -> Slots | None:
        """None unless the file has the slots that users may have passed over."""
        table = self._table
        labels = self._labels
        if self._consumed is None:
            are_responses = likes.repeats == "latest" or likes.liked[table.kept].all()
            if are_responses or "position" not in labels:
                why = "every row is a like or a rating" if are_responses else "there are no positions"
                for role in sorted(labels.keys() & {"position", "visit"}):
                    table.note(f"{why}, so {labels[role]} is not used.")
                return None
        elif (wrong := table.kept & likes.liked & ~self._consumed).any():
            raise table.layout.error(
                f"by {labels['consumed']}, a like was not consumed, in {counted(int(wrong.sum()), 'row')} "
                f"(the first is {table.place(wrong)}). {advice_on('consumed')}"
            )
        positions = slot_values.read_positions(table, labels["position"]) if "position" in labels else None
        ids = slot_values.read_visit_ids(table, labels["visit"]) if "visit" in labels else None
        consumed = None if self._consumed is None else self._consumed[table.kept]
        return Slots(find_visits(table, users, times, ids, positions), positions, consumed)

    def is_random(self, users: Ints, items: Ints, times: Floats, slots: Slots | None) -> bool:
        """Whether there are propensities, and they show a feed that drew uniformly."""
        table = self._table
        if "propensity" not in self._labels:
            return False
        label = self._labels["propensity"]
        propensities = slot_values.read_propensities(table, label)
        if "post" in self._labels and not table.equals("post", "")[table.kept].any():
            items = table.factorize("post")[1]
        is_random = is_uniform(propensities, users, items, times, slots)
        found = (
            "shows that the feed drew uniformly, so what it showed is not taken as evidence of tastes"
            if is_random
            else "does not show a feed that drew uniformly from its whole catalogue, and has no other use"
        )
        table.note(f"{label} {found} ({key_of('propensity')}).")
        return is_random
