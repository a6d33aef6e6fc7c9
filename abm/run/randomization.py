"""Who is treated in a trial: a share of the users, of their clusters, or of the creators' audiences."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from abm.arrays import Bools, Floats, Ints
from abm.platform.agent import in_blocks_of_users
from abm.settings.intervention_keys import Who
from abm.settings.scope import Side
from abm.state.context import Context

_MAP_DIMENSIONS, _SMOOTHING_STEPS = 16, 30


class Assignment(NamedTuple):
    """The first three fields have an entry for each user who is there when the trial begins."""

    users: Ints
    units: Ints
    """What was drawn or not: the user itself, its cluster, or the creator who suits it best."""
    treated: Bools
    drawn: Ints
    """The units that were drawn."""


def assign(context: Context, who: Who, side: Side, friendships: Ints) -> Assignment:
    """`side` is the one whose settings change. A larger share holds every smaller one."""
    assert isinstance(who.share, float)
    users = context.users.present.copy()
    if who.randomize == "clusters":
        assert who.cluster_size
        places = _map_of_friends(context, friendships) if len(friendships) else context.users.coordinates
        units = _clusters(places[users], max(2, round(len(users) / who.cluster_size)))
    else:
        units = users if who.randomize == "users" else _best_creators(context, users)
    candidates = context.creators.present if side == "creators" else np.unique(units)
    count = round(who.share * len(candidates))
    if 0 < who.share < 1:
        count = max(1, min(count, len(candidates) - 1))
    lots = context.streams.uniform(f"trial of {who.randomize}", candidates)
    drawn = np.sort(candidates[np.argsort(lots)[:count]])
    return Assignment(users, units, np.isin(units, drawn), drawn)


def _best_creators(context: Context, users: Ints) -> Ints:
    creators = context.creators.present
    best = np.zeros(len(users), np.int64)
    styles = context.creators.vectors_of(creators)
    for block in in_blocks_of_users(users, len(creators)) if len(creators) else ():
        affinities = context.space.affinities(context.users.vectors_of(users[block]), styles)
        best[block] = creators[affinities.argmax(1)]
    return best


def _clusters(places: Floats, count: int) -> Ints:
    """Clusters of equal size, from cutting again and again across the direction of most variance."""
    numbers = np.zeros(len(places), np.int64)
    waiting = [(np.arange(len(places)), 0, min(count, len(places)))]
    while waiting:
        members, first, parts = waiting.pop()
        if parts <= 1:
            numbers[members] = first
            continue
        centred = places[members] - places[members].mean(0)
        axis = np.linalg.eigh(np.einsum("ij,ik->jk", centred, centred)).eigenvectors[:, -1]
        ordered = members[np.argsort(np.einsum("ij,j->i", centred, axis), kind="stable")]
        half = parts // 2
        cut = len(members) * half // parts
        waiting += [(ordered[:cut], first, half), (ordered[cut:], first + half, parts - half)]
    return numbers


def _map_of_friends(context: Context, friendships: Ints) -> Floats:
    """Random places, averaged over and over among friends, so that a close-knit circle ends up together."""
    rows = np.arange(len(context.users))
    one, other = friendships.T
    ends = np.concatenate([one, other, rows]), np.concatenate([other, one, rows])
    ties = sparse.csr_array((np.ones(len(ends[0])), ends), shape=(len(rows), len(rows)))
    places = context.streams.normal("map of friends", rows, 0, _MAP_DIMENSIONS)
    for _ in range(_SMOOTHING_STEPS):
        places = ties @ places / ties.sum(1)[:, None]
    return places
