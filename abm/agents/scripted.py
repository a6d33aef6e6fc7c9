"""Agents who move by Python code: those with their own `next_taste` or `next_style`, or an uncompiled
impact."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from abm.agents.cache import AgentCache
from abm.agents.members import Audience, Creator, User
from abm.agents.own_impacts import call_impact
from abm.arrays import Floats, Ints, Records
from abm.errors import InputError
from abm.kernels.layout import FOLLOW, TRIAL, AgentArrays
from abm.kernels.numeric.affinity import affinity_of
from abm.kernels.numeric.draws import ACTS, CREATOR_TURN
from abm.kernels.numeric.normal import fill_noise
from abm.kernels.visits.drift import move_one
from abm.kernels.visits.flat_moves import move_flat, noise_size
from abm.kernels.visits.impacts import impact, own_impact
from abm.state.clock import Clock
from abm.state.log import Responses
from abm.state.streams import RandomStreams

Visitor = tuple[int, Floats, bool]
"""A user's row, its taste before the visit, and whether it liked the creator."""


class ScriptedAgents:
    def __init__(
        self, users: AgentCache[User], creators: AgentCache[Creator], clock: Clock, streams: RandomStreams
    ) -> None:
        self._users = users
        self._creators = creators
        self._space = users.population.space
        self._clock = clock
        self._streams = streams
        self.visitors: dict[int, list[Visitor]] = {}
        """For each scripted creator, everybody who came since its last update."""
        self._acting: tuple[Any, Any, bool] = None, None, False
        """The agent whose rule is running, the stream of its action and, for a user, whether it liked."""
        self._item = 0
        """The row of the item that this user consumes."""

    @contextmanager
    def moving(self, arrays: AgentArrays, responses: Responses) -> Iterator[None]:
        """Ask each of them where it goes before anybody moves, and move them afterwards."""
        visits = responses[responses.consumed].visits
        moves: list[tuple[AgentCache[Any], int, Floats]] = []
        to_scripted = visits[_scripted(arrays.creator_rules, arrays.creators, visits["creator"])]
        for user, creator, liked in to_scripted[["user", "creator", "liked"]].tolist():
            self.visitors.setdefault(creator, []).append((user, arrays.tastes[user].copy(), liked))
        by_scripted = visits[_scripted(arrays.user_rules, arrays.users, visits["user"])]
        if len(by_scripted):
            streams = dict(responses.visits[responses.visits["position"] == 0][["user", "stream"]].tolist())
            for user, slots in groupby(
                by_scripted[["user", "creator", "liked", "stream", "item"]].tolist(), itemgetter(0)
            ):
                moves.append((self._users, user, self._next_taste(arrays, user, list(slots), streams[user])))
        if self._clock.whole_times:  # in continuous time a creator has turns of its own
            turn = int(self._clock.now)
            pool = arrays.creator_pool
            rows = pool[_scripted(arrays.creator_rules, arrays.creators, pool)]
            acts = self._streams.uniform(CREATOR_TURN, rows, turn, ACTS) < arrays.creators["activity"][rows]
            moves += [
                (self._creators, row, self._next_style(arrays, row, turn)) for row in rows[acts].tolist()
            ]
            self.visitors = {}
        yield
        for move in moves:
            _place(*move)

    def update_creator(self, arrays: AgentArrays, row: int) -> None:
        """One creator's turn in continuous time."""
        _place(self._creators, row, self._next_style(arrays, row, arrays.creators["turns"][row] - 1))

    def stock_taste(self, arrays: AgentArrays, user: User, creator: Creator) -> Floats:
        """What the kernels would do. Outside a visit, the user likes what it has a positive affinity for."""
        rule = arrays.user_rules[arrays.users["rule"][user.row]]
        style = self.consumed_style(arrays, user, creator)
        affinity = affinity_of(rule["falloff"], arrays.tastes[user.row], style)
        liked = self._acting[2] if self._acting[0] is user else affinity > 0
        step = rule["rate"] * _impact(user.settings.users, rule, affinity, liked)
        taste = arrays.tastes[user.row]
        return self._moved(user, taste, _pull(rule, taste, style), step, abs(step), rule, arrays.user_origins)

    def consumed_style(self, arrays: AgentArrays, user: User, creator: Creator) -> Floats:
        """As coordinates."""
        is_its_post = (
            arrays.has_posts and self._acting[0] is user and arrays.items["author"][self._item] == creator.row
        )
        style: Floats = arrays.item_styles[self._item] if is_its_post else arrays.styles[creator.row]
        return style

    def stock_style(self, arrays: AgentArrays, creator: Creator, audience: Audience) -> Floats:
        rule = arrays.creator_rules[arrays.creators["rule"][creator.row]]
        style = arrays.styles[creator.row]
        if rule["strategy"] != FOLLOW:
            pull = arrays.plans[creator.row]
            step = 1.0 if rule["strategy"] == TRIAL else rule["rate"]
        else:
            pull = pull_of(creator, rule, style, self._space.coordinates(audience.tastes), audience.liked)
            step = rule["rate"] / len(audience) if len(audience) else 0.0
        return self._moved(creator, style, pull, step, 0.0, rule, arrays.creator_origins)

    def _moved(
        self,
        agent: User | Creator,
        start: Floats,
        pull: Floats,
        step: float,
        reach: float,
        rule: Any,
        origins: Floats,
    ) -> Floats:
        """As `take_step`, from coordinates to a position."""
        vector = start.copy()
        noise = np.zeros(len(vector))
        if rule["noise"] and self._acting[0] is agent:
            fill_noise(np.uint64(self._acting[1]), noise)
        if rule["falloff"]:
            move_flat(
                vector, pull, step, reach, rule, origins, agent.row, noise_size(rule, len(vector)) * noise
            )
            return self._space.positions(vector)
        if rule["moves_unprompted"]:
            pull = step * pull
            step = 1.0
            if rule["stubbornness"] > 0:
                pull += rule["rate"] * rule["stubbornness"] * origins[agent.row]
            pull += rule["noise"] / math.sqrt(len(vector)) * noise
        move_one(vector, pull, step, rule["fixed_dimensions"])
        return vector

    def _next_taste(self, arrays: AgentArrays, row: int, slots: list[Any], stream: Any) -> Any:
        """After the creators that a user consumed in one visit. An own `next_taste` takes them in turn."""
        user = self._users[row]
        start = arrays.tastes[row].copy()
        if len(slots) > 1 and not self._users.has_own_rule(user.settings):
            rule = arrays.user_rules[arrays.users["rule"][row]]
            styles = arrays.item_styles[[each[4] - arrays.shift for each in slots]]
            weights = _impacts(user.settings.users, rule, start, styles, [each[2] for each in slots])
            pull = (weights[:, None] * _pull(rule, start, styles)).sum(0)
            reach = rule["rate"] * abs(weights).sum()
            with self._action(user, stream, False):
                return self._moved(user, start, pull, rule["rate"], reach, rule, arrays.user_origins)
        taste: Any = start
        for number, (_, creator, liked, own_stream, mark) in enumerate(slots):
            self._item = mark - arrays.shift
            if number:
                _place(self._users, row, taste)
            with self._action(user, own_stream if number else stream, liked):
                taste = user.next_taste(self._creators[creator])
        arrays.tastes[row] = start
        return taste

    def _next_style(self, arrays: AgentArrays, row: int, turn: int) -> Floats:
        users, tastes, liked = list(zip(*self.visitors.pop(row, []), strict=True)) or ((), (), ())
        width = arrays.tastes.shape[1]
        positions = self._space.positions(np.reshape(tastes, (-1, width)))
        audience = Audience(np.array(users, np.int64), positions, np.array(liked, bool))
        agent = self._creators[row]
        with self._action(agent, self._streams.stream(CREATOR_TURN, row, turn), False):
            style = agent.next_style(audience)
        if arrays.creator_rules["strategy"][arrays.creators["rule"][row]] == TRIAL:
            arrays.plans[row] = 0
        return style

    @contextmanager
    def _action(self, agent: Any, stream: Any, liked: bool) -> Iterator[None]:
        self._acting = agent, stream, liked
        try:
            yield
        finally:
            self._acting = None, None, False


