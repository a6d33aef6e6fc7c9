"""What both timing modes share: the arrays that the kernels work on."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from abm.agents.rules import drift_rule, user_rule
from abm.agents.traits import usual_activity
from abm.arrays import Floats, Ints, Records, State
from abm.engine.population import Population
from abm.kernels.layout import CREATOR_RULE, USER_RULE, Scratch, World
from abm.kernels.vectors import aligned_zeros, padded, with_room
from abm.mechanisms.cold_start import owed_per_visit

if TYPE_CHECKING:
    from abm.simulation.wiring import Simulation

BATCH = 1 << 16
"""Visits in one compiled call: few enough to stay in cache, and to answer Ctrl-C."""


class Traffic(ABC):
    def __init__(self, simulation: "Simulation") -> None:
        self._simulation = simulation
        self._recent: Ints = np.zeros((0, 1), np.int32)
        self._pulls: Floats = np.zeros((1, 0, simulation.scenario.dimensions))
        self._audiences: Ints = np.zeros((1, 0), np.int64)
        self._offsets: Floats = np.zeros(0)
        self._offered: Ints = np.zeros(0, np.int64)
        # Wider than the four totals, so that two threads never write to one cache line.
        self._totals: Ints = np.zeros((1, 16), np.int64)

    @abstractmethod
    def play(self, start: float, end: float) -> None:
        """Make every visit and update in [start, end)."""

    @abstractmethod
    def _set_activity(self, population: Population, activity: Floats) -> None:
        """`activity` is that of the agents present."""

    def _lanes(self) -> int:
        return 1

    def refresh(self, views: list[int]) -> None:
        """Take in new settings, arrivals and departures."""
        simulation = self._simulation
        users, creators = simulation.users, simulation.creators
        rules = map(user_rule, users.segments, simulation.user_roster.scripted(), views)
        self._user_rules = _table(USER_RULE, list(rules))
        theirs = [segment.creators for segment in creators.segments]
        self._creator_rules = _table(
            CREATOR_RULE, list(map(drift_rule, theirs, simulation.creator_roster.scripted()))
        )
        self._offsets = with_room(self._offsets, len(creators), -np.inf)
        self._offsets[self._offered] = -np.inf
        self._offered, self.offsets = creators.present, self._offsets[: len(creators)]
        utilities = (-np.inf if each.banned else each.boost for each in theirs)
        self.offsets[self._offered] = creators.by_segment(utilities, self._offered)
        for population in (users, creators):
            rows = population.present
            factors = population.records["activity_factor"][rows]
            self._set_activity(population, usual_activity(simulation, population, rows) * factors)
        self._make_room()
        self.forget_world()

    def forget_world(self) -> None:
        vars(self).pop("world", None)
        vars(self).pop("scratch", None)

    @cached_property
    def world(self) -> World:
        simulation = self._simulation
        offsets = self.offsets[simulation.creators.pool]
        available = np.isfinite(offsets)
        veil = np.full(padded(len(available)), -np.inf, np.float32)
        veil[: len(available)][available] = 0
        return World(
            key=simulation.luck.key,
            tastes=simulation.users.vectors,
            styles=simulation.creators.vectors,
            user_pool=simulation.users.pool,
            pool=simulation.creators.pool,
            blocks=simulation.creators.blocks[0],
            rough=simulation.creators.blocks[1],
            users=simulation.users.records,
            creators=simulation.creators.records,
            user_rules=self._user_rules,
            creator_rules=self._creator_rules,
            views=simulation.learning.views(),
            offsets=self.offsets,
            veil=veil,
            boosted=bool(offsets[available].any()),
            available=int(available.sum()),
            largest_offset=float(offsets.max(initial=-np.inf)),
            owed=owed_per_visit(simulation),
            ties=simulation.friends.ties,
            friends=simulation.friends.friends,
            recent=self._recent,
            pulls=self._pulls,
            audiences=self._audiences,
            totals=self._totals,
        )

    @cached_property
    def scratch(self) -> list[Scratch]:
        """One for each thread."""
        creators, dimensions = len(self.world.pool), self.world.styles.shape[1]
        width = max(dimensions, self.world.views.users.shape[2])
        return [Scratch.of(creators, width) for _ in range(self._simulation.threads)]

    def totals(self) -> Ints:
        """VISITS, SHOWN, LIKED and FALLBACKS since the start."""
        return np.asarray(self._totals[:, :4].sum(0))

    def exposure(self, population: Population, rows: Any) -> Ints:
        counted = population.records["exposure"][rows]
        return np.array(counted if population.side == "users" else counted + self._audiences[0, rows])

    def recent(self, user: int) -> Ints:
        """The creators last shown to a user, latest first."""
        width = self._recent.shape[1]
        shown = self._recent[
            user, (self._simulation.users.records["exposure"][user] - 1 - np.arange(width)) % width
        ]
        return np.asarray(shown[shown >= 0])

    def state(self) -> State:
        m, n = len(self._simulation.users), len(self._simulation.creators)
        sums = {"pulls": self._pulls[:1, :n], "audiences": self._audiences[:1, :n]}
        return {"recent": self._recent[:m], "totals": self._totals.sum(0, keepdims=True), **sums}

    def restore(self, state: State) -> None:
        self._recent, self._totals = state["recent"], state["totals"]
        self._pulls, self._audiences = state["pulls"], state["audiences"]

    def _make_room(self) -> None:
        users, creators, lanes = self._simulation.users, self._simulation.creators, self._lanes()
        room, lanes = len(with_room(self._audiences[0], len(creators))), max(lanes, len(self._pulls))
        self._pulls = _grown(self._pulls, (lanes, room, creators.vectors.shape[1]))
        self._audiences = _grown(self._audiences, (lanes, room))
        self._totals = _grown(self._totals, (lanes, *self._totals.shape[1:]))
        known, old_width = min(len(users), len(self._recent)), self._recent.shape[1]
        width = max(16, old_width, 1 << int(self._user_rules["memory"].max() - 1).bit_length())
        if width == old_width:
            self._recent = with_room(self._recent, len(users), -1)
            return
        recent = np.full((len(users), width), -1, np.int32)
        rows, turns = (
            np.arange(known)[:, None],
            users.records["exposure"][:known, None] - 1 - np.arange(old_width),
        )
        recent[rows, turns % width] = self._recent[rows, turns % old_width]
        self._recent = recent


def _table(dtype: np.dtype[Any], rules: list[dict[str, Any]]) -> Records:
    return np.array([tuple(rule[name] for name in dtype.names or ()) for rule in rules], dtype)


def _grown(array: Any, shape: tuple[int, ...]) -> Any:
    if array.shape == shape:
        return array
    grown = aligned_zeros(shape, array.dtype)
    grown[tuple(map(slice, array.shape))] = array
    return grown
