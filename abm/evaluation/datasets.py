"""Reads an evaluation's training and held-out data, with the same numbering of users and items in both."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import NamedTuple

import numpy as np

from abm.arrays import Ints
from abm.data.interactions import Interactions
from abm.data.likes import check_enough_likes
from abm.data.loading import with_creators
from abm.data.reader import inspect_interactions
from abm.data.tables.table import counted
from abm.errors import InputError
from abm.recommenders.holdout import hold_out
from abm.settings.data_keys import DataSettings

HELD_OUT = 0.2
SPLITS = {
    "user": "each user's latest fifth",
    "time": "the latest fifth of all rows",
    "random": "a random fifth of each user's rows",
    "file": "the test file",
}
"""What is held out, by the name that stands beside each result."""


class Parts(NamedTuple):
    training: Interactions
    """It carries all the notes."""
    held_out: Interactions
    split: str


def read_train_and_test(
    train: str | PathLike[str],
    test: str | PathLike[str] | None,
    settings: DataSettings,
    validation: bool,
    split: str = "user",
) -> Parts:
    """`split` is "user" or "time".

    With `validation`, the test part is set aside unseen and the rest is split again. The split does not
    follow the seed: if it did, one seed's validation part would hold another's test rows.
    """
    if split not in ("user", "time"):
        raise InputError(f'The split cannot be {split!r}: it must be "user" or "time".')
    if split == "time" and test is not None and not validation:
        raise InputError("A test file is a split already. Leave out the file, or the split by time.")
    reading = inspect_interactions(train, settings)
    training = with_creators(reading.interactions, settings)
    nameless = settings.model_copy(update={"names": None})

    def read_before(time: float) -> Interactions:
        return with_creators(inspect_interactions(train, settings, before=time).interactions, nameless)

    divide = partial(_cut_in_time, read_before) if split == "time" else _split_each_user
    if test is None:
        training, held_out = divide(training, "test")
    elif not validation:
        # A test file that happens to lack the top rating, or any dislike, must not get a rule of its own.
        test_data = inspect_interactions(test, settings, like_rule=reading.like_rule).interactions
        training, held_out = _aligned(training, with_creators(test_data, nameless), str(test))
    if validation:
        training, held_out = divide(training, "validation")
    check_enough_likes(training, f"The training part of {train}")
    if not held_out.liked.any():
        raise InputError(
            f"The {'validation' if validation else 'test'} part has no like to find. Give users with at "
            "least three rows each, or a test file, or lower data.like_threshold."
        )
    if test is not None and not validation:
        return Parts(training, held_out, "file")
    return Parts(training, held_out, "random" if training.times is None else split)


def _cut_in_time(
    read_before: Callable[[float], Interactions], data: Interactions, purpose: str
) -> tuple[Interactions, Interactions]:
    """Train on the file as it stood at one moment, and hold out the pairs that are new after it.

    The file is read again, because in `data` a later row has replaced the earlier ones of its pair.
    """
    if data.times is None:
        raise InputError("A split by time needs a time column. Give such a file, or split by user.")
    cut = float(np.quantile(data.times, 1 - HELD_OUT, method="higher"))
    is_late = data.times >= cut
    if is_late.all():
        raise InputError("Most rows have the same time, so no cut in time leaves any to train on.")
    earlier = read_before(cut)
    items = indices_of(earlier.item_ids, data.item_ids)[earlier.items].astype(data.items.dtype)
    training = replace(earlier, item_ids=data.item_ids, item_names=data.item_names, items=items)
    users = indices_of(data.user_ids, earlier.user_ids)[data.users].astype(data.users.dtype)
    later = replace(data, user_ids=earlier.user_ids, users=users).rows(is_late & (users >= 0))
    is_repeat = np.isin(_pairs(later), _pairs(training))
    note = (
        f"The {purpose} part is the latest {is_late.mean():.0%} of all rows: {is_late.sum():,} of "
        f"{len(is_late):,}. It leaves out {counted(int((users < 0).sum()), 'row')} of users with no earlier "
        f"row, and {is_repeat.sum():,} whose user had met the item before the cut."
    )
    return replace(training, notes=(*data.notes, note)), later.rows(~is_repeat)


def _pairs(data: Interactions) -> Ints:
    """One number for each row's pair of a user and an item."""
    return data.users.astype(np.int64) * len(data.item_ids) + data.items


def _split_each_user(data: Interactions, purpose: str) -> tuple[Interactions, Interactions]:
    training, held_out = hold_out(data, HELD_OUT)
    which = "a random" if data.times is None else "the latest"
    note = (
        f"The {purpose} part is {which} {HELD_OUT:.0%} of each user's rows: {len(held_out.users):,} of "
        f"{len(data.users):,}."
    )
    return replace(training, notes=(*training.notes, note)), held_out


def _aligned(train: Interactions, test: Interactions, name: str) -> tuple[Interactions, Interactions]:
    """Renumber `test` with the ids of `train`, leaving out unknown users and rows that are in both.

    An item that only the test file has is kept, so a recommender's failure to rank it counts.
    """
    item_ids = tuple(dict.fromkeys(train.item_ids + test.item_ids))
    users = indices_of(test.user_ids, train.user_ids)[test.users]
    items = indices_of(test.item_ids, item_ids)[test.items]
    if (users < 0).all() or (items >= len(train.item_ids)).all():
        raise InputError(
            f"{name} shares no {'user' if (users < 0).all() else 'item'} with the training file. Ids are "
            "compared as text, so write them alike in both."
        )
    in_training = np.isin(
        users * len(item_ids) + items, train.users.astype(np.int64) * len(item_ids) + train.items
    )
    notes = [*train.notes, *test.notes]
    for rows, reason in (
        (users < 0, "of users with no training rows"),
        (in_training, "also in the training file"),
    ):
        if rows.any():
            notes.append(f"{name}: left out {counted(int(rows.sum()), 'row')} {reason}.")
    kept = (users >= 0) & ~in_training
    if not kept.any():
        raise InputError(f"Every row of {name} is in the training file too. Give a test file of other rows.")
    held_out = Interactions(train.user_ids, item_ids, users[kept], items[kept], test.liked[kept])
    return replace(train, item_ids=item_ids, item_names=None, notes=tuple(notes)), held_out


def indices_of(ids: tuple[str, ...], among: tuple[str, ...]) -> Ints:
    """The index of each id in `among`, or −1 if it is not there."""
    index = {name: place for place, name in enumerate(among)}
    return np.array([index.get(name, -1) for name in ids], np.int64)
