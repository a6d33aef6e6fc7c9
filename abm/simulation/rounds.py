"""Rounds: in each unit of time everybody acts at once."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import pairwise
from typing import Any

import numpy as np

from abm.agents.behaviour import BATCH, Traffic
from abm.agents.members import Audience
from abm.arrays import Floats, Records
from abm.engine.population import Population
from abm.kernels.draws import ACTS, CREATOR_TURN
from abm.kernels.layout import VISIT_RECORD
from abm.kernels.rounds import move_creators, move_users, play_rounds, show

_USERS_IN_A_LANE = 4096
_MOST_LANES = 16
_WORTH_THREADS = 1000


class Rounds(Traffic):
    def play(self, start: float, end: float) -> None:
        world, simulation = self.world, self._simulation
        users = len(world.user_pool)
        threads = simulation.threads if users >= _WORTH_THREADS else 1
        scripted = world.user_rules["scripted"].any() or world.creator_rules["scripted"].any()
        if scripted or threads > 1 or self._lanes() > 1:
            visits = np.empty(users, VISIT_RECORD)
            with ThreadPoolExecutor(threads - 1) if threads > 1 else nullcontext() as pool:
                for time in range(int(start), int(end)):
                    self._play_round(time, visits, threads, pool, bool(scripted))
                    simulation.observe(visits, time + 1)
            return
        batch = max(1, BATCH // max(1, users))
        for first in range(int(start), int(end), batch):
            last = min(first + batch, int(end))
            visits = np.empty((last - first if simulation.observed else 1, users), VISIT_RECORD)
            play_rounds(world, first, last, visits, self.scratch[0])
            simulation.observe(visits.ravel(), last)

    def _lanes(self) -> int:
        return min(max(1, len(self._simulation.users.pool) // _USERS_IN_A_LANE), _MOST_LANES)

    def _set_activity(self, population: Population, activity: Floats) -> None:
        population.records["activity"][population.present] = np.minimum(activity, 1.0)

    def _play_round(
        self, time: int, visits: Records, threads: int, pool: ThreadPoolExecutor | None, scripted: bool
    ) -> None:
        world, scratch, simulation = self.world, self.scratch, self._simulation
        shares, lanes = _cut(len(visits), threads), _cut(len(visits), self._lanes())

        def share_out(work: Callable[[int], Any], parts: int) -> None:
            others = [pool.submit(work, thread) for thread in range(1, parts)] if pool else []
            work(0)
            for other in others:
                other.result()

        def move_lanes(thread: int) -> None:
            for lane in range(thread, len(lanes), threads):
                move_users(world, lane, *lanes[lane], visits)

        share_out(lambda thread: show(world, time, *shares[thread], visits, scratch[thread]), threads)
        moves = self._scripted_moves(time, visits) if scripted else []
        share_out(move_lanes, min(threads, len(lanes)))
        move_creators(world, time)
        for population, row, vector in moves:
            simulation.place_scripted(population, row, vector)

    def _scripted_moves(self, time: int, visits: Records) -> list[tuple[Population, int, Floats]]:
        """Where Python's rules send their agents, asked while everybody is still as before the round."""
        simulation, world, shown = self._simulation, self.world, visits["creator"]
        users, creators = simulation.user_roster, simulation.creator_roster
        moves = []
        with simulation.in_script(time):
            scripted = world.user_rules["scripted"][world.users["segment"][world.user_pool]]
            for row, creator in visits[["user", "creator"]][scripted & (shown >= 0)].tolist():
                moves.append((simulation.users, row, users[row].next_taste(creators[creator])))
            rows = world.pool[world.creator_rules["scripted"][world.creators["segment"][world.pool]]]
            acting = (
                simulation.luck.uniform(CREATOR_TURN, rows, time, ACTS) < world.creators["activity"][rows]
            )
            for row in rows[acting].tolist():
                seen_by = world.user_pool[shown == row]
                audience = Audience(seen_by, world.tastes[seen_by])
                moves.append((simulation.creators, row, creators[row].next_style(audience)))
        return moves


def _cut(size: int, parts: int) -> list[tuple[int, int]]:
    return list(pairwise(size * part // parts for part in range(parts + 1)))
