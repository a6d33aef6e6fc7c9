"""Which rows were shown together. Each array has an entry for each kept row of the table."""

import numpy as np
import pandas as pd

from abm.arrays import Bools, Floats, Ints
from abm.data.slots.columns import advice_on, key_of
from abm.data.tables.table import Table, counted


def find_visits(table: Table, users: Ints, times: Floats, ids: Ints | None, positions: Ints | None) -> Ints:
    """A number for each visit: a user's rows with one id or else at one time, until the top comes again."""
    if ids is not None and ids.max() + 1 == len(ids):
        table.note("no two rows have the same id of a visit, so it is not used.")
        ids = None
    visits = numbered(users, times if ids is None else ids)
    shared = "at one time" if ids is None else "with one id"
    table.note(f"a visit is a user's rows {shared} ({key_of('visit')}).")
    if positions is None:
        return visits
    visits = _split_at_the_top(table, visits, times, positions)
    lasts = pd.Series(positions).groupby(visits).max().to_numpy()
    if (has_gap := lasts >= np.bincount(visits)).any():
        table.note(
            f"a position is missing in {has_gap.sum():,} of {counted(len(lasts), 'visit')} (the first is "
            f"{table.place(table.full_mask(has_gap[visits]))}). The other slots keep their positions."
        )
    return visits


def numbered(*columns: Ints | Floats) -> Ints:
    """A number from 0 for each distinct combination of the columns' values."""
    frame = pd.DataFrame(dict(enumerate(columns)))
    return np.asarray(frame.groupby(list(frame.columns), sort=False).ngroup(), np.int64)


def _split_at_the_top(table: Table, groups: Ints, times: Floats, positions: Ints) -> Ints:
    is_crowded = _repeats_a_position(groups, positions)
    if not is_crowded.any():
        return groups
    # Only the order of the file can tell apart two slates of one time.
    needs_file_order = _repeats_a_position(numbered(groups, times), positions)
    order = np.lexsort((np.where(needs_file_order, np.arange(len(groups)), positions), times, groups))
    begins, falls = np.zeros((2, len(groups)), bool)
    begins[order] = np.diff(groups[order], prepend=-1) > 0
    falls[order[1:]] = np.diff(positions[order]) <= 0
    restarts = falls & is_crowded & ~begins
    if (wrong := restarts & (positions > 0)).any():
        raise table.layout.error(
            f"a position is repeated within one visit (see {table.place(table.full_mask(wrong))}), and does "
            f"not start again from the top. If a column tells the visits apart, set {key_of('visit')}. "
            f"{advice_on('position')}"
        )
    table.note(
        f"the positions start again in {counted(int(restarts.sum()), 'row')} (the first is "
        f"{table.place(table.full_mask(restarts))}), and each of those begins a new visit."
    )
    visits = np.empty_like(groups)
    visits[order] = (begins | restarts)[order].cumsum() - 1
    return visits


def _repeats_a_position(groups: Ints, positions: Ints) -> Bools:
    """Marks all the rows of each group that has a position twice."""
    slots = numbered(groups, positions)
    return np.asarray(np.bincount(groups, np.bincount(slots)[slots] > 1)[groups] > 0)
