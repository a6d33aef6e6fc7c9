"""Reads an evaluation's training and held-out data, with the same numbering of users and items in both."""

from dataclasses import replace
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
    divide = _cut_in_time if split == "time" else _split_each_user
    reading = inspect_interactions(train, settings)
    training = with_creators(reading.interactions, settings)
    if test is None:
        training, held_out = divide(training, "test")
    elif not validation:
        # A test file that happens to lack the top rating, or any dislike, must not get a rule of its own.
        test_data = inspect_interactions(test, settings, like_rule=reading.like_rule).interactions
        test_data = with_creators(test_data, settings.model_copy(update={"names": None}))
        training, held_out = _aligned(training, test_data, str(test))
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


def _cut_in_time(data: Interactions, purpose: str) -> tuple[Interactions, Interactions]:
    """No training row is as late as any held-out row. Users who begin after the cut are left out."""
    if data.times is None:
        raise InputError("A split by time needs a time column. Give such a file, or split by user.")
    is_late = data.times >= np.quantile(data.times, 1 - HELD_OUT, method="higher")
    if is_late.all():
        raise InputError("Most rows have the same time, so no cut in time leaves any to train on.")
    known = np.unique(data.users[~is_late])
    is_known = np.isin(data.users, known)
    renumbered = replace(
        data,
        user_ids=tuple(data.user_ids[user] for user in known),
        users=np.searchsorted(known, data.users).astype(data.users.dtype),
    )
    note = (
        f"The {purpose} part is the latest {is_late.mean():.0%} of all rows: {is_late.sum():,} of "
        f"{len(is_late):,}. It leaves out {counted(int((~is_known).sum()), 'row')} of users with no earlier "
        "row."
    )
    training = replace(renumbered.rows(~is_late), notes=(*data.notes, note))
    return training, renumbered.rows(is_late & is_known)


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
