"""Keeping one of several rows for the same user and item."""

import numpy as np
import pandas as pd

from abm.arrays import Bools, Floats, Ints
from abm.data.likes import Likes
from abm.data.tables.table import Table, counted

REASONS = {
    "latest": "with a later row for the same user and item",
    "any_like": "with a like or a later row for the same user and item",
}
"""Why a repeated row is left out."""


def keep_one_of_each(table: Table, pairs: Ints, times: Floats | None, likes: Likes) -> Bools:
    """Keep each pair's latest row, or its latest like. `pairs` and the result cover the rows kept so far."""
    ordered = np.sort(pairs)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    del ordered
    kept = np.ones(len(pairs), bool)
    if not len(repeated):
        return kept
    # Backwards, so that a tie goes to the last row.
    rows = np.flatnonzero(pd.Index(pairs, copy=False).isin(repeated))[::-1]
    when = pd.Series(rows if times is None else times[table.kept][rows], rows)
    liked = likes.liked[table.kept]
    latest = when.groupby(pairs[rows], sort=False).idxmax()
    latest_like = when[liked[rows]].groupby(pairs[rows][liked[rows]], sort=False).idxmax()
    undone = latest_like[~liked[latest[latest_like.index]]]
    reason = REASONS["latest"]
    if len(undone):
        account = f"in {counted(len(undone), 'pair')} of a user and an item, a later row is no like"
        rule = likes.repeats
        if rule is None:
            raise table.layout.error(
                f"{account}, though an earlier one is. If the like stays, as a click does, set data.repeats "
                'to "any_like". If the user took it back, set it to "latest".'
            )
        if rule == "any_like":
            latest.loc[undone.index] = undone
            reason = REASONS["any_like"]
        outcome = "stays" if rule == "any_like" else "is taken back"
        table.note(f"{account}, and the earlier like {outcome} (data.repeats).")
    kept[rows] = False
    kept[latest] = True
    table.leave_out(table.full_mask(~kept), reason)
    return kept
