"""A round: everybody is shown someone, users move, then creators move, all from the vectors before it.

Users are cut into fixed lanes, each with its own sums, so that the result is the same for any number of
threads. `visits` has one record for each place in the users' pool.
"""

from typing import Any

import numpy as np

from abm.arrays import Records
from abm.kernels.batched_sampler import plain_softmax, settle
from abm.kernels.compiling import kernel
from abm.kernels.draws import ACTS, CREATOR_TURN, VISIT, stream_of, uniform
from abm.kernels.drift import expect, follow_audience, react
from abm.kernels.layout import CROWD, NO_VISIT, UNSETTLED, Scratch, World
from abm.kernels.sampler import choose
from abm.kernels.screening import forget_tile

_AHEAD = 6
"""Visits between asking for a creator's rows and using them."""


@kernel
def show(world: World, time: int, first: int, last: int, visits: Records, scratch: Scratch) -> None:
    """Choose a creator for each user at the places [first, last) who visits in the round from `time`."""
    forget_tile(scratch)
    for start in range(first, last, CROWD):
        crowd = visits[start : min(start + CROWD, last)]
        for place, visit in enumerate(crowd):
            user = world.user_pool[start + place]
            stream, activity = stream_of(world.key, VISIT, user, time), world.users[user].activity
            visit.time, visit.user, visit.stream, visit.fell_back = time, user, stream, False
            visit.creator = UNSETTLED if activity >= 1.0 or uniform(stream, ACTS) < activity else NO_VISIT
        if plain_softmax(world):
            settle(world, crowd, scratch)
        for place, visit in enumerate(crowd):
            if visit.creator == UNSETTLED:
                visit.creator, visit.fell_back = choose(
                    world, world.user_pool[start + place], visit.stream, scratch
                )


@kernel
def move_users(world: World, lane: int, first: int, last: int, visits: Records) -> None:
    for user in range(first, last):
        expect(world, lane, visits[min(user + _AHEAD, last - 1)].creator)
        if visits[user].creator != NO_VISIT:
            react(world, lane, visits[user])


@kernel
def move_creators(world: World, time: int) -> None:
    pulls, audiences = world.pulls, world.audiences
    for lane in range(1, len(pulls)):
        for row in world.pool:
            audiences[0, row] += audiences[lane, row]
            audiences[lane, row] = 0
            for k in range(pulls.shape[2]):
                pulls[0, row, k] += pulls[lane, row, k]
                pulls[lane, row, k] = 0.0
    for place, row in enumerate(world.pool):
        activity = world.creators[row].activity
        acts = activity >= 1.0 or uniform(stream_of(world.key, CREATOR_TURN, row, time), ACTS) < activity
        follow_audience(world, place, acts)


@kernel
def play_rounds(world: World, start: int, end: int, visits: Records, scratch: Scratch) -> None:
    """Many rounds of a one-lane world. `visits` is (end − start, m), or (1, m) to keep only the last."""
    # A literal 0 would make Numba compile its callees a second time.
    zero: Any = np.int64(0)
    users = len(world.user_pool)
    for time in range(start, end):
        row = visits[(time - start) % len(visits)]
        show(world, time, zero, users, row, scratch)
        move_users(world, zero, zero, users, row)
        move_creators(world, time)
