"""One run of a scenario, as a Mesa model."""

import copy
import math
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd

from abm.agents.members import Creator, User
from abm.arrays import Floats, State
from abm.engine.mesa_versions import AgentSet, MesaModel
from abm.engine.population import Population
from abm.engine.streams import RandomStreams
from abm.errors import InputError
from abm.measures.graphs import build_graph
from abm.measures.recorder import with_whole_times
from abm.platform.agent import Platform
from abm.settings.code import OwnCode
from abm.settings.interventions import at
from abm.simulation.catalogue import state_name
from abm.simulation.checkpoints import read_checkpoint, write_checkpoint
from abm.simulation.inputs import Inputs, load_inputs
from abm.simulation.interventions import EVENT_COLUMNS
from abm.simulation.memory import check_memory
from abm.simulation.scenario import Scenario, check_intervention
from abm.simulation.wiring import Simulation

_MESA_GENERATORS = 255  # the purpose, in a draw's address, that seeds `model.rng` and `model.random`
_FORKING = -1  # in deepcopy's memo, where no object has this id


class Model(MesaModel):
    """Users, creators and the platform on one clock.

    A new model stands at time 0, just after the first record. `replicate` picks one of the scenario's
    independent runs. `threads` speeds up a large run in rounds, and changes no number.
    """

    scenario: Scenario
    """The settings at the start. `settings` gives those in force."""
    memory: dict[str, Any]
    """A place for your own functions' state, which forks and checkpoints keep."""

    def __init__(self, scenario: Scenario | None = None, *, replicate: int = 0, threads: int = 1) -> None:
        scenario = Scenario() if scenario is None else scenario
        if not isinstance(scenario, Scenario):
            raise InputError(f"Model needs an abm.Scenario, not {scenario!r}.")
        self._build(scenario, load_inputs(scenario), replicate, threads)

    # Running

    def step(self) -> None:
        """Advance one unit of time, or to the end of the scenario if that comes first."""
        end = self.time + 1
        self.run_until(min(end, self.scenario.duration) if self.running else end)

    def run_until(self, time: float) -> None:
        """Advance to just after the record at `time`, which may lie beyond the scenario's duration."""
        clock = self._simulation.clock
        if not self.time <= round(time, 9) < math.inf:
            raise InputError(f"Cannot run until {time:g}: the model is at time {self.time:g}.")
        if clock.instant(time) != round(time, 9):
            raise InputError(f"Cannot run until {time:g}: in rounds, times are whole numbers.")
        self._simulation.run_until(clock.instant(time))

    def run_for(self, duration: float) -> None:
        self.run_until(self.time + duration)

    def run(self) -> pd.DataFrame:
        """Advance to the end of the scenario, and return `history`."""
        self.run_until(max(self.time, self.scenario.duration))
        return self.history

    def set(self, changes: Mapping[str, Any], *, who: Any = None) -> None:
        """Change settings from now on, exactly as an intervention at this time would."""
        self._simulation.check_free_to_change()
        intervention = at(self.time, changes, who=who)
        check_intervention(self.settings, intervention)
        check_memory(self.settings.with_settings({"interventions": [intervention]}), self._simulation.inputs)
        self._simulation.interventions.set_by_hand(intervention)

    # Agents

    @property
    def users(self) -> Any:
        """The users present, as a Mesa `AgentSet`."""
        return AgentSet(self._simulation.user_roster.present(), random=self.random)

    @property
    def creators(self) -> Any:
        """The creators present, as a Mesa `AgentSet`."""
        return AgentSet(self._simulation.creator_roster.present(), random=self.random)

    def user(self, id: str | int) -> User:
        return self._simulation.user_roster[int(self._simulation.users.rows_of([id])[0])]

    def creator(self, id: str | int) -> Creator:
        return self._simulation.creator_roster[int(self._simulation.creators.rows_of([id])[0])]

    @property
    def agents(self) -> Any:
        self._make_agents()
        return self._registered()

    @property
    def agents_by_type(self) -> dict[type, Any]:
        return {kind: AgentSet(agents, random=self.random) for kind, agents in self.agents.groupby(type)}

    @property
    def agent_types(self) -> list[type]:
        return list(self.agents_by_type)

    @property
    def tastes(self) -> Floats:
        """A copy of every user's taste, by row, those who left included. Assign to set them all."""
        return _frozen_copy(self._simulation.users)

    @tastes.setter
    def tastes(self, tastes: Floats) -> None:
        self._simulation.users.place(slice(None), tastes)

    @property
    def styles(self) -> Floats:
        """As `tastes`, for the creators."""
        return _frozen_copy(self._simulation.creators)

    @styles.setter
    def styles(self, styles: Floats) -> None:
        self._simulation.creators.place(slice(None), styles)

    # Looking

    @property
    def settings(self) -> Scenario:
        """The settings in force for agents at whom nothing is aimed."""
        return self._simulation.settings

    def measures(self) -> dict[str, float]:
        """Every measure now. Those that count visits cover the time since the previous record."""
        return self._simulation.recorder.observer.measure_all(remember=False)

    @property
    def state(self) -> str:
        """ "consensus", "bi-polarized" or "neither"."""
        measures = self.measures()
        return state_name(measures["consensus"], measures["bipolarized"])

    @property
    def ended(self) -> str | None:
        """Why the run stopped early, if it did: a platform can run out of users or of creators."""
        return self._simulation.ended

    @property
    def history(self) -> pd.DataFrame:
        """The records so far: `time`, then one column for each measure."""
        return self._simulation.recorder.history()

    @property
    def events(self) -> pd.DataFrame:
        """Every intervention that has fired, and every change made with `set`."""
        return with_whole_times(pd.DataFrame(self._simulation.interventions.log, columns=list(EVENT_COLUMNS)))

    @property
    def snapshots(self) -> pd.DataFrame:
        """Every agent at each of the times in `record.snapshots` so far."""
        return with_whole_times(self._simulation.recorder.agents().to_pandas())

    @property
    def graph_windows(self) -> list[tuple[float, float]]:
        """The (start, end) of each window logged so far under `record.graphs`."""
        return self._simulation.graphs.spans()

    def graph(self, start: float | None = None, end: float | None = None) -> Any:
        """Who was shown whom, as a networkx graph: in one window, a row of them, or by default the last."""
        return build_graph(self._simulation.graphs, start, end)

    def friendships(self) -> Any:
        """The ties between the users present, as a networkx graph whose nodes are their ids."""
        return self._simulation.friends.graph()

    # Copying

    def fork(self) -> Self:
        """An exact, independent copy, with the pending events and the recommender's training state."""
        simulation, state = self._simulation, copy.deepcopy(self._snapshot(), {_FORKING: True})
        return self._made(self.scenario, simulation.inputs, self.replicate, simulation.threads, state)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a checkpoint, from which `Model.load` goes on to the same numbers."""
        self._save(Path(path))

    def _save(self, path: Path, stamp: str | None = None) -> None:
        write_checkpoint(
            path, self.scenario, self._simulation.inputs, self.replicate, self._snapshot(), stamp
        )

    @classmethod
    def load(cls, path: str | PathLike[str], *, code: OwnCode = (), threads: int = 1) -> Self:
        """Open a checkpoint. It holds no code, so pass any functions and classes of your own in `code`."""
        scenario, inputs, replicate, state = read_checkpoint(Path(path), code)
        return cls._made(scenario, inputs, replicate, threads, state)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        if _FORKING in memo:
            raise InputError(
                "Cannot fork: `model.memory` or an agent's attribute holds an agent. Keep its id instead."
            )
        return self.fork()

    def __repr__(self) -> str:
        users, creators = len(self._simulation.users.present), len(self._simulation.creators.present)
        return f"<Model of {users:,} users and {creators:,} creators at time {self.time:g}>"

    @classmethod
    def _made(
        cls, scenario: Scenario, inputs: Inputs, replicate: int, threads: int, state: State | None = None
    ) -> Self:
        """A model whose files are already read, at time 0 or at a saved state."""
        model = cls.__new__(cls)
        model._build(scenario, inputs, replicate, threads, state)
        return model

    def _build(
        self, scenario: Scenario, inputs: Inputs, replicate: int, threads: int, state: State | None = None
    ) -> None:
        if replicate < 0 or threads < 1:
            raise InputError(
                f"replicate must be at least 0 and threads at least 1, not {replicate} and {threads}."
            )
        super().__init__(RandomStreams(scenario.seed, replicate).seed(_MESA_GENERATORS, 0))
        self.scenario, self.replicate, self.memory = scenario, replicate, {}
        self.time, self.steps, self.running = 0.0, 0, True
        self.platform = Platform(self)
        self._simulation = Simulation(self, scenario, inputs, replicate, threads)
        if state is None:
            self._simulation.start()
            return
        self._simulation.restore(state["simulation"])
        self.time, self.steps, self.running, self.memory = state["attributes"]
        self.rng.bit_generator.state = state["rng"]
        version, words, gauss = state["random"]
        self.random.setstate((version, tuple(words), gauss))

    def _snapshot(self) -> State:
        self._simulation.check_at_rest()
        return {
            "simulation": self._simulation.state(),
            "attributes": [self.time, self.steps, self.running, self.memory],
            "rng": self.rng.bit_generator.state,
            "random": self.random.getstate(),
        }

    def _make_agents(self) -> None:
        self._simulation.user_roster.present()
        self._simulation.creator_roster.present()


def _frozen_copy(population: Population) -> Floats:
    vectors = population.vectors.copy()
    vectors.flags.writeable = False
    return vectors
