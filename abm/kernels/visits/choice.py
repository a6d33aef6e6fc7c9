"""What a user makes of a slate: what it consumes, what it likes, and where that moves it.

`slots` holds one visit's records. Slot r = 0, 1, … has the attention A_r: the user's own multiple of α^r or,
under the `power` curve, of (r + 1)^−decay. The user consumes

    scan      each slot, with the chance A_r · s, where s is (1 + L)^γ over the slate's mean of that
    logit     one slot, with the weight A_r · exp(κ · a), or none, with the weight exp(κ · outside_option)
    cascade   the first slot that it likes, reading as far as slot r with the chance A_r
"""

import math
from typing import Any

import numpy as np

from abm.arrays import Floats, Records
from abm.kernels.compiling import inline, routine
from abm.kernels.layout import CASCADE, LOGIT, AgentArrays, Friendships, likes_of, row_shown
from abm.kernels.numeric.affinity import affinity_of, quick_affinity
from abm.kernels.numeric.draws import CHOICE, CONSUMES, LIKES_FRIEND, MEETS, READS_ON, WHOM, Word, uniform
from abm.kernels.numeric.vectors import add_and_scale
from abm.kernels.visits.drift import consume, remember, respond, take_step
from abm.kernels.visits.flat_moves import add_pull
from abm.kernels.visits.impacts import impact


@inline
def respond_to_slate(agents: AgentArrays, slots: Records) -> None:
    """Mark the slots that the user skips, and those that it likes. Nobody moves."""
    rule = agents.user_rules[np.uint64(agents.users[np.uint64(slots[0].user)].rule)]
    length = 0
    while length < len(slots) and slots[length].creator >= 0:
        slots[length].skipped = True
        length += 1
    attention = agents.attention[slots[0].user] if len(agents.attention) else 1.0
    if rule.choice == CASCADE:
        if attention < 1 and uniform(slots[0].stream, CONSUMES) >= attention:
            return
        for position, slot in enumerate(slots[:length]):
            respond(agents, slot, True, False)
            slot.skipped = not slot.liked
            # Attention above 1 is a certainty, which is used up before the chance starts to fall.
            attention = max(attention, 1.0) * _carried_over(rule, position)
            if slot.liked or uniform(slot.stream, READS_ON) >= attention:
                return
        return
    chosen = _choose_by_logit(agents, rule, attention, slots[:length]) if rule.choice == LOGIT else -1
    mean_proof = 0.0
    if rule.social_proof > 0:
        for slot in slots[:length]:
            mean_proof += _social_proof(agents, rule, slot) / length
    for position, slot in enumerate(slots[:length]):
        chance = attention * _social_proof(agents, rule, slot) / mean_proof if mean_proof else attention
        consumes = position == chosen if rule.choice == LOGIT else uniform(slot.stream, CONSUMES) < chance
        if consumes:
            slot.skipped = False
            respond(agents, slot, True, False)
        attention *= _carried_over(rule, position)


@inline
def _carried_over(rule: Any, position: int) -> float:
    """A_{r+1} / A_r."""
    if math.isnan(rule.attention_decay):
        return float(rule.attention)
    return float(((position + 1) / (position + 2)) ** rule.attention_decay)


@inline
def _social_proof(agents: AgentArrays, rule: Any, slot: Any) -> float:
    return float((1.0 + likes_of(agents.items[row_shown(agents, slot)])) ** rule.social_proof)


@inline
def _choose_by_logit(agents: AgentArrays, rule: Any, attention: float, slots: Records) -> int:
    """The slot whose log weight plus Gumbel noise is largest, or −1 for the outside option."""
    if len(slots) == 0:
        return -1
    taste = agents.tastes[slots[0].user]
    chosen = -1
    outside = uniform(slots[0].stream, CHOICE)
    most = rule.choice_sharpness * rule.outside_option - math.log(-math.log(outside))
    faded = math.log(attention)
    for position, slot in enumerate(slots):
        style = agents.item_styles[row_shown(agents, slot)]
        weight = rule.choice_sharpness * quick_affinity(rule.falloff, taste, style)
        weight += faded - math.log(-math.log(uniform(slot.stream, CONSUMES)))
        if weight > most:
            chosen, most = position, weight
        faded += math.log(_carried_over(rule, position))
    return chosen


@inline
def leave_unless_returning(agents: AgentArrays, user: Any) -> None:
    """A user who comes only once is inactive after this visit."""
    if not agents.user_rules[np.uint64(user.rule)].returns:
        user.activity = user.activity_factor = 0.0


@inline
def drift_after_slate(agents: AgentArrays, friendships: Friendships, part: int, slots: Records) -> None:
    """The user joins the audience of all that it consumed, and moves: u ← P(u + η · Σ f(a) · v + …).

    A friend whom it meets adds a term to that sum.
    """
    row = np.uint64(slots[0].user)
    user, taste = agents.users[row], agents.tastes[row]
    rule = agents.user_rules[np.uint64(user.rule)]
    total = agents.room[part, 1, : len(taste)]
    for k in range(len(taste)):
        total[k] = 0.0
    first = taste
    first_weight = weights = 0.0
    partners = 0
    liked = False
    for slot in slots:
        if slot.creator < 0:
            break
        remember(agents, row, slot.item)
        if slot.skipped:
            continue
        style = agents.item_styles[np.uint64(row_shown(agents, slot))]
        affinity = affinity_of(rule.falloff, taste, style)
        consume(agents, part, row, np.uint64(slot.creator), style, affinity, slot.liked, False)
        weight = 0.0 if rule.scripted else impact(rule, affinity, slot.liked)
        if partners == 0:
            first, first_weight = style, weight
        _add_partner(rule, total, weight, style, taste)
        weights += abs(weight)
        partners += 1
        liked = liked or slot.liked
    user.satisfaction += rule.satisfaction_step * (liked - user.satisfaction)
    leave_unless_returning(agents, user)
    if rule.scripted and partners:
        return
    stream = slots[0].stream
    meets = rule.influence > 0 and uniform(stream, MEETS) < rule.influence
    if meets:
        weights += _meet_a_friend(friendships, rule, row, stream, taste, total)
    pull = total
    step = rule.rate
    if partners <= 1 and not meets:  # this moves the user to the same bits as a slate of one does
        step *= first_weight
        if rule.falloff:
            for k in range(len(taste)):
                total[k] = first[k] - taste[k]
        else:
            pull = first
    room = agents.room[part, 0]
    take_step(taste, pull, step, rule.rate * weights, rule, agents.user_origins, row, stream, room, False)


@inline
def _add_partner(rule: Any, total: Floats, weight: float, partner: Floats, taste: Floats) -> None:
    if rule.falloff:
        add_pull(total, weight, partner, taste)
    else:
        add_and_scale(total, partner, weight, 1.0)


@routine
def _meet_a_friend(
    friendships: Friendships, rule: Any, row: Any, stream: Word, taste: Floats, total: Floats
) -> float:
    """Add a random friend's pull to `total`, and return |f|. A friend is liked as a creator would be."""
    first = friendships.ties[row, 0]
    count = friendships.ties[row, 1] - first
    if count == 0:
        return 0.0
    friend = friendships.tastes[friendships.friends[first + int(uniform(stream, WHOM) * count)]]
    affinity = affinity_of(rule.falloff, taste, friend)
    liked = uniform(stream, LIKES_FRIEND) * (1.0 + math.exp(-rule.like_sharpness * affinity)) < 1.0
    weight = impact(rule, affinity, liked)
    _add_partner(rule, total, weight, friend, taste)
    return abs(weight)
