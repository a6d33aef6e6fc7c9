"""One look at a running model: the agents and the counts that measures are taken from."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from abm.arrays import Floats, Ints, State
from abm.kernels.draws import SAMPLE
from abm.kernels.feeds import describe_feeds
from abm.population import Population

if TYPE_CHECKING:
    from abm.simulation import Simulation

EXACT_PAIRS = 4_000_000
EXACT_AGENTS = 2000
FEWEST_FEEDS = 100


def sample(simulation: "Simulation", population: Population, size: int) -> Ints:
    """The present agents or, if there are more than `size`, always the same random part of them."""
    present = population.present
    if len(present) <= size:
        return present
    if size not in population.samples:
        lots = simulation.luck.uniform(SAMPLE, present, population.number)
        population.samples[size] = np.sort(present[np.argpartition(lots, size)[:size]])
    return population.samples[size]


def tally(simulation: "Simulation") -> State:
    """The running counts, from which two moments give a window."""
    traffic = simulation.traffic
    return {
        "time": simulation.clock.now,
        "totals": traffic.totals(),
        "exposure": traffic.exposure(simulation.creators),
    }


class Scene:
    def __init__(self, simulation: "Simulation", since: State | None) -> None:
        self.simulation = simulation
        self.tally = tally(simulation)
        self.totals, self.exposure = self.tally["totals"].copy(), self.tally["exposure"].copy()
        """The visits' totals and each creator's exposure, since the earlier tally."""
        if since is not None:
            self.totals -= since["totals"]
            self.exposure[: len(since["exposure"])] -= since["exposure"]
        self.users = sample(simulation, simulation.users, EXACT_AGENTS)
        self.creators = sample(simulation, simulation.creators, EXACT_AGENTS)
        self.tastes: Floats = simulation.users.vectors[self.users]
        self.styles: Floats = simulation.creators.vectors[self.creators]

    @cached_property
    def feed_users(self) -> Ints:
        most = max(FEWEST_FEEDS, EXACT_PAIRS // max(1, len(self.simulation.creators.present)))
        return sample(self.simulation, self.simulation.users, most)

    @cached_property
    def feeds(self) -> Floats:
        """(3, feed_users): each feed's diversity, relevance and entropy."""
        traffic, feeds = self.simulation.traffic, np.zeros((3, len(self.feed_users)))
        describe_feeds(
            traffic.world, self.feed_users, traffic.scratch[0], np.zeros(len(traffic.offsets)), feeds
        )
        return feeds

    @property
    def sampled(self) -> bool:
        users, creators = len(self.simulation.users.present), len(self.simulation.creators.present)
        return max(users, creators) > EXACT_AGENTS or len(self.feed_users) < users
