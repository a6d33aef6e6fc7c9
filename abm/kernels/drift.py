"""What a visit does to its user and its creator. P(x) is x / ‖x‖."""

import math
from typing import Any

from abm.arrays import Floats
from abm.kernels.compiling import inline, kernel
from abm.kernels.draws import LIKES, uniform
from abm.kernels.layout import NO_CREATOR, AgentArrays
from abm.kernels.simd import LANES, prefetch
from abm.kernels.vectors import add_and_scale, dot, squared_length


@inline
def impact(affinity: float, sign: float, slope: float, dislike_weight: float) -> float:
    """f(a) = c₀·sign(a) + c₁·a, times the dislike weight where a < 0."""
    pull = sign * (int(affinity > 0) - int(affinity < 0)) + slope * affinity
    return pull * (dislike_weight if affinity < 0 else 1.0)


@inline
def move(vector: Floats, towards: Floats, step: float, fixed: int) -> None:
    """x[k:] ← ‖x[k:]‖ · P(x[k:] + step · towards[k:]), in place, for k fixed dimensions."""
    if step == 0.0:
        return
    free, pull = vector[fixed:], towards[fixed:]
    # With nothing fixed the length is 1 by definition, so rounding errors cannot pile up.
    before, after = dot(free, free) if fixed else 1.0, squared_length(free, pull, step)
    if after > 0.0:
        add_and_scale(free, pull, step, math.sqrt(before / after))


@kernel
def move_one(vector: Floats, towards: Floats, step: float, fixed: int) -> None:
    """`move`, for an agent whose rule runs in Python."""
    move(vector, towards, step, fixed)


@inline
def prefetch_creator(agents: AgentArrays, part: int, creator: int) -> None:
    """Start to fetch what a visit will need of this creator, since many creators outgrow the cache."""
    width = agents.styles.shape[1]
    prefetch(agents.creators, creator)
    for at in (creator * width, (creator + 1) * width - 1):
        prefetch(agents.styles, at)
        prefetch(agents.pulls[part], at)


@inline
def respond(agents: AgentArrays, visit: Any, decide: bool = True) -> float:
    """The affinity a = ⟨u, v⟩. If `decide`, the user likes it with chance sigmoid(sharpness·a + quality)."""
    if visit.creator < 0:
        return 0.0
    affinity = dot(agents.tastes[visit.user], agents.styles[visit.creator])
    if decide:
        sharpness = agents.user_rules[agents.users[visit.user].rule].like_sharpness
        log_odds = sharpness * affinity + agents.creators[visit.creator].quality
        visit.liked = uniform(visit.stream, LIKES) * (1.0 + math.exp(-log_odds)) < 1.0
    return affinity


@inline
def drift(agents: AgentArrays, part: int, visit: Any, affinity: float) -> None:
    """The user remembers the visit, joins the creator's audience, and moves: u ← P(u + η·f(a)·v)."""
    user = agents.users[visit.user]
    rule = agents.user_rules[user.rule]
    user.satisfaction += rule.satisfaction_step * (visit.liked - user.satisfaction)
    if visit.creator == NO_CREATOR:
        return
    user.likes += visit.liked
    user.last_liked += visit.liked * (visit.creator - user.last_liked)
    agents.recent[visit.user, user.exposure & (agents.recent.shape[1] - 1)] = visit.creator
    user.exposure += 1

    taste, theirs = agents.tastes[visit.user], agents.creator_rules[agents.creators[visit.creator].rule]
    add_and_scale(agents.pulls[part, visit.creator], taste, _impact_under(theirs, affinity), 1.0)
    agents.audiences[part, visit.creator] += 1
    if not rule.scripted:
        step = rule.rate * _impact_under(rule, affinity)
        move(taste, agents.styles[visit.creator], step, rule.fixed_dimensions)


@inline
def _impact_under(rule: Any, affinity: float) -> float:
    return impact(affinity, rule.impact_sign, rule.impact_slope, rule.dislike_weight)


@inline
def follow_audience(agents: AgentArrays, place: int, acts: bool) -> None:
    """v ← P(v + η/|J| · Σ f(a)·u) if the creator at this place acts. Either way it forgets its audience J."""
    row = agents.creator_pool[place]
    pull, size = agents.pulls[0, row], agents.audiences[0, row]
    if size == 0:
        return
    rule, style = agents.creator_rules[agents.creators[row].rule], agents.styles[row]
    if acts and not rule.scripted:
        move(style, pull, rule.rate / size, 0)
    block, lane = place // LANES, place % LANES
    double, single = agents.blocks[block, :, lane], agents.single_blocks[block, :, lane]
    for k in range(len(style)):
        double[k] = single[k] = style[k]
        pull[k] = 0.0
    agents.audiences[0, row] = 0
