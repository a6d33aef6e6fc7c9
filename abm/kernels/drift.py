"""What a visit does to its user and its creator."""

import math
from typing import Any

from abm.arrays import Floats
from abm.kernels.compiling import inline, kernel
from abm.kernels.draws import LIKES, uniform
from abm.kernels.layout import FALLBACKS, LIKED, NO_CREATOR, SHOWN, VISITS, World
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
def expect(world: World, lane: int, creator: int) -> None:
    """Start to fetch what `react` will need of this creator, since many creators outgrow the cache."""
    width = world.styles.shape[1]
    prefetch(world.creators, creator)
    for at in (creator * width, (creator + 1) * width - 1):
        prefetch(world.styles, at)
        prefetch(world.pulls[lane], at)


@inline
def react(world: World, lane: int, visit: Any) -> None:
    """The user likes the creator or not, joins its audience, and moves: u ← P(u + η·f(a)·v)."""
    totals = world.totals[lane]
    totals[VISITS] += 1
    totals[FALLBACKS] += visit.fell_back
    user = world.users[visit.user]
    rule = world.user_rules[user.segment]
    if visit.creator == NO_CREATOR:
        user.satisfaction -= rule.satisfaction_step * user.satisfaction
        return
    creator, taste, style = (
        world.creators[visit.creator],
        world.tastes[visit.user],
        world.styles[visit.creator],
    )
    affinity = dot(taste, style)
    log_odds = rule.like_sharpness * affinity + creator.quality
    visit.liked = uniform(visit.stream, LIKES) * (1.0 + math.exp(-log_odds)) < 1.0
    user.satisfaction += rule.satisfaction_step * (visit.liked - user.satisfaction)
    user.likes += visit.liked
    user.last_liked += visit.liked * (visit.creator - user.last_liked)
    totals[SHOWN] += 1
    totals[LIKED] += visit.liked
    world.recent[visit.user, user.exposure & (world.recent.shape[1] - 1)] = visit.creator
    user.exposure += 1

    theirs = world.creator_rules[creator.segment]
    weight = impact(affinity, theirs.sign, theirs.slope, theirs.dislike_weight)
    add_and_scale(world.pulls[lane, visit.creator], taste, weight, 1.0)
    world.audiences[lane, visit.creator] += 1
    if not rule.scripted:
        move(
            taste, style, rule.rate * impact(affinity, rule.sign, rule.slope, rule.dislike_weight), rule.fixed
        )


@inline
def follow_audience(world: World, place: int, acts: bool) -> None:
    """v ← P(v + η/|J| · Σ f(a)·u) if the creator acts. Either way its audience is then forgotten."""
    row = world.pool[place]
    creator, pull, size = world.creators[row], world.pulls[0, row], world.audiences[0, row]
    if size == 0:
        return
    rule, style = world.creator_rules[creator.segment], world.styles[row]
    if acts and not rule.scripted:
        move(style, pull, rule.rate / size, 0)
    exact, rough = (
        world.blocks[place // LANES, :, place % LANES],
        world.rough[place // LANES, :, place % LANES],
    )
    for k in range(len(style)):
        exact[k] = rough[k] = style[k]
        pull[k] = 0.0
    creator.exposure += size
    world.audiences[0, row] = 0
