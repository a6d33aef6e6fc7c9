"""From the `data` settings to the interactions that a simulation starts from."""

from dataclasses import replace

import numpy as np
import pandas as pd

from abm.arrays import Bools, Floats, Ints
from abm.data.interactions import Interactions, Repeats
from abm.data.lookups import as_mapping, distinct_pairs, read_pairs
from abm.data.reader import read_interactions
from abm.data.tables.roles import CREATORS, ITEMS, PLACES, keys
from abm.data.tables.table import Table, counted
from abm.errors import InputError
from abm.settings.data_keys import DataSettings

_ITEM_IDS = [ITEMS | PLACES, keys("id")]
_NAMES = [keys("displayname"), keys("name creatorname artistname title movietitle"), keys("label")]


def load_interactions(
    settings: DataSettings, users: int | None = None, creators: int | None = None
) -> Interactions:
    """Read `data.interactions`, and keep the most active `users` and their most popular `creators`.

    The result's items are creators. Nobody is kept without a row, so there may be fewer than asked for.
    """
    if settings.interactions is None:
        raise InputError("data.interactions is not set. Give it the path of an interaction file.")
    return with_creators(read_interactions(settings.interactions, settings), settings, users, creators)


def with_creators(
    data: Interactions,
    settings: DataSettings,
    users: int | None = None,
    creators: int | None = None,
    *,
    repeats: bool = False,
) -> Interactions:
    """Apply `data.item_creators` and `data.names`, and keep the most active. `repeats` merges no rows."""
    if settings.item_creators:
        roles = {"item": _ITEM_IDS, "creator": [keys("creator"), CREATORS]}
        data = _by_creator(
            data, read_pairs(settings.item_creators, settings, roles, "item_creator_columns"), repeats
        )
    data = _most_active(data, users, creators)
    if settings.names:
        ids = [CREATORS, keys("id")] if settings.item_creators else [*_ITEM_IDS, CREATORS]
        data = _named(data, read_pairs(settings.names, settings, {"id": ids, "name": _NAMES}, "name_columns"))
    return data


def _by_creator(data: Interactions, table: Table, repeats: bool) -> Interactions:
    """Replace items by creators. A creator is liked for one click, or for half of the verdicts."""
    pairs = distinct_pairs(table)
    codes = {name: code for code, name in enumerate(data.item_ids)}
    creator_ids: dict[str, int] = {}
    credits = [(codes[i], creator_ids.setdefault(c, len(creator_ids))) for i, c in pairs if i in codes]
    if not credits:
        raise _no_match("data.item_creators", "data.item_creator_columns", table, pairs[0][0], data)
    credited = pd.DataFrame(credits, columns=["item", "creator"], dtype=np.int32)
    rows = pd.DataFrame({"user": data.users, "item": data.items, "liked": data.liked})
    rows["time"] = 0.0 if data.times is None else data.times
    same = ["user", "creator"]
    if repeats:  # with its own index, no row is merged with another
        rows = rows.reset_index()
        same.append("index")
    merged = rows.merge(credited, on="item").groupby(same, sort=False, as_index=False)
    totals = merged.agg(liked=("liked", "mean"), time=("time", "max"))
    if orphans := int((~rows["item"].isin(credited["item"])).sum()):
        table.note(f"left out {counted(orphans, 'interaction')} with items that it does not list.")
    before = counted(len(rows) - orphans, "interaction")
    after = counted(len(creator_ids), "creator")
    table.note(f"{before} with items became {len(totals):,} with {after}.")
    user_ids, users = _renumbered(data.user_ids, totals["user"].to_numpy())
    times = None if data.times is None else totals["time"].to_numpy(copy=True)
    liked = _liked_creators(totals["liked"].to_numpy(), data.repeats)
    columns = users, totals["creator"].to_numpy(copy=True), liked, times
    notes = (*data.notes, *table.notes)
    slots = data.slots and data.slots.rows(totals["index"].to_numpy())
    return Interactions(
        user_ids, tuple(creator_ids), *columns, notes=notes, repeats=data.repeats, slots=slots
    )


def _liked_creators(shares: Floats, rule: Repeats) -> Bools:
    """`shares` holds, for each pair of a user and a creator, the share of its rows that are likes."""
    disputed = int(((shares > 0) & (shares < 0.5)).sum())
    if disputed and rule is None:
        raise InputError(
            f"data.item_creators: in {counted(disputed, 'pair')} of a user and a creator, the user likes "
            "some of the items, but under half. If one like is enough, as one click is, set data.repeats to "
            '"any_like". If it takes half, set it to "latest".'
        )
    return shares > 0 if rule == "any_like" else shares >= 0.5


def _most_active(data: Interactions, users: int | None, creators: int | None) -> Interactions:
    rows = _most_frequent(data.users, len(data.user_ids), users)[data.users]
    rows &= _most_frequent(data.items[rows], len(data.item_ids), creators)[data.items]
    if rows.all():
        return data
    kept = only_rows(data, rows)
    note = (
        f"Kept the {len(kept.user_ids):,} most active of {counted(len(data.user_ids), 'user')} and "
        f"{len(kept.item_ids):,} of {counted(len(data.item_ids), 'creator')}, which leaves out "
        f"{int((~rows).sum()):,} of {counted(len(rows), 'interaction')}."
    )
    return replace(kept, notes=(*data.notes, note))


def only_rows(data: Interactions, rows: Bools) -> Interactions:
    """These rows, with only the users and items that they have."""
    user_ids, users = _renumbered(data.user_ids, data.users[rows])
    item_ids, items = _renumbered(data.item_ids, data.items[rows])
    names = data.item_names and _renumbered(data.item_names, data.items[rows])[0]
    return replace(
        data.rows(rows), user_ids=user_ids, item_ids=item_ids, users=users, items=items, item_names=names
    )


def _most_frequent(codes: Ints, count: int, limit: int | None) -> Bools:
    """Marks the `limit` ids with the most rows. Ties go to the earlier id."""
    chosen = np.zeros(count, bool)
    chosen[np.argsort(-np.bincount(codes, minlength=count), kind="stable")[:limit]] = True
    return chosen


def _renumbered(ids: tuple[str, ...], codes: Ints) -> tuple[tuple[str, ...], Ints]:
    used = np.bincount(codes, minlength=len(ids)) > 0
    return tuple(ids[at] for at in np.flatnonzero(used)), (np.cumsum(used, dtype=np.int32) - 1)[codes]


def _named(data: Interactions, table: Table) -> Interactions:
    names = as_mapping(table)
    nameless = sum(creator not in names for creator in data.item_ids)
    if nameless == len(data.item_ids):
        raise _no_match("data.names", "data.name_columns", table, next(iter(names)), data)
    if nameless:
        table.note(f"no name for {counted(nameless, 'creator')}, so the id is shown.")
    item_names = tuple(names.get(creator, creator) for creator in data.item_ids)
    return replace(data, item_names=item_names, notes=(*data.notes, *table.notes))


def _no_match(key: str, columns_key: str, table: Table, example: str, data: Interactions) -> InputError:
    return InputError(
        f"{key}: no id in {table.layout.path} (such as {example!r}) matches one in the data (such as "
        f"{data.item_ids[0]!r}). Ids are compared as text. Write them alike, or set {columns_key}."
    )
