"""Rounds: in each unit of time everybody acts at once. Start reading at `play_round`."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any

import numpy as np

from abm.agents.behaviour import Behaviour, cut
from abm.kernels.layout import VISIT_RECORD
from abm.kernels.visits import fused_rounds as kernels
from abm.platform.agent import (
    Platform,
    add_propensities,
    checked_recommendations,
    overrides,
    parts_of,
    ranks_by_scores,
)
from abm.platform.exposure_gradients import exposure_gradients
from abm.platform.policy import STOCK_RANKING, Policy
from abm.state.log import InteractionLog, Responses

VISITS_IN_A_CALL = 1 << 16
"""Few enough to stay in cache, and to answer Ctrl-C."""
_WORTH_THREADS = 1000


def play_round(agents: Behaviour, platform: Platform, log: InteractionLog) -> None:
    """One whole round. A line that a researcher replaces leaves the others compiled."""
    agents.plan_strategies(lambda: exposure_gradients(platform))  # unless all creators follow
    visitors = agents.active_users()
    slates = checked_recommendations(platform, visitors)  # scores → candidates → re-rankers → draw
    responses = agents.respond(visitors, slates)  # what they consume, and what they like
    if log.needs_propensities:  # for the impression log, or a recommender that corrects for them
        add_propensities(platform, responses)
    with agents.own_rules(responses):  # next_taste and next_style, where they are overridden
        agents.drift_users(responses)
        agents.adapt_creators()
    log.append(responses)  # for the counted measures, the graphs and the components
    platform.observe(responses)  # for training


def decides_for_itself(platform: Platform) -> bool:
    """Whether the platform has Python code that must run at every visit."""
    own = overrides(platform, "recommend", "observe") or ranks_by_scores(platform)
    return own or bool(parts_of(platform).policy.rerankers)


def play_rounds(agents: Behaviour, platform: Platform, log: InteractionLog, end: float, threads: int) -> None:
    """Play from now until `end`. With stock parts, fused kernels do just what `play_round` does."""
    clock = agents.clock
    policy = parts_of(platform).policy
    learning = parts_of(platform).learning
    threads = threads if len(agents.users.pool) >= _WORTH_THREADS else 1
    with ThreadPoolExecutor(threads - 1) if threads > 1 else nullcontext() as pool:
        while clock.now < end:
            rounds = 1
            agents.check_own_impacts()
            if agents.scripted or agents.strategic or log.needs_propensities or decides_for_itself(platform):
                play_round(agents, platform, log)
            elif pool or len(agents.parts) > 1 or agents.choosing or not _fused_kernel_draws(policy):
                _play_round_in_parts(agents, platform, log, threads, pool)
            else:
                rounds = min(max(1, VISITS_IN_A_CALL // max(1, len(agents.users.pool))), int(end - clock.now))
                _play_fused_rounds(agents, platform, log, rounds)
            clock.now += rounds
            learning.forget(clock.now)
    agents.check_own_impacts()


def _fused_kernel_draws(policy: Policy) -> bool:
    """Slates and top lists have kernels of their own, which a run without them need not compile."""
    return policy.single_slot and not len(policy.feed.top.lists)


def _play_fused_rounds(agents: Behaviour, platform: Platform, log: InteractionLog, rounds: int) -> None:
    policy = parts_of(platform).policy
    learning = parts_of(platform).learning
    kept = bool(log.readers or learning.log)
    now = int(agents.clock.now)
    visits = np.empty((rounds if kept else 1, len(agents.users.pool)), VISIT_RECORD)
    kernels.play_rounds(agents.arrays, policy.feed, now, now + rounds, visits, log.totals, policy.scratch[0])
    if kept:
        responses = Responses(visits.ravel())
        log.hand_on(responses)
        platform.observe(responses)


def _play_round_in_parts(
    agents: Behaviour, platform: Platform, log: InteractionLog, threads: int, pool: ThreadPoolExecutor | None
) -> None:
    """One round with stock parts, shared among threads if there are any."""
    policy = parts_of(platform).policy
    arrays = agents.arrays
    feed = policy.feed
    scratch = policy.scratch
    fused = _fused_kernel_draws(policy)
    users = arrays.user_pool
    parts = agents.parts
    now = int(agents.clock.now)
    visits = np.empty((len(users), feed.width), VISIT_RECORD)
    friendships = agents.friendships()
    shares = cut(len(users), threads)

    def on_each_thread(work: Callable[[int], Any]) -> None:
        others = [pool.submit(work, thread) for thread in range(1, threads)] if pool else []
        work(0)
        for other in others:
            other.result()

    def show(thread: int) -> None:
        own = users[slice(*shares[thread])]
        slots = visits[slice(*shares[thread])].ravel()
        if fused:
            kernels.show(arrays, feed, own, now, slots, scratch[thread])
        else:
            agents.begin(own, slots, arrays)
            policy.draw_on_thread(feed, scratch[thread], slots, STOCK_RANKING)

    def move(thread: int) -> None:
        for part in range(thread, len(parts), threads):
            agents.move_part(part, visits[slice(*parts[part])].ravel(), friendships, responded=False)

    policy.track_creators()
    on_each_thread(show)
    on_each_thread(move)
    agents.adapt_creators()
    responses = Responses(visits.ravel())
    log.append(responses)
    platform.observe(responses)
