"""The foundations of one run, which its other parts are handed."""

from collections.abc import Sequence

from abm.arrays import State
from abm.settings.core import CoreScenario
from abm.settings.scope import Side
from abm.state.clock import Clock
from abm.state.consumption import Consumption
from abm.state.items import Items, Posts
from abm.state.layers import Layers
from abm.state.log import InteractionLog
from abm.state.notes import Notes
from abm.state.population import Population
from abm.state.space import space_of
from abm.state.streams import RandomStreams


class Context:
    """`ids` has the ids of the users and of the creators in a data file, and the creators' names."""

    def __init__(self, scenario: CoreScenario, replicate: int, ids: Sequence[Sequence[str]]) -> None:
        self.scenario = scenario
        """The settings at the start."""
        self.streams = RandomStreams(scenario.seed, replicate)
        self.clock = Clock(whole_times=scenario.timing.mode == "rounds")
        self.layers = Layers(scenario)
        self.space = space_of(scenario)
        self.users = Population("users", self.space, ids[0], (), self.clock, self.layers, self.streams)
        fixed = RandomStreams(scenario.seed, 0) if scenario.creators.fixed_catalogue else None
        self.creators = Population(
            "creators", self.space, ids[1], ids[2], self.clock, self.layers, self.streams, fixed
        )
        self.items = (Items if scenario.creators.post_rate is None else Posts)(self.creators, self.clock)
        self.consumption = Consumption(self.users, self.items)
        self.log = InteractionLog(self.creators, self.items)
        self.notes = Notes(self.clock)

    @property
    def settings(self) -> CoreScenario:
        """The settings in force for agents at whom nothing is aimed."""
        return self.layers.general

    @property
    def version(self) -> tuple[int, ...]:
        """Changes whenever the settings or the agents do."""
        return self.layers.version, self.users.version, self.creators.version

    def population(self, side: Side) -> Population:
        return self.users if side == "users" else self.creators

    def state(self) -> State:
        parts = {"users": self.users.state(), "creators": self.creators.state(), "notes": self.notes.state()}
        return parts | {
            "clock": self.clock.state(),
            "changes": self.layers.state(),
            "space": self.space.state(),
            "items": self.items.state(),
            "consumption": self.consumption.state(),
            "totals": self.log.totals,
        }

    def restore(self, state: State) -> None:
        self.clock.restore(state["clock"])
        self.layers.restore(state["changes"])
        self.space.restore(state["space"])
        self.users.restore(state["users"])
        self.creators.restore(state["creators"])
        self.items.restore(state["items"])
        self.consumption.restore(state["consumption"])
        self.notes.restore(state["notes"])
        self.log.totals[:] = state["totals"]
