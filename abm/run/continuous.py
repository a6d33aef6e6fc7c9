"""Continuous time: each agent acts at the times of its own Poisson process."""

import math

import numpy as np

from abm.agents.behaviour import Behaviour
from abm.arrays import Records
from abm.kernels.layout import UNDECIDED, VISIT_RECORD
from abm.kernels.visits.fused_continuous import CRAMPED, DONE, FULL, play_until
from abm.platform.agent import Platform, add_propensities, checked_recommendations, parts_of
from abm.platform.exposure_gradients import exposure_gradients
from abm.run.rounds import VISITS_IN_A_CALL, decides_for_itself
from abm.state.log import InteractionLog, Responses


def play_continuously(agents: Behaviour, platform: Platform, log: InteractionLog, end: float) -> None:
    """Play from now until `end`. Creators with a strategy plan at every whole time."""
    while agents.clock.now < end:
        agents.plan_strategies(lambda: exposure_gradients(platform))
        stop = min(end, math.floor(agents.clock.now) + 1.0) if agents.strategic else end
        _play(agents, platform, log, stop)
    agents.check_own_impacts()


def _play(agents: Behaviour, platform: Platform, log: InteractionLog, end: float) -> None:
    """The kernel stops wherever an action needs Python."""
    policy = parts_of(platform).policy
    learning = parts_of(platform).learning
    visits = np.empty(VISITS_IN_A_CALL, VISIT_RECORD)
    own = decides_for_itself(platform)
    stopped = FULL
    plain = policy.single_slot and not (
        agents.choosing or log.needs_propensities or len(policy.feed.seen.spans)
    )
    propensities = np.empty(len(visits) if log.needs_propensities else 0)
    while stopped != DONE:
        agents.check_own_impacts()
        count, stopped, agents.clock.now = play_until(
            agents.arrays,
            policy.feed,
            end,
            agents.queue,
            visits,
            own,
            policy.scratch[0],
            None if plain or own else propensities,
        )
        if count:
            responses = Responses(visits[:count], propensities[:count], remembered=True)
            log.append(responses)
            platform.observe(responses)
        if stopped == CRAMPED:
            policy.make_room_for_consumption()
        elif stopped >= len(agents.users):
            agents.update_scripted_creator(stopped - len(agents.users))
        elif stopped >= 0:
            _finish_visit(agents, platform, log, visits[count : count + agents.width].copy())
        learning.forget(agents.clock.now)


def _finish_visit(agents: Behaviour, platform: Platform, log: InteractionLog, visit: Records) -> None:
    """`play_round` for one visitor. The creators adapt in turns of their own."""
    if visit["creator"][0] == UNDECIDED:
        visitors = visit["user"][:1].astype(np.int64)
        responses = agents.respond(visitors, checked_recommendations(platform, visitors))
    else:
        responses = agents.respond_to(visit)
    if log.needs_propensities:
        add_propensities(platform, responses)
    with agents.own_rules(responses):
        agents.drift_users(responses)
    log.append(responses)
    platform.observe(responses)
