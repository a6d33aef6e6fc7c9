"""Interactions in memory: one row for each distinct pair of a user and an item."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from abm.arrays import Bools, Floats, Ints

Repeats = Literal["latest", "any_like"] | None
"""`data.repeats`, or None if the file does not show which it should be."""


@dataclass(frozen=True)
class Slots:
    """Where each row of a history was shown, and whether it was consumed. None is what the file lacks."""

    visits: Ints
    positions: Ints | None
    """From 0 at the top."""
    consumed: Bools | None

    def rows(self, chosen: Bools | Ints) -> "Slots":
        return Slots(
            self.visits[chosen],
            None if self.positions is None else self.positions[chosen],
            None if self.consumed is None else self.consumed[chosen],
        )


@dataclass(frozen=True)
class Interactions:
    """`users` and `items` index `user_ids` and `item_ids`, which hold the file's own ids as text."""

    user_ids: tuple[str, ...]
    item_ids: tuple[str, ...]
    users: Ints
    items: Ints
    liked: Bools
    """False for a dislike. All true where the file records only plays, clicks or visits."""
    times: Floats | None = None
    item_names: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()
    """Sentences for the user: how the file was understood, and what was left out and why."""
    repeats: Repeats = "latest"
    """With `any_like`, a row that is no like is a mere impression, which takes no like back."""
    slots: Slots | None = None

    def rows(self, chosen: Bools) -> Self:
        """Only these rows, with all the ids."""
        return replace(
            self,
            users=self.users[chosen],
            items=self.items[chosen],
            liked=self.liked[chosen],
            times=None if self.times is None else self.times[chosen],
            slots=self.slots and self.slots.rows(chosen),
        )
