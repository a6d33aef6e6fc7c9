"""What users and creators do in a round, for all of them at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from abm.agents.cache import AgentCache
from abm.agents.members import Audience, Creator, User
from abm.agents.rules import drift_rules
from abm.arrays import Floats, Ints, Records, State
from abm.engine.clock import Clock
from abm.engine.log import Responses
from abm.engine.population import Population
from abm.engine.streams import RandomStreams, turn_at
from abm.errors import InputError
from abm.kernels.continuous import QUEUED
from abm.kernels.draws import ACTS, CREATOR_TURN, WAIT
from abm.kernels.layout import NO_CREATOR, NO_VISIT, VISIT_RECORD, AgentArrays
from abm.kernels.rounds import begin_visits, move_creators, move_users, respond_to_all
from abm.kernels.vectors import aligned_zeros, with_room

_USERS_IN_A_PART, _MOST_PARTS = 4096, 16


class Behaviour:
    def __init__(
        self, users: AgentCache[User], creators: AgentCache[Creator], clock: Clock, streams: RandomStreams
    ) -> None:
        self.user_agents, self.creator_agents = users, creators
        self.users, self.creators = users.population, creators.population
        self.clock, self._streams = clock, streams
        self._recent: Ints = np.zeros((0, 1), np.int32)
        self._pulls: Floats = np.zeros((1, *self.creators.vectors.shape))
        self._audiences: Ints = np.zeros((1, 0), np.int64)
        self._gathered: dict[int, list[tuple[int, Floats]]] = {}
        """For each scripted creator, the row and taste of every visitor since its last update."""

    # The steps of a round

    def active_users(self) -> Ints:
        """The rows of the users who visit in the round that starts now."""
        acting = self.visits_of(self.users.pool)["creator"] != NO_VISIT
        self.users.records["fell_back"][self.users.pool] = False
        return self.users.pool.compress(acting)

    def respond(self, visitors: Ints, slates: Any) -> Responses:
        """Each visitor likes the creator in its slate, or does not. Nobody moves yet."""
        visits, fell_back = self.visits_of(visitors), self.users.records["fell_back"]
        visits["creator"] = shown = self._checked(slates, len(visitors))
        visits["fell_back"], fell_back[visitors] = fell_back[visitors] | (shown == NO_CREATOR), False
        return self.respond_to(visits)

    def respond_to(self, visits: Records) -> Responses:
        respond_to_all(self.arrays, visits)
        return Responses(visits)

    def drift_users(self, responses: Responses) -> None:
        """Each visitor joins the audience of the creator it saw, and then moves."""
        visits, pool = responses.visits, self.users.pool
        starts = [0, *(visits["user"].searchsorted(pool[first]) for first, _ in self.parts[1:]), len(visits)]
        for part, (first, last) in enumerate(pairwise(starts)):
            move_users(self.arrays, part, visits[first:last], True)

    def adapt_creators(self) -> None:
        """Each creator who acts in this round moves towards its audience."""
        move_creators(self.arrays, int(self.clock.now))

    @contextmanager
    def own_rules(self, responses: Responses) -> Iterator[None]:
        """Ask the agents with Python rules where they go before anybody moves, and move them afterwards."""
        arrays, moves = self.arrays, list[tuple[AgentCache[Any], int, Floats]]()
        if self.scripted:
            pairs = np.stack([responses.users, responses.creators], 1)
            for user, creator in pairs[
                _is_scripted(arrays.creator_rules, arrays.creators, pairs[:, 1])
            ].tolist():
                self._gathered.setdefault(creator, []).append((user, arrays.tastes[user].copy()))
            for user, creator in pairs[_is_scripted(arrays.user_rules, arrays.users, pairs[:, 0])].tolist():
                taste = self.user_agents[user].next_taste(self.creator_agents[creator])
                moves.append((self.user_agents, user, taste))
        if self.scripted and self.clock.whole_times:  # in continuous time a creator has turns of its own
            rows = arrays.creator_pool[
                _is_scripted(arrays.creator_rules, arrays.creators, arrays.creator_pool)
            ]
            draws = self._streams.uniform(CREATOR_TURN, rows, int(self.clock.now), ACTS)
            for row in rows[draws < arrays.creators["activity"][rows]].tolist():
                moves.append((self.creator_agents, row, self._next_style(row)))
            self._gathered = {}
        yield
        for move in moves:
            _place(*move)

    def update_scripted_creator(self, row: int) -> None:
        _place(self.creator_agents, row, self._next_style(row))

    def _next_style(self, row: int) -> Floats:
        visitors = self._gathered.pop(row, [])
        tastes = np.array([taste for _, taste in visitors]).reshape(-1, self.users.vectors.shape[1])
        audience = Audience(np.array([user for user, _ in visitors], dtype=np.int64), tastes)
        return self.creator_agents[row].next_style(audience)

    # The kernels' arrays

    def visits_of(self, users: Ints) -> Records:
        """A VISIT_RECORD for each of these users now, with its random stream."""
        visits, now = np.empty(len(users), VISIT_RECORD), self.clock.now
        begin_visits(self.arrays, users, now, int(now) if self.clock.whole_times else -1, visits)
        return visits

    @cached_property
    def arrays(self) -> AgentArrays:
        users, creators = self.users, self.creators
        return AgentArrays(
            key=self._streams.key,
            tastes=users.writable_vectors,
            styles=creators.writable_vectors,
            users=users.records,
            creators=creators.records,
            user_pool=users.pool,
            creator_pool=creators.pool,
            blocks=creators.blocks[0],
            single_blocks=creators.blocks[1],
            user_rules=drift_rules(users, self.user_agents.scripted),
            creator_rules=drift_rules(creators, self.creator_agents.scripted),
            recent=self._recent,
            pulls=self._pulls,
            audiences=self._audiences,
        )

    @cached_property
    def queue(self) -> Records:
        """For continuous time: a heap of everybody's next action, as kernels/continuous.py describes."""
        users, creators = self.users, self.creators
        due = np.concatenate([each.records["due"][each.pool] for each in (users, creators)])
        agents = np.concatenate([users.pool, len(users) + np.arange(len(creators.pool))])
        queue, order = np.empty(len(due), QUEUED), np.argsort(due, kind="stable")  # a sorted array is a heap
        queue["agent"], queue["due"] = agents[order], due[order]
        return queue

    @cached_property
    def scripted(self) -> bool:
        """Whether anybody moves by Python code."""
        return bool(self.arrays.user_rules["scripted"].any() or self.arrays.creator_rules["scripted"].any())

    @property
    def parts(self) -> list[tuple[int, int]]:
        """The places in the users' pool at which each part starts and ends. They never depend on threads."""
        size = len(self.users.pool)
        return cut(size, min(max(1, size // _USERS_IN_A_PART), _MOST_PARTS) if self.clock.whole_times else 1)

    def recent(self, user: int) -> Ints:
        """The creators last shown to a user, latest first."""
        width = self._recent.shape[1]
        shown = self._recent[user, (self.users.exposure[user] - 1 - np.arange(width)) % width]
        return np.asarray(shown[shown >= 0])

    def refresh(self) -> None:
        """Take in new settings, arrivals and departures."""
        for population in (self.users, self.creators):
            self._set_activity(population)
        self._make_room()
        for cached in ("arrays", "scripted", "queue"):
            vars(self).pop(cached, None)
        self._gathered = {
            row: visitors
            for row, visitors in self._gathered.items()
            if self.creators.records["present"][row]
            and self.creator_agents.scripted(self.creators.settings_of(row))
        }

    def state(self) -> State:
        m, n = len(self.users), len(self.creators)
        sums = {"pulls": self._pulls[0, :n], "audience_sizes": self._audiences[0, :n]}
        return {"recently_shown": self._recent[:m], "audiences": self._gathered, **sums}

    def restore(self, state: State) -> None:
        self._recent, self._gathered = state["recently_shown"], state["audiences"]
        self._pulls, self._audiences = state["pulls"][None], state["audience_sizes"][None]

    def _checked(self, slates: Any, count: int) -> Ints:
        """The creator in each slate. The kernels do not check bounds."""
        shown = np.asarray(slates)
        if shown.shape not in ((count,), (count, 1)) or (count and shown.dtype.kind not in "iu"):
            raise InputError(
                f"recommend must return one creator's row for each of its {count} users, as whole numbers of "
                f"shape ({count}, 1) or ({count},), and not {shown.dtype.name} of shape {shown.shape}."
            )
        rows = self.creators.checked(shown[shown != NO_CREATOR])
        absent = rows[~self.creators.records["present"][rows]]
        if len(wrong := absent if len(absent) else rows[self.creators.setting("creators.banned", rows) > 0]):
            raise InputError(
                f"recommend chose the creator in row {wrong[0]}, who is banned or has left. Choose among "
                "self.available, or return −1 to show nothing."
            )
        return shown.reshape(count)

    def _set_activity(self, population: Population) -> None:
        rows, records, now = population.present, population.records, self.clock.now
        activity = population.usual_activity(rows) * records["activity_factor"][rows]
        if self.clock.whole_times:
            records["activity"][rows] = np.minimum(activity, 1.0)
            return
        # A Poisson process has no memory, so an agent whose rate changes simply draws a new wait.
        changed = records["activity"][rows] != activity
        rows, activity = rows[changed], activity[changed]
        waits = -np.log(self._streams.uniform(WAIT, rows, turn_at(now), population.number))
        with np.errstate(divide="ignore", over="ignore"):
            records["activity"][rows], records["due"][rows] = activity, now + waits / activity

    def _make_room(self) -> None:
        parts, rows = (
            max(len(self.parts), len(self._pulls)),
            len(with_room(self._audiences[0], len(self.creators))),
        )
        self._pulls = _grown(self._pulls, (parts, rows, self._pulls.shape[2]))
        self._audiences = _grown(self._audiences, (parts, rows))
        known, old_width = min(len(self.users), len(self._recent)), self._recent.shape[1]
        memory = int(self.users.per_rule("policy.diversity_memory").max())
        if (width := max(16, old_width, 1 << (memory - 1).bit_length())) > old_width:
            wider, users = np.full((len(self.users), width), -1, np.int32), np.arange(known)[:, None]
            turns = self.users.exposure[:known, None] - 1 - np.arange(old_width)
            wider[users, turns % width] = self._recent[users, turns % old_width]
            self._recent = wider
        self._recent = with_room(self._recent, len(self.users), -1)


def cut(size: int, parts: int) -> list[tuple[int, int]]:
    """The bounds of so many nearly equal parts of range(size)."""
    return list(pairwise(size * part // parts for part in range(parts + 1)))


def _is_scripted(rules: Records, records: Records, rows: Ints) -> Any:
    return rules["scripted"][records["rule"][rows]]


def _place(agents: AgentCache[Any], row: int, vector: Floats) -> None:
    try:
        agents.population.place(row, vector)
    except InputError as error:
        raise InputError(f"The update rule of {agents[row]!r} returned {vector!r}. {error}") from None


def _grown(array: Any, shape: tuple[int, ...]) -> Any:
    if array.shape == shape:
        return array
    grown = aligned_zeros(shape, array.dtype)
    grown[tuple(map(slice, array.shape))] = array
    return grown
