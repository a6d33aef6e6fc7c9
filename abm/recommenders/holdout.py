"""Holding out a part of each user's interactions."""

import numpy as np

from abm.data.interactions import Interactions
from abm.errors import InputError


def hold_out(
    interactions: Interactions, share: float = 0.2, seed: int = 0
) -> tuple[Interactions, Interactions]:
    """Split into a training part and a held-out part, both with all the ids of `interactions`.

    `share` of each user's rows is held out, rounded to the nearest, but at least one row stays. If there are
    times, the latest rows are held out. `seed` breaks ties, and chooses the rows if there are no times.
    """
    if not 0 < share < 1:
        raise InputError(f"The share to hold out is {share}. It must be above 0 and below 1.")
    users = interactions.users
    order = np.random.default_rng(seed).permutation(len(users))
    keys = [users[order]] if interactions.times is None else [interactions.times[order], users[order]]
    order = order[np.lexsort(keys)]
    counts = np.bincount(users, minlength=len(interactions.user_ids))
    held_counts = np.minimum(np.floor(share * counts + 0.5), counts - 1)
    held = np.empty(len(users), dtype=bool)
    held[order] = np.arange(len(users)) >= (np.cumsum(counts) - held_counts)[users[order]]
    return interactions.rows(~held), interactions.rows(held)
