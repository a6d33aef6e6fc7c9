"""Reading one interaction file."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np

from abm.data.impressions import consumed_column, keep_consumed_of_one_run, keep_one_run, run_columns
from abm.data.interactions import Interactions
from abm.data.likes import LikeRule, Likes, read_likes
from abm.data.repeats import keep_one_of_each
from abm.data.slots.columns import SlotNames, named_like_slots, slot_columns
from abm.data.slots.slot_reader import SlotReader
from abm.data.tables.first_lines import Layout, detect_layout
from abm.data.tables.roles import (
    ADVICE,
    ROLES,
    interaction_columns,
    is_adjacency,
    is_impression_log,
    known_names,
)
from abm.data.tables.table import Table, read_adjacency, read_table
from abm.data.tables.times import read_times
from abm.data.unread_columns import refuse_unread_feedback
from abm.settings.data_keys import DataSettings


@dataclass(frozen=True)
class Reading:
    """The interactions, and how the file was understood. `rows` is their number plus all `left_out`."""

    interactions: Interactions
    every_row: Interactions
    """The same with all the rows of each pair, and without times."""
    format: str
    columns: dict[str, str]
    rows: int
    left_out: dict[str, int]
    like_rule: LikeRule | None
    is_random: bool = False
    """Whether the propensities were read, and show a feed that drew uniformly."""


def read_interactions(path: str | PathLike[str], settings: DataSettings | None = None) -> Interactions:
    """Read a file into one row for each pair of a user and an item. The `notes` say how it was read."""
    return inspect_interactions(path, settings).interactions


def inspect_interactions(
    path: str | PathLike[str],
    settings: DataSettings | None = None,
    *,
    repeats: bool = False,
    like_rule: LikeRule | None = None,
    before: float | None = None,
    slot_names: SlotNames | None = None,
) -> Reading:
    """Read a file, and also return which columns were used and how many rows were left out.

    With `repeats`, the file is read as a history: every row of a pair is kept, and each needs a true time.
    `like_rule` is that of another file, whose ratings mean the same. With `before`, the file is read
    as it stood just before that time. With `slot_names`, a history also has its slots, consumed or not.
    """
    settings = settings or DataSettings()
    known = known_names([*(settings.columns or ()), *filter(None, (slot_names or {}).values())], ROLES)
    layout = detect_layout(Path(path), settings, known, "Set data.header to true or false.")
    of_slots: dict[str, int] = {}
    if is_adjacency(layout):
        table = read_adjacency(layout)
        labels = {"user": "the first field", "item": "the other fields"}
        table.note("adjacency lists; user from the first field, item from the other fields.")
        table.leave_out(table.equals("item", ""), "with a user and no items")
        kind = "adjacency lists"
    else:
        positions = interaction_columns(layout)
        kind = layout.format
        if slot_names is None:
            table = _read_consumed_rows(layout, positions)
        else:
            of_slots = slot_columns(layout, slot_names, positions)
            table = _read_every_slot(layout, positions, of_slots)
        labels = {role: layout.label(at) for role, at in positions.items()}
    for role in ("user", "item"):
        table.leave_out(table.equals(role, ""), f"with no {role}", ADVICE)

    slot_reader = SlotReader(table, of_slots)
    if "rating" in labels:
        with slot_reader.only_consumed():
            likes = read_likes(table, labels["rating"], like_rule)
    elif settings.like_values or settings.neutral_values:
        raise layout.error(f"no column is known to hold the values that you named. {ADVICE}")
    else:
        likes = Likes(table.kept)
        table.note("there is no rating column, so every row is a like (data.columns).")
    as_written = likes
    if is_impression_log(layout):  # A row that was consumed is a verdict, and no mere impression.
        likes = replace(likes, repeats="latest")
    if settings.repeats:
        likes = replace(likes, repeats=settings.repeats)
    times = read_times(table, labels["time"], exact=repeats) if "time" in labels else None
    if times is None and settings.time_range:
        raise layout.error(f"data.time_range needs a column of times. {ADVICE}")
    if times is not None and before is not None:
        table.leave_out(times >= before, "after the cut in time")
    (user_ids, users), (item_ids, items) = table.factorize("user"), table.factorize("item")
    every_row = Interactions(user_ids, item_ids, users, items, likes.liked[table.kept], None)
    if not repeats:
        chosen = keep_one_of_each(table, users.astype(np.int64) * len(item_ids) + items, times, likes)
        users, items = users[chosen], items[chosen]
    times = None if times is None else times[table.kept]
    slots, is_random = None, False
    if of_slots and times is not None:
        slots = slot_reader.slots(users, times, as_written)
        is_random = slot_reader.is_random(users, items, times, slots)
    rows = users, items, likes.liked[table.kept], times
    interactions = Interactions(
        user_ids, item_ids, *rows, notes=tuple(table.notes), repeats=likes.repeats, slots=slots
    )
    return Reading(
        interactions, every_row, kind, labels, len(table.kept), table.left_out, likes.rule, is_random
    )


def _read_consumed_rows(layout: Layout, positions: dict[str, int]) -> Table:
    refuse_unread_feedback(layout, positions)
    of_run = run_columns(layout)
    table = read_table(layout, positions | of_run | consumed_column(layout))
    if is_impression_log(layout):
        keep_consumed_of_one_run(table, of_run)
    return table


def _read_every_slot(layout: Layout, positions: dict[str, int], of_slots: dict[str, int]) -> Table:
    refuse_unread_feedback(layout, positions, [*of_slots.values(), *named_like_slots(layout, positions)])
    of_run = run_columns(layout)
    table = read_table(layout, positions | of_run | of_slots)
    if is_impression_log(layout):
        keep_one_run(table, of_run)
    return table
