"""What a user makes of a slate: what it consumes, what it likes, and where that moves it.

`slots` holds one visit's records. With α for `attention` and slots r = 0, 1, …, the user consumes

    scan      each slot, with the chance α^r
    logit     one slot, with the weight α^r · exp(κ · a), or none, with the weight exp(κ · outside_option)
    cascade   the first slot that it likes, going on after each with the chance α
"""

import math
from typing import Any

import numpy as np

from abm.arrays import Records
from abm.kernels.compiling import inline, routine
from abm.kernels.layout import CASCADE, LOGIT, AgentArrays
from abm.kernels.numeric.draws import CHOICE, CONSUMES, READS_ON, uniform
from abm.kernels.numeric.vectors import add_and_scale, dot, quick_dot
from abm.kernels.visits.drift import consume, remember, respond, take_step
from abm.kernels.visits.impacts import impact


@inline
def respond_to_slate(agents: AgentArrays, slots: Records) -> None:
    """Mark the slots that the user skips, and those that it likes. Nobody moves."""
    rule = agents.user_rules[np.uint64(agents.users[np.uint64(slots[0].user)].rule)]
    length = 0
    while length < len(slots) and slots[length].creator >= 0:
        slots[length].skipped = True
        length += 1
    if rule.choice == CASCADE:
        for slot in slots[:length]:
            respond(agents, slot, True, False)
            slot.skipped = not slot.liked
            if slot.liked or uniform(slot.stream, READS_ON) >= rule.attention:
                return
        return
    if rule.choice == LOGIT:
        chosen = _choose_by_logit(agents, rule, slots[:length])
        if chosen >= 0:
            slots[chosen].skipped = False
            respond(agents, slots[chosen], True, False)
        return
    chance = 1.0
    for slot in slots[:length]:
        if uniform(slot.stream, CONSUMES) < chance:
            slot.skipped = False
            respond(agents, slot, True, False)
        chance *= rule.attention


@routine
def _choose_by_logit(agents: AgentArrays, rule: Any, slots: Records) -> int:
    """The slot whose log weight plus Gumbel noise is largest, or −1 for the outside option."""
    if len(slots) == 0:
        return -1
    taste = agents.tastes[slots[0].user]
    fading = math.log(rule.attention) if rule.attention else -math.inf
    chosen = -1
    outside = uniform(slots[0].stream, CHOICE)
    most = rule.choice_sharpness * rule.outside_option - math.log(-math.log(outside))
    for position, slot in enumerate(slots):
        weight = rule.choice_sharpness * quick_dot(taste, agents.styles[slot.creator])
        faded = position * fading if position else 0.0  # 0 · −∞ would be NaN
        weight += faded - math.log(-math.log(uniform(slot.stream, CONSUMES)))
        if weight > most:
            chosen, most = position, weight
    return chosen


@inline
def drift_after_slate(agents: AgentArrays, part: int, slots: Records) -> None:
    """The user joins the audience of all that it consumed, and moves: u ← P(u + η · Σ f(a) · v + …)."""
    row = np.uint64(slots[0].user)
    user, taste = agents.users[row], agents.tastes[row]
    rule = agents.user_rules[np.uint64(user.rule)]
    total = agents.room[part, 1, : len(taste)]
    pull = taste
    weight = 0.0
    consumed = 0
    liked = False
    for slot in slots:
        if slot.creator < 0:
            break
        remember(agents, row, slot.creator)
        if slot.skipped:
            continue
        style = agents.styles[np.uint64(slot.creator)]
        affinity = dot(taste, style)
        consume(agents, part, row, np.uint64(slot.creator), affinity, slot.liked, False)
        own = 0.0 if rule.scripted else impact(rule, affinity, slot.liked)
        if consumed == 0:  # one creator alone moves the user to the same bits as a slate of one does
            pull, weight = style, own
        else:
            if consumed == 1:
                for k in range(len(taste)):
                    total[k] = weight * pull[k]
            add_and_scale(total, style, own, 1.0)
            pull = total
            weight = 1.0
        consumed += 1
        liked = liked or slot.liked
    user.satisfaction += rule.satisfaction_step * (liked - user.satisfaction)
    if rule.scripted and consumed:
        return
    step = rule.rate * weight
    room = agents.room[part, 0]
    take_step(taste, pull, step, rule, agents.user_origins, row, slots[0].stream, room, False)
