"""What a visit does to its user and its creator. P(x) is x / ‖x‖.

The equations here are those of the sphere, and flat_moves.py has those of a flat space.

Where `simple` is a constant True, the compiler leaves out every rule but Lin et al.'s, which keeps those
quick.
"""

import math
from typing import Any

import numpy as np

from abm.arrays import Floats
from abm.kernels.compiling import inline, kernel, routine
from abm.kernels.layout import FOLLOW, NO_CREATOR, TRIAL, AgentArrays, row_shown
from abm.kernels.numeric.affinity import affinity_of
from abm.kernels.numeric.draws import LIKES, Word, uniform
from abm.kernels.numeric.normal import add_normals
from abm.kernels.numeric.simd import LANES, prefetch
from abm.kernels.numeric.vectors import add_and_scale, dot, quick_dot, squared_length
from abm.kernels.visits.flat_moves import (
    add_pull,
    likeness_to_consumed,
    move_flat,
    noise_size,
    remember_consumed,
)
from abm.kernels.visits.impacts import impact


@inline
def move(vector: Floats, towards: Floats, step: float, fixed: int) -> None:
    """x[k:] ← ‖x[k:]‖ · P(x[k:] + step · towards[k:]), in place, for k fixed dimensions."""
    if step == 0.0:
        return
    free, pull = vector[fixed:], towards[fixed:]
    # With nothing fixed the length is 1 by definition, so rounding errors cannot pile up.
    before = dot(free, free) if fixed else 1.0
    after = squared_length(free, pull, step)
    if after > 0.0:
        add_and_scale(free, pull, step, math.sqrt(before / after))


@kernel
def move_one(vector: Floats, towards: Floats, step: float, fixed: int) -> None:
    """`move`, for an agent whose rule runs in Python."""
    move(vector, towards, step, fixed)


@inline
def take_step(
    vector: Floats,
    pull: Floats,
    step: float,
    reach: float,
    rule: Any,
    origins: Floats,
    row: Any,
    stream: Word,
    room: Floats,
    simple: bool,
) -> None:
    """x ← P(x + step · pull + η · stubbornness · x(0) + noise · z/√d), with z ~ N(0, I).

    Every move of a user or a creator ends here. x(0) is `origins[row]`, and `room` is (at least d,). In a
    flat space `pull` is a difference of positions, and `reach` is that of `move_flat`.
    """
    if not simple and rule.falloff:
        if rule.noise > 0:
            _draw_noise(stream, noise_size(rule, len(vector)), room[: len(vector)])
        move_flat(vector, pull, step, reach, rule, origins, row, room)
    elif not simple and rule.moves_unprompted:
        _move_unprompted(vector, pull, step, rule, origins, row, stream, room[: len(vector)])
    else:
        move(vector, pull, step, rule.fixed_dimensions)


@routine
def _draw_noise(stream: Word, size: float, room: Floats) -> None:
    for k in range(len(room)):
        room[k] = 0.0
    add_normals(stream, size, room)


@inline
def _move_unprompted(
    vector: Floats,
    pull: Floats,
    step: float,
    rule: Any,
    origins: Floats,
    row: Any,
    stream: Word,
    room: Floats,
) -> None:
    for k in range(len(vector)):
        room[k] = step * pull[k]
    if rule.stubbornness > 0:
        add_and_scale(room, origins[row], rule.rate * rule.stubbornness, 1.0)
    if rule.noise > 0:
        _add_noise(stream, rule.noise / math.sqrt(len(vector)), room)
    move(vector, room, 1.0, rule.fixed_dimensions)


@routine
def _add_noise(stream: Word, size: float, room: Floats) -> None:
    """A call of its own, so that its long code is not copied into every move."""
    add_normals(stream, size, room)


@inline
def prefetch_creator(agents: AgentArrays, part: int, creator: int) -> None:
    """Start to fetch what a visit will need of this creator, since many creators outgrow the cache."""
    width = agents.styles.shape[1]
    prefetch(agents.creators, creator)
    for at in (creator * width, (creator + 1) * width - 1):
        prefetch(agents.styles, at)
        prefetch(agents.pulls[part], at)


@inline
def respond(agents: AgentArrays, visit: Any, decide: bool, simple: bool) -> float:
    """The affinity a = ⟨u, v⟩. If `decide`, the user likes the item, or does not.

    The log-odds of a like are sharpness·a + quality − boredom·max(0, ⟨h, v⟩).
    """
    if visit.creator < 0:
        return 0.0
    row, creator = np.uint64(visit.user), np.uint64(visit.creator)
    rule = agents.user_rules[np.uint64(agents.users[row].rule)]
    item = creator if simple else np.uint64(row_shown(agents, visit))
    style = agents.item_styles[item]
    affinity = affinity_of(0.0 if simple else rule.falloff, agents.tastes[row], style)
    if decide:
        is_post = not simple and agents.has_posts
        quality = agents.items[item].quality if is_post else agents.creators[creator].quality
        log_odds = rule.like_sharpness * affinity + quality
        if not simple and rule.boredom > 0:
            means = agents.consumed_means[row]
            likeness = (
                likeness_to_consumed(rule.falloff, means, style) if rule.falloff else quick_dot(means, style)
            )
            log_odds -= rule.boredom * max(0.0, likeness)
        visit.liked = uniform(visit.stream, LIKES) * (1.0 + math.exp(-log_odds)) < 1.0
    return affinity