def pull_of(creator: Creator, rule: Any, style: Floats, tastes: Floats, liked: Any) -> Floats:
    """Σ f(a)·u over an audience or, in a flat space, Σ f(a)·(u − v)."""
    weights = _impacts(creator.settings.creators, rule, style, tastes, liked)
    return np.asarray((weights[:, None] * _pull(rule, style, tastes)).sum(0))


def _pull(rule: Any, own: Floats, partners: Floats) -> Floats:
    return partners - own if rule["falloff"] else partners


def _impacts(settings: Any, rule: Any, own: Floats, partners: Floats, liked: Any) -> Floats:
    affinities = [affinity_of(rule["falloff"], partner, own) for partner in partners]
    return np.array([_impact(settings, rule, *each) for each in zip(affinities, liked, strict=True)])


def _impact(settings: Any, rule: Any, affinity: float, liked: bool) -> float:
    if callable(settings.impact):
        return own_impact(rule, affinity, call_impact(settings.impact, affinity))
    return impact(rule, affinity, liked)


def _scripted(rules: Records, records: Records, rows: Ints) -> Any:
    return rules["scripted"][records["rule"][rows]]


def _place(agents: AgentCache[Any], row: int, vector: Floats) -> None:
    try:
        agents.population.place(row, vector)
    except InputError as error:
        raise InputError(f"The update rule of {agents[row]!r} returned {vector!r}. {error}") from None
