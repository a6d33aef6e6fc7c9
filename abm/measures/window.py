"""One look at a running model: the agents and the counts that measures are taken from."""

from typing import TYPE_CHECKING

import numpy as np

from abm.arrays import Floats, Ints, State
from abm.engine.population import Population
from abm.kernels.draws import SAMPLE
from abm.kernels.feeds import describe_feeds

if TYPE_CHECKING:
    from abm.simulation.wiring import Simulation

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


def tally(simulation: "Simulation") -> State:
    """The running counts, from which two moments give a window."""
    traffic, users, creators = simulation.traffic, simulation.users, simulation.creators
    counts = ("exposure", "likes") if users.group_names else ()
    return {
        "by_group": np.array([users.group_totals(count) for count in counts]),
        "time": simulation.clock.now,
        "totals": traffic.totals(),
        "rows": creators.pool,
        "count": len(creators),
        "exposure": traffic.exposure(creators, creators.pool),
    }


class Scene:
    def __init__(self, simulation: "Simulation", since: State | None) -> None:
        self.simulation, creators = simulation, simulation.creators
        self.tally = tally(simulation)
        since = since or {"by_group": 0, "totals": 0, "exposure": np.zeros(0, int)}
        known = len(since["exposure"])
        self.rows = np.concatenate(
            [since.get("rows", np.arange(known)), np.arange(since.get("count", known), len(creators))]
        )
        """The creators who may have been shown since the earlier tally."""
        self.exposure = simulation.traffic.exposure(creators, self.rows)
        """How often each of them was."""
        self.exposure[:known] -= since["exposure"]
        self.totals = self.tally["totals"] - since["totals"]
        self.by_group = self.tally["by_group"] - since["by_group"]
        """The recommendations and the likes in each group of users, since then."""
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