@inline
def drift(agents: AgentArrays, part: int, visit: Any, affinity: float, simple: bool) -> None:
    """The user remembers the visit, joins the creator's audience, and moves: u ← P(u + η·f(a)·v + …)."""
    row = np.uint64(visit.user)
    creator = visit.creator
    liked = visit.liked
    user, taste = agents.users[row], agents.tastes[row]
    rule = agents.user_rules[np.uint64(user.rule)]
    user.satisfaction += rule.satisfaction_step * (liked - user.satisfaction)
    style = taste
    step = 0.0
    if creator != NO_CREATOR:
        remember(agents, row, creator)
        style = agents.styles[np.uint64(creator)]
        consume(agents, part, row, np.uint64(creator), style, affinity, liked, simple)
        if rule.scripted:
            return
        step = rule.rate * impact(rule, affinity, liked, simple)
    pull = style
    if not simple and rule.falloff:
        pull = agents.room[part, 1]
        for k in range(len(taste)):
            pull[k] = style[k] - taste[k]
    room = agents.room[part, 0]
    take_step(taste, pull, step, abs(step), rule, agents.user_origins, row, visit.stream, room, simple)


@inline
def remember(agents: AgentArrays, row: Any, mark: Any) -> None:
    """Count an impression for the user, and keep the item among its latest."""
    user = agents.users[row]
    agents.recent[row, np.uint64(user.exposure & (agents.recent.shape[1] - 1))] = mark
    user.exposure += 1


@inline
def consume(
    agents: AgentArrays,
    part: int,
    row: Any,
    creator: Any,
    style: Floats,
    affinity: float,
    liked: bool,
    simple: bool,
) -> None:
    """The user joins the creator's audience and, if it can get bored, h ← h + (v − h) / boredom_memory.

    `style` and `affinity` are the item's. A creator is pulled by the affinity of its own style.
    """
    user = agents.users[row]
    theirs = agents.creator_rules[np.uint64(agents.creators[creator].rule)]
    user.likes += liked
    # Arithmetic in place of an `if`, since the processor cannot predict a like.
    user.last_liked += liked * (np.int64(creator) - user.last_liked)
    if not simple and agents.has_posts:
        affinity = affinity_of(theirs.falloff, agents.tastes[row], agents.styles[creator])
    weight = impact(theirs, affinity, liked, simple)
    if not simple and theirs.falloff:
        add_pull(agents.pulls[part, creator], weight, agents.tastes[row], agents.styles[creator])
    else:
        add_and_scale(agents.pulls[part, creator], agents.tastes[row], weight, 1.0)
    agents.audiences[part, creator] += 1
    if not simple and agents.user_rules[user.rule].boredom > 0:
        mean = agents.consumed_means[row]
        step = agents.user_rules[user.rule].boredom_step
        for k in range(len(style)):
            mean[k] += step * (style[k] - mean[k])
        if theirs.falloff:
            remember_consumed(mean, style, step)


@inline
def adapt(agents: AgentArrays, place: int, acts: bool, stream: Word) -> None:
    """The creator at this place moves, if it acts. Either way it forgets its audience J.

    One who follows its audience takes v ← P(v + η/|J| · Σ f(a)·u + …), and any other its planned step.
    """
    row = agents.creator_pool[place]
    pull, size = agents.pulls[0, row], agents.audiences[0, row]
    rule = agents.creator_rules[agents.creators[row].rule]
    style = agents.styles[row]
    if size == 0 and rule.strategy == FOLLOW and not rule.moves_unprompted:
        return
    if acts and not rule.scripted:
        towards = pull
        step = rule.rate / max(1, size)
        if rule.strategy != FOLLOW:
            towards = agents.plans[row]
            step = 1.0 if rule.strategy == TRIAL else rule.rate
        take_step(
            style, towards, step, 0.0, rule, agents.creator_origins, row, stream, agents.room[0, 0], False
        )
        if rule.strategy == TRIAL:  # its step is taken once
            for k in range(len(style)):
                towards[k] = 0.0
    block = place // LANES
    lane = place % LANES
    double, single = agents.blocks[block, :, lane], agents.single_blocks[block, :, lane]
    for k in range(len(style)):
        double[k] = single[k] = style[k]
        pull[k] = 0.0
    agents.audiences[0, row] = 0
