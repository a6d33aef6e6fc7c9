"""One look at a running model: the agents and the counts that measures are taken from."""

from typing import TYPE_CHECKING, Any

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


def sample(simulation: "Simulation", population: Population, size: int, group: int | None = None) -> Ints:
    """Those present or, if there are more than `size`, always the same random part of them."""
    present = population.present
    if group is not None:
        present = present[population.records["group"][present] == group]
    if len(present) <= size:
        return present
    if (size, group) not in population.samples:
        lots = simulation.luck.uniform(SAMPLE, present, population.number)
        population.samples[size, group] = np.sort(present[np.argpartition(lots, size)[:size]])
    return population.samples[size, group]


def by_group(population: Population, amounts: Any) -> Floats:
    """Each group's total of one amount for each of the first so many agents."""
    groups = population.records["group"][: len(amounts)]
    return np.bincount(groups, amounts, len(population.group_names)).astype(float)


def tally(simulation: "Simulation") -> State:
    """The running counts, from which two moments give a window."""
    traffic, users = simulation.traffic, simulation.users
    counts = ("exposure", "likes") if users.group_names else ()
    return {
        "by_group": np.array([by_group(users, users.records[count]) for count in counts]),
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
        self.by_group = self.tally["by_group"].copy()
        """Likewise, the recommendations and the likes in each group of users."""
        if since is not None:
            self.by_group -= since["by_group"]
            self.totals -= since["totals"]
            self.exposure[: len(since["exposure"])] -= since["exposure"]
        self.users = sample(simulation, simulation.users, EXACT_AGENTS)
        self.creators = sample(simulation, simulation.creators, EXACT_AGENTS)
        self.tastes: Floats = simulation.users.vectors[self.users]
        self.styles: Floats = simulation.creators.vectors[self.creators]

    @property
    def most_feeds(self) -> int:
        return max(FEWEST_FEEDS, EXACT_PAIRS // max(1, len(self.simulation.creators.present)))

    def feeds(self, group: int | None = None) -> Floats:
        """(3, users): the diversity, relevance and entropy of the feeds of all users, or of one group."""
        users = sample(self.simulation, self.simulation.users, self.most_feeds, group)
        traffic, feeds = self.simulation.traffic, np.zeros((3, len(users)))
        room = np.zeros(len(traffic.world.veil)), np.empty(traffic.world.blocks.shape[1:])
        describe_feeds(traffic.world, users, traffic.scratch[0], *room, feeds)
        return feeds

    @property
    def sampled(self) -> bool:
        users, creators = len(self.simulation.users.present), len(self.simulation.creators.present)
        return max(users, creators) > EXACT_AGENTS or self.most_feeds < users
