"""The steps of a round with slates of one as kernels, and `play_rounds`, which fuses them.

Everybody is shown a creator, users move, and then creators move, all from the vectors before the round.
"""

from typing import Any

import numpy as np

from abm.arrays import Ints, Records
from abm.kernels.compiling import inline, kernel
from abm.kernels.feed.batched_sampler import plain_softmax, sample_batch
from abm.kernels.feed.sampler import choose
from abm.kernels.feed.screening import reset
from abm.kernels.feed.utilities import use_ranking
from abm.kernels.layout import (
    BATCH,
    FALLBACKS,
    LIKED,
    NO_VISIT,
    SHOWN,
    UNDECIDED,
    VISITS,
    AgentArrays,
    Feed,
    Ranking,
    Scratch,
)
from abm.kernels.numeric.draws import ACTS, CREATOR_TURN, VISIT, stream_of, uniform
from abm.kernels.visits.drift import adapt, drift, prefetch_creator, respond

_AHEAD = 6
"""Visits between asking for a creator's rows and using them."""


@kernel
def begin_visits(agents: AgentArrays, users: Ints, time: float, turn: int, visits: Records) -> None:
    """Give each of `users` a record in `visits`: UNDECIDED if it acts in the round `turn`, else NO_VISIT.

    In continuous time `turn` is −1, which stands for the action that each user has just begun.
    """
    for place, visit in enumerate(visits):
        begin_visit(agents, np.uint64(users[place]), time, turn, visit)


@inline
def begin_visit(agents: AgentArrays, row: Any, time: float, turn: int, visit: Any) -> None:
    user = agents.users[row]
    stream = stream_of(agents.key, VISIT, row, turn if turn >= 0 else user.turns - 1)
    visit.time = time
    visit.user = row
    visit.stream = stream
    visit.position = 0
    visit.liked = visit.fell_back = visit.skipped = False
    acts = user.activity >= 1.0 or uniform(stream, ACTS) < user.activity
    visit.creator = UNDECIDED if acts else NO_VISIT


@kernel
def choose_creators(feed: Feed, visits: Records, scratch: Scratch, listed: bool) -> None:
    """Draw a creator for each UNDECIDED visit, from the stock scores.

    `listed` says that `update_top_lists` has just seen these visits.
    """
    reset(scratch)
    scratch.state[0].listed = listed
    for start in range(0, len(visits), BATCH):
        batch = visits[start : start + BATCH]
        if plain_softmax(feed):
            sample_batch(feed, batch, scratch)
        for visit in batch:
            if visit.creator == UNDECIDED:
                user: Any = np.int64(visit.user)
                visit.creator, visit.fell_back = choose(feed, user, visit.stream, scratch)
                visit.item = visit.creator


@kernel
def choose_by_scores(feed: Feed, visits: Records, ranking: Ranking, scratch: Scratch) -> None:
    """Draw a creator for each visit from its row of OWN_SCORES."""
    reset(scratch)
    for place, visit in enumerate(visits):
        user: Any = np.int64(visit.user)
        use_ranking(feed, ranking, place, scratch)
        visit.creator, visit.fell_back = choose(feed, user, visit.stream, scratch)
        visit.item = visit.creator


@kernel
def respond_to_all(agents: AgentArrays, visits: Records) -> None:
    for visit in visits:
        respond(agents, visit, True, False)


@kernel
def move_users(agents: AgentArrays, part: int, visits: Records, responded: bool) -> None:
    """Each visitor responds, unless that is done already, and drifts."""
    if agents.simple:
        _move_users(agents, part, visits, responded, True)
    else:
        _move_users(agents, part, visits, responded, False)


@inline
def _move_users(agents: AgentArrays, part: int, visits: Records, responded: bool, simple: bool) -> None:
    for place, visit in enumerate(visits):
        prefetch_creator(agents, part, visits[min(place + _AHEAD, len(visits) - 1)].creator)
        if visit.creator != NO_VISIT:
            drift(agents, part, visit, respond(agents, visit, not responded, simple), simple)


@kernel
def move_creators(agents: AgentArrays, turn: int) -> None:
    """Add up the parts' audiences, and let each creator who acts in this round move."""
    pulls, audiences = agents.pulls, agents.audiences
    for part in range(1, len(pulls)):
        for row in agents.creator_pool:
            audiences[0, row] += audiences[part, row]
            audiences[part, row] = 0
            for k in range(pulls.shape[2]):
                pulls[0, row, k] += pulls[part, row, k]
                pulls[part, row, k] = 0.0
    for place, row in enumerate(agents.creator_pool):
        creator = agents.creators[row]
        stream = stream_of(agents.key, CREATOR_TURN, row, turn)
        acts = creator.activity >= 1.0 or uniform(stream, ACTS) < creator.activity
        creator.posted = turn + 1.0 if acts else creator.posted
        adapt(agents, place, acts, stream)


@kernel
def count_visits(visits: Records, creators: Records, items: Records, shift: int, totals: Ints) -> None:
    """Add visits to the interaction log's totals, the exposure of their creators, and their items' counts."""
    made = shown = liked = fell_back = 0
    for visit in visits:
        creator = visit.creator
        made += (creator != NO_VISIT) & (visit.position == 0)
        liked, fell_back = liked + visit.liked, fell_back + visit.fell_back
        if creator >= 0:
            shown += 1
            creators[np.uint64(creator)].exposure += 1
            creators[np.uint64(creator)].skipped += visit.skipped
            item = items[np.uint64(visit.item - shift)]
            item.likes += visit.liked
            item.fresh_likes = 0
            item.audience += not visit.skipped
    totals[VISITS] += made
    totals[SHOWN] += shown
    totals[LIKED] += liked
    totals[FALLBACKS] += fell_back


@kernel
def show(agents: AgentArrays, feed: Feed, users: Ints, turn: int, visits: Records, scratch: Scratch) -> None:
    """`begin_visits` and `choose_creators`, a batch at a time so that the records stay in cache."""
    for start in range(0, len(users), BATCH):
        batch = visits[start : start + BATCH]
        begin_visits(agents, users[start : start + BATCH], float(turn), turn, batch)
        choose_creators(feed, batch, scratch, start < 0)  # never; a literal would compile it twice


@kernel
def play_rounds(
    agents: AgentArrays, feed: Feed, start: int, end: int, visits: Records, totals: Ints, scratch: Scratch
) -> None:
    """Many rounds of a pool of one part. `visits` is (end − start, pool), or (1, pool) to keep the last."""
    # Literal values would make Numba compile the callees a second time.
    part: Any = np.int64(0)
    for turn in range(start, end):
        row = visits[(turn - start) % len(visits)]
        show(agents, feed, agents.user_pool, turn, row, scratch)
        move_users(agents, part, row, part > 0)
        move_creators(agents, turn)
        count_visits(row, agents.creators, agents.items, agents.shift, totals)
