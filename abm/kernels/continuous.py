"""Continuous time: users' visits and creators' updates, merged in time order.

`queue` is a binary heap of every agent's next action. A user's number there is its row, and a creator's
is m plus its place in the pool.
"""

import math
from typing import Any

import numpy as np

from abm.arrays import Records
from abm.kernels.compiling import inline, kernel
from abm.kernels.draws import CREATOR_TURN, NEXT_WAIT, VISIT, Word, stream_of, uniform
from abm.kernels.drift import follow_audience, react
from abm.kernels.layout import Scratch, World
from abm.kernels.sampler import choose
from abm.kernels.screening import forget_tile

QUEUED = np.dtype([("due", "f8"), ("agent", "i8")])
DONE, FULL = -1, -2


@kernel
def play_until(
    world: World, end: float, queue: Records, visits: Records, scratch: Scratch
) -> tuple[int, int, float]:
    """Play every action before `end`. Returns how many visits it wrote, why it stopped, and when.

    Why is DONE, FULL when `visits` has no room, or that Python must finish the action: m plus the row of a
    scripted creator who updates, or the user of the last visit written, if it or its creator is scripted.
    """
    users, count = len(world.tastes), 0
    while len(queue) and queue[0].due < end:
        time, number = queue[0].due, queue[0].agent
        if number >= users:
            row = world.pool[number - users]
            creator = world.creators[row]
            _wait(queue, creator, stream_of(world.key, CREATOR_TURN, row, creator.turns))
            follow_audience(world, number - users, True)
            if world.creator_rules[creator.segment].scripted:
                return count, users + row, time
            continue
        if count == len(visits):
            return count, FULL, time
        user, visit = world.users[number], visits[count]
        count += 1
        visit.time, visit.user, visit.stream = time, number, stream_of(world.key, VISIT, number, user.turns)
        _wait(queue, user, visit.stream)
        forget_tile(scratch)
        visit.creator, visit.fell_back = choose(world, number, visit.stream, scratch)
        if visit.creator >= 0 and (
            world.user_rules[user.segment].scripted
            or world.creator_rules[world.creators[visit.creator].segment].scripted
        ):
            return count, number, time
        react(world, 0, visit)
    return count, DONE, end


@inline
def _wait(queue: Records, agent: Any, stream: Word) -> None:
    """Give the agent at the head of the queue an exponential wait, and let it sink to its place."""
    agent.turns += 1
    agent.due -= math.log(uniform(stream, NEXT_WAIT)) / agent.activity
    number, place, child = queue[0].agent, 0, 1
    while child < len(queue):
        if child + 1 < len(queue):
            child += queue[child + 1].due < queue[child].due
        if queue[child].due >= agent.due:
            break
        queue[place].due, queue[place].agent = queue[child].due, queue[child].agent
        place, child = child, 2 * child + 1
    queue[place].due, queue[place].agent = agent.due, number
