"""Continuous time: each agent acts at the times of its own Poisson process."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from abm.agents.behaviour import BATCH, Traffic
from abm.agents.members import Audience
from abm.arrays import Floats, Records, State
from abm.engine.population import Population
from abm.engine.streams import turn_at
from abm.kernels.continuous import DONE, FULL, QUEUED, play_until
from abm.kernels.draws import WAIT
from abm.kernels.layout import VISIT_RECORD
from abm.kernels.rounds import move_users

if TYPE_CHECKING:
    from abm.simulation.wiring import Simulation


class Continuous(Traffic):
    def __init__(self, simulation: "Simulation") -> None:
        super().__init__(simulation)
        self._gathered: dict[int, list[tuple[int, Floats]]] = {}
        """For each scripted creator, the row and taste of every visitor since its last update."""

    def play(self, start: float, end: float) -> None:
        visits, queue, stopped = np.empty(BATCH, VISIT_RECORD), self._queue, FULL
        while stopped != DONE:
            count, stopped, time = play_until(self.world, end, queue, visits, self.scratch[0])
            if stopped >= len(self._simulation.users):
                self._update_creator(stopped - len(self._simulation.users), time)
            elif stopped >= 0:
                self._finish_visit(visits[count - 1 : count], time)
            self._simulation.observe(visits[:count], time)

    def refresh(self, views: list[int]) -> None:
        super().refresh(views)
        creators = self._simulation.creators
        scripted = creators.present[creators.by_segment(self._creator_rules["scripted"], creators.present)]
        self._gathered = {row: self._gathered[row] for row in scripted.tolist() if row in self._gathered}

    def state(self) -> State:
        return super().state() | {"gathered": self._gathered}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._gathered = state["gathered"]

    @cached_property
    def _queue(self) -> Records:
        users, creators = self._simulation.users, self._simulation.creators
        due = np.concatenate([each.records["due"][each.pool] for each in (users, creators)])
        agents = np.concatenate([users.pool, len(users) + np.arange(len(creators.pool))])
        queue, order = np.empty(len(due), QUEUED), np.argsort(due, kind="stable")  # a sorted array is a heap
        queue["agent"], queue["due"] = agents[order], due[order]
        return queue

    def _set_activity(self, population: Population, activity: Floats) -> None:
        """A Poisson process has no memory, so an agent whose rate changes simply draws a new wait."""
        records, now = population.records, self._simulation.clock.now
        changed = records["activity"][population.present] != activity
        rows, activity = population.present[changed], activity[changed]
        records["activity"][rows] = activity
        waits = -np.log(self._simulation.luck.uniform(WAIT, rows, turn_at(now), population.number))
        with np.errstate(divide="ignore", over="ignore"):
            records["due"][rows] = now + waits / activity
        vars(self).pop("_queue", None)

    def _finish_visit(self, visit: Records, time: float) -> None:
        simulation, world = self._simulation, self.world
        user, creator = int(visit["user"][0]), int(visit["creator"][0])
        if world.creator_rules["scripted"][world.creators["segment"][creator]]:
            self._gathered.setdefault(creator, []).append((user, world.tastes[user].copy()))
        scripted = world.user_rules["scripted"][world.users["segment"][user]]
        if scripted:
            with simulation.in_script(time):
                taste = simulation.user_roster[user].next_taste(simulation.creator_roster[creator])
        move_users(world, 0, 0, 1, visit)
        if scripted:
            simulation.place_scripted(simulation.users, user, taste)

    def _update_creator(self, row: int, time: float) -> None:
        simulation, gathered = self._simulation, self._gathered.pop(row, [])
        tastes = np.array([taste for _, taste in gathered]).reshape(-1, simulation.scenario.dimensions)
        audience = Audience(np.array([user for user, _ in gathered], dtype=np.int64), tastes)
        with simulation.in_script(time):
            style = simulation.creator_roster[row].next_style(audience)
        simulation.place_scripted(simulation.creators, row, style)
