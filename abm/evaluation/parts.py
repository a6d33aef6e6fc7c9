"""The part that a recommender trains on and the part that it is judged on, in shared ids."""

from dataclasses import replace
from os import PathLike

import numpy as np

from abm.arrays import Ints
from abm.data.interactions import Interactions
from abm.data.loading import with_creators
from abm.data.reader import inspect_interactions, read_interactions
from abm.data.table import counted
from abm.errors import InputError
from abm.recommenders.holdout import hold_out
from abm.settings.data import DataSettings

HELD_OUT = 0.2


def read_parts(
    train: str | PathLike[str], test: str | PathLike[str] | None, settings: DataSettings, validation: bool
) -> tuple[Interactions, Interactions]:
    """The training part, which carries all the notes, and the held-out part.

    With `validation`, the test part is set aside unseen and the rest is split again. The split does not
    follow the seed: if it did, one seed's validation part would hold another's test rows.
    """
    reading = inspect_interactions(train, settings)
    known = with_creators(reading.interactions, settings)
    if test is None:
        known, held = _split(known, "test")
    elif not validation:
        # A test file that happens to lack the top rating must not get a rule of its own for likes.
        alike = settings.model_copy(update={"like_threshold": reading.like_threshold, "names": None})
        known, held = _aligned(known, with_creators(read_interactions(test, alike), alike), str(test))
    if validation:
        known, held = _split(known, "validation")
    if not known.liked.any():
        raise InputError(f"{train} has no like to train on. Lower data.like_threshold.")
    if not held.liked.any():
        raise InputError(
            f"The {'validation' if validation else 'test'} part has no like to find. Give users with at "
            "least three rows each, or a test file, or lower data.like_threshold."
        )
    return known, held


def _split(data: Interactions, purpose: str) -> tuple[Interactions, Interactions]:
    known, held = hold_out(data, HELD_OUT)
    which = "a random" if data.times is None else "the latest"
    note = (
        f"The {purpose} part is {which} {HELD_OUT:.0%} of each user's rows: {len(held.users):,} of "
        f"{len(data.users):,}."
    )
    return replace(known, notes=(*known.notes, note)), held


def _aligned(train: Interactions, test: Interactions, name: str) -> tuple[Interactions, Interactions]:
    """An item that only the test file has stays, as one that a recommender can hardly find."""
    item_ids = tuple(dict.fromkeys(train.item_ids + test.item_ids))
    users = places(test.user_ids, train.user_ids)[test.users]
    items = places(test.item_ids, item_ids)[test.items]
    if (users < 0).all() or (items >= len(train.item_ids)).all():
        raise InputError(
            f"{name} shares no {'user' if (users < 0).all() else 'item'} with the training file. Ids are "
            "compared as text, so write them alike in both."
        )
    trained = np.isin(
        users * len(item_ids) + items, train.users.astype(np.int64) * len(item_ids) + train.items
    )
    notes = [*train.notes, *test.notes]
    for rows, reason in (
        (users < 0, "of users with no training rows"),
        (trained, "also in the training file"),
    ):
        if rows.any():
            notes.append(f"{name}: left out {counted(int(rows.sum()), 'row')} {reason}.")
    kept = (users >= 0) & ~trained
    if not kept.any():
        raise InputError(f"Every row of {name} is in the training file too. Give a test file of other rows.")
    held = Interactions(train.user_ids, item_ids, users[kept], items[kept], test.liked[kept])
    return replace(train, item_ids=item_ids, item_names=None, notes=tuple(notes)), held


def places(ids: tuple[str, ...], among: tuple[str, ...]) -> Ints:
    """Where each id stands in `among`, or −1."""
    index = {name: place for place, name in enumerate(among)}
    return np.array([index.get(name, -1) for name in ids], np.int64)
