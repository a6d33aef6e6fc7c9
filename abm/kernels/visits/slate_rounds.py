"""The steps of a round with slates, as fused_rounds.py has them for slates of one.

`visits` has `width` records in a row for each user.
"""

from typing import Any

import numpy as np

from abm.arrays import Ints, Records
from abm.kernels.compiling import kernel
from abm.kernels.feed.screening import reset
from abm.kernels.feed.slate_sampler import draw_slate, open_slots, reserved_or_followed
from abm.kernels.feed.utilities import use_ranking
from abm.kernels.layout import (
    NO_CREATOR,
    NO_VISIT,
    UNDECIDED,
    AgentArrays,
    Feed,
    Friendships,
    Ranking,
    Scratch,
    policy_of,
)
from abm.kernels.visits.choice import drift_after_slate, respond_to_slate
from abm.kernels.visits.drift import prefetch_creator
from abm.kernels.visits.fused_rounds import begin_visit

_CREATORS_IN_CACHE = 4096


@kernel
def begin_slates(
    agents: AgentArrays, users: Ints, time: float, turn: int, visits: Records, width: int
) -> None:
    """As `begin_visits`."""
    for place, user in enumerate(users):
        begin_visit(agents, np.uint64(user), time, turn, visits[place * width])
        open_slots(visits[place * width : (place + 1) * width])


@kernel
def draw_slates(feed: Feed, visits: Records, ranking: Ranking, scratch: Scratch, listed: bool) -> None:
    """Fill the slate of each visit that takes place. `listed` is as in `choose_creators`."""
    reset(scratch)
    scratch.state[0].listed = listed
    width = feed.width
    for row in range(len(visits) // width):
        if visits[row * width].creator != NO_VISIT:
            use_ranking(feed, ranking, row, scratch)
            draw_slate(feed, visits[row * width : (row + 1) * width], scratch)


@kernel
def show_reserved_or_followed(feed: Feed, visits: Records, scratch: Scratch) -> None:
    """For slates of one. The other visits stay UNDECIDED, for the quicker `choose_creators`."""
    reset(scratch)
    for visit in visits:
        if visit.creator == UNDECIDED:
            user: Any = np.int64(visit.user)
            policy = policy_of(feed, user)
            creator = reserved_or_followed(feed, policy, user, visits[:0], visit.stream, visit.time, scratch)
            visit.creator = visit.item = UNDECIDED if creator == NO_CREATOR else creator


@kernel
def respond_to_slates(agents: AgentArrays, visits: Records, width: int) -> None:
    for first in range(0, len(visits), width):
        respond_to_slate(agents, visits[first : first + width])


@kernel
def move_after_slates(
    agents: AgentArrays, friendships: Friendships, part: int, visits: Records, width: int, responded: bool
) -> None:
    """Each visitor responds, unless that is done already, and drifts."""
    for first in range(0, len(visits), width):
        if len(agents.styles) > _CREATORS_IN_CACHE:
            for ahead in visits[first + width : first + 2 * width]:
                prefetch_creator(agents, part, ahead.creator)
        if visits[first].creator != NO_VISIT:
            if not responded:
                respond_to_slate(agents, visits[first : first + width])
            drift_after_slate(agents, friendships, part, visits[first : first + width])
