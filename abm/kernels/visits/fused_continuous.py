"""Continuous time: users' visits and creators' updates, merged in time order.

`queue` is a binary heap of every agent's next action. A user's number there is its row, and a creator's
is m plus its place in the pool.
"""

import math
from typing import Any

import numpy as np

from abm.arrays import Floats, Records
from abm.kernels.compiling import inline, kernel
from abm.kernels.feed.chances import add_probabilities
from abm.kernels.feed.sampler import choose
from abm.kernels.feed.screening import reset
from abm.kernels.feed.seen import remember_visit, room_for_a_visit, show_likes_at_once
from abm.kernels.feed.slate_sampler import draw_slate, open_slots
from abm.kernels.layout import UNDECIDED, AgentArrays, Feed, Friendships, Scratch
from abm.kernels.numeric.draws import CREATOR_TURN, NEXT_WAIT, VISIT, Word, stream_of, uniform
from abm.kernels.visits.choice import drift_after_slate, leave_unless_returning, respond_to_slate
from abm.kernels.visits.drift import adapt, drift, respond

QUEUED = np.dtype([("due", "f8"), ("agent", "i8")])
DONE, FULL, CRAMPED = -1, -2, -3


@kernel
def play_until(
    agents: AgentArrays,
    feed: Feed,
    end: float,
    queue: Records,
    visits: Records,
    own_platform: bool,
    scratch: Scratch,
    propensities: Floats | None,
) -> tuple[int, int, float]:
    """Play every action before `end`. Returns how many records it finished, why it stopped, and when.

    Why is DONE, FULL when `visits` has no room, or CRAMPED when `feed.seen` has none.
    Otherwise Python must finish an action, and it is m plus
    the row of a scripted creator who updates, or the row of a user whose visit is the next in `visits`.
    With `own_platform` that is every visit, and its creator is still UNDECIDED.

    `propensities` is None where every slate is one slot that the user takes, and the kernel is then compiled
    without slates. Otherwise it is empty, or has room for the propensity of each record.
    """
    users = len(agents.tastes)
    count = 0
    while len(queue) and queue[0].due < end:
        time, number = queue[0].due, queue[0].agent
        if number >= users:
            row = agents.creator_pool[number - users]
            creator = agents.creators[row]
            stream = stream_of(agents.key, CREATOR_TURN, row, creator.turns)
            _wait(queue, creator, stream)
            creator.posted = time
            adapt(agents, number - users, True, stream)
            if agents.creator_rules[creator.rule].scripted:
                return count, users + row, time
            continue
        if count + feed.width > len(visits):
            return count, FULL, time
        if propensities is not None and not room_for_a_visit(feed, number):
            return count, CRAMPED, time
        user = agents.users[number]
        visit = visits[count]
        slots = visits[count : count + feed.width]
        visit.time = time
        visit.user = number
        visit.stream = stream_of(agents.key, VISIT, number, user.turns)
        visit.creator = UNDECIDED
        visit.position = 0
        visit.liked = visit.skipped = False
        leave_unless_returning(agents, user)
        _wait(queue, user, visit.stream)
        if own_platform:
            return count, number, time
        reset(scratch)
        if propensities is None:
            visit.creator, visit.fell_back = choose(feed, number, visit.stream, scratch)
            visit.item = visit.creator
        else:
            open_slots(slots)
            draw_slate(feed, slots, scratch)
        for slot in slots:
            if slot.creator >= 0 and (
                agents.user_rules[user.rule].scripted
                or agents.creator_rules[agents.creators[slot.creator].rule].scripted
            ):
                return count, number, time
        if propensities is None:
            drift(agents, 0, visit, respond(agents, visit, True, agents.simple), agents.simple)
        else:
            if len(propensities):
                unread = scratch.scores  # free, since the scores are the stock ones
                add_probabilities(feed, slots, scratch, unread, propensities[count:])
            respond_to_slate(agents, slots)
            drift_after_slate(agents, Friendships(feed.ties, feed.friends, agents.tastes), 0, slots)
            show_likes_at_once(feed, slots)
            if len(feed.seen.spans):
                remember_visit(feed, slots, scratch)
        count += feed.width
    return count, DONE, end


@inline
def _wait(queue: Records, agent: Any, stream: Word) -> None:
    """Give the agent at the head of the queue an exponential wait, and let it sink to its place."""
    agent.turns += 1
    agent.due -= math.log(uniform(stream, NEXT_WAIT)) / agent.activity
    number = queue[0].agent
    place = 0
    child = 1
    while child < len(queue):
        if child + 1 < len(queue):
            child += queue[child + 1].due < queue[child].due
        if queue[child].due >= agent.due:
            break
        queue[place].due, queue[place].agent = queue[child].due, queue[child].agent
        place = child
        child = 2 * child + 1
    queue[place].due, queue[place].agent = agent.due, number
