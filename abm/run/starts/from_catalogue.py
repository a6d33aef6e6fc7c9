"""What a run takes from `creators.catalogue`, and what it keeps of its creators' likes."""

import hashlib

import numpy as np

from abm.arrays import Ints, State
from abm.run.inputs import Inputs
from abm.run.starts.from_log import logged_likes
from abm.state.context import Context


def give_qualities(context: Context, inputs: Inputs) -> None:
    if inputs.catalogue:
        context.creators.traits["quality"] = inputs.catalogue["qualities"]


def give_likes(context: Context, inputs: Inputs) -> None:
    likes = _starting_likes(context, inputs)
    if likes is not None:
        context.items.records["likes"][:] = likes


def _starting_likes(context: Context, inputs: Inputs) -> Ints | None:
    """A catalogue's take the place of a log's."""
    return inputs.catalogue["likes"] if inputs.catalogue else logged_likes(context, inputs)


def catalogue_checksum(context: Context) -> str:
    """It is the same for two runs whose creators now have the same styles, qualities and groups."""
    creators = context.creators
    creators.refresh()
    checksum = hashlib.sha256()
    for values in (creators.coordinates, creators.records["quality"], creators.groups):
        checksum.update(values.tobytes())
    return checksum.hexdigest()


def likes_record(context: Context, inputs: Inputs) -> State | None:
    """Each creator's likes at the start and now. None with posts, or if they were not counted from time 0."""
    creators = context.creators
    items = context.items
    if items.are_posts or items.checksum is None:
        return None
    start = np.zeros(len(creators), np.int64)
    likes = _starting_likes(context, inputs)
    if likes is not None:
        start[: creators.founders] = likes
    return {
        "ids": [creators.id_of(row) for row in range(len(creators))],
        "start": start + items.planted_likes.values,
        "final": items.likes.copy(),
        "newcomers": len(creators) - creators.founders,
        "checksum": items.checksum,
    }
