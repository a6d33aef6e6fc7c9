"""One run of a scenario as a Mesa model, and the agents that a researcher subclasses."""

import copy
import functools
import math
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

import networkx as nx
import pandas as pd

from abm.agents import members
from abm.agents.cache import AgentCache
from abm.arrays import Floats, State
from abm.errors import Caveat, InputError
from abm.measures.graphs import build_graph
from abm.measures.impression_log import impression_frame
from abm.measures.period import Period
from abm.measures.recorder import with_whole_times
from abm.measures.resemblance import resemblance_table
from abm.mechanisms.reshares import Reshares
from abm.platform import agent
from abm.run.by_hand import set_by_hand, set_checked
from abm.run.catalogue import state_name
from abm.run.checkpoints import Checkpoint, Stamp, read_checkpoint, write_checkpoint
from abm.run.idleness import idle_settings
from abm.run.inputs import InputCache, Inputs
from abm.run.model_view import ModelView
from abm.run.own_state import own_state, restore_own_state, storable
from abm.run.scenario import STOCK, Scenario
from abm.run.starts.from_calibration import with_drawn_settings
from abm.run.wiring import Simulation
from abm.settings.code import OwnCode
from abm.settings.scope import SIDES, Side
from abm.state.clock import Order
from abm.state.log import Responses
from abm.state.mesa_versions import Agents, MesaModel, collector_of, own_agents, unseeded_iteration
from abm.state.notes import EVENT_COLUMNS
from abm.state.rows import read_only
from abm.state.space import Space
from abm.state.streams import RandomStreams
from abm.state.yielding import yielding_property
from abm.storage.spool import Spool

_MESA_GENERATORS = 255  # the purpose, in a draw's address, that seeds `model.rng` and `model.random`
_REPLICATES_IN_AN_ITERATION = 1_000_000


class User(members.User):
    """Someone who is shown creators. Override `next_taste` for another rule of drift."""

    model: "Model"
    if TYPE_CHECKING:

        @property
        def settings(self) -> Scenario:
            """The settings in force for this user. Change them with `model.set(changes, who=[user])`."""

        def next_taste(self, creator: "Creator") -> Floats:
            """The taste after consuming `creator`. The model puts the result back in its space."""


class Creator(members.Creator):
    """Someone who is shown to users. Override `next_style` for another strategy."""

    model: "Model"
    if TYPE_CHECKING:

        @property
        def settings(self) -> Scenario:
            """The settings in force for this creator. Change them with `model.set(changes, who=[it])`."""


class Platform(agent.Platform):
    """Stands between users and creators, and owns the policy, the recommender and the feedback.

    Override `recommend`, `scores`, `observe`, `retrain` or `step`, and name the class in `platform.agent`.
    """

    model: "Model"


class Model(MesaModel):
    """Users, creators and the platform on one clock.

    A new model stands at time 0, just after the first record. `replicate` picks one of the scenario's
    independent runs. `threads` speeds up a large run in rounds, and changes no number. Any further
    `settings`, such as `seed`, replace the scenario's, so that `mesa.batch_run` can vary them. `rng` is
    Mesa's name for `seed`.
    """

    scenario: Scenario
    """The settings at the start. `settings` gives those in force."""
    memory: dict[str, Any]
    """A place for your own functions' state, which forks and checkpoints keep."""
    _in_step = False

    def __init__(
        self,
        scenario: Scenario | None = None,
        *,
        replicate: int = 0,
        threads: int = 1,
        rng: int | None = None,
        **settings: Any,
    ) -> None:
        scenario = Scenario() if scenario is None else scenario
        if not isinstance(scenario, Scenario):
            raise InputError(
                f"Model needs an abm.Scenario, not {scenario!r}. For mesa.batch_run, list it: [scenario]."
            )
        # If `seed` were a parameter, Mesa 3.5's `batch_run` would overwrite the seeds that it is to vary.
        seed = settings.pop("seed", None)
        if seed is not None and rng is not None:
            raise InputError(f"seed and rng mean the same, so give only one, not both {seed!r} and {rng!r}.")
        if seed is not None or rng is not None:
            settings["seed"] = rng if seed is None else seed
        if settings:
            scenario = scenario.with_settings(settings)
        replicate += _REPLICATES_IN_AN_ITERATION * unseeded_iteration()
        scenario = with_drawn_settings(scenario, replicate)
        inputs = InputCache().load(scenario)
        self._build(scenario, inputs, replicate, threads, None)
        for sentence in [*inputs.caveats(), *idle_settings(scenario).values()]:
            warnings.warn(sentence, Caveat, stacklevel=2)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if step := vars(cls).get("step"):

            @functools.wraps(step)
            def marked(self: Model, *args: Any, **kwargs: Any) -> Any:
                """An override may advance by `run_for`, which must then not call it back."""
                before = self._in_step
                self._in_step = True
                try:
                    return step(self, *args, **kwargs)
                finally:
                    self._in_step = before

            setattr(cls, "step", marked)  # noqa: B010

    # Running

    def step(self) -> None:
        """Advance one unit of time, or to the end of the scenario if that comes first.

        If a subclass overrides it, every way of running goes through the override.
        """
        end = self.time + 1
        self._advance(min(end, self.scenario.duration) if self.running else end)

    def run_until(self, time: float) -> None:
        """Advance to just after the record at `time`, which may lie beyond the scenario's duration."""
        clock = self._simulation.context.clock
        if not self.time <= round(time, 9) < math.inf:
            raise InputError(f"Cannot run until {time:g}: the model is at time {self.time:g}.")
        if clock.instant(time) != round(time, 9):
            raise InputError(f"Cannot run until {time:g}: in rounds, times are whole numbers.")
        if type(self).step is not Model.step and not self._in_step and not self._step_until(time):
            return
        self._advance(time)

    def run_for(self, duration: float) -> None:
        """Advance by `duration` units of time."""
        self.run_until(self.time + duration)

    def run(self) -> pd.DataFrame:
        """Advance to the end of the scenario, and return `history`."""
        self.run_until(max(self.time, self.scenario.duration))
        return self.history

    def set(self, changes: Mapping[str, Any], *, who: Any = None) -> None:
        """Change settings from now on, exactly as an intervention at this time would.

        A numeric key can take an array, with a value for each agent in `who`, or without `who` for each row.
        """
        set_by_hand(self._simulation, changes, who)

    @property
    def time(self) -> float:
        """The model's present time, which starts at 0."""
        # Mesa's constructor reads and sets the time before the simulation exists.
        return self._simulation.context.clock.now if "_simulation" in vars(self) else 0.0

    @time.setter
    def time(self, time: float) -> None:
        if "_simulation" in vars(self):
            raise InputError("The time cannot be set. Use model.run_until(time).")

    @property
    def steps(self) -> int:
        """The whole units of time that have passed."""
        return math.floor(self.time)

    @steps.setter
    def steps(self, steps: int) -> None:
        """The steps follow the time, so a subclass that counts them itself does no harm."""

    @property
    def running(self) -> bool:
        """Whether the scenario goes on. Set it to False during a step to end the run there."""
        return self._running

    @running.setter
    def running(self, running: bool) -> None:
        self._running = running
        if not running and "_simulation" in vars(self) and self._simulation.under_way and not self.ended:
            self._simulation.end("Its code set model.running to False.")

    # Agents

    @property
    def platform(self) -> Platform:
        """The agent that decides who is shown whom."""
        return cast(Platform, self._simulation.platform)

    @property
    def users(self) -> Agents[User]:
        """The users present, as a Mesa `AgentSet`."""
        return Agents(self._members("users").present(), self.random)

    @property
    def creators(self) -> Agents[Creator]:
        """The creators present, as a Mesa `AgentSet`."""
        return Agents(self._members("creators").present(), self.random)

    def user(self, id: str | int) -> User:
        """The user with this id. Without a data file, the ids are 0, 1, 2 and so on."""
        users: AgentCache[User] = self._members("users")
        return users[int(users.population.rows_of([id])[0])]

    def creator(self, id: str | int) -> Creator:
        """The creator with this id."""
        creators: AgentCache[Creator] = self._members("creators")
        return creators[int(creators.population.rows_of([id])[0])]

    @property
    def agents(self) -> Agents[Any]:
        """The platform, the users and creators present, and then any `mesa.Agent`s of your own."""
        present = sorted([*self.users, *self.creators], key=lambda each: each.unique_id)
        return Agents([self.platform, *present, *own_agents(self)], self.random)

    @property
    def agents_by_type(self) -> dict[type, Agents[Any]]:
        return dict(self.agents.groupby(type))

    @property
    def agent_types(self) -> list[type]:
        return list(self.agents_by_type)

    def remove(self, agents: Iterable[Any]) -> None:
        """Let these agents leave for good. It is quicker than each one's own `remove`."""
        leaving = list(agents)
        if strangers := [each for each in leaving if getattr(each, "model", None) is not self]:
            raise InputError(f"Expected agents of this model, not {strangers[0]!r}.")
        for each in (each for each in leaving if not isinstance(each, members.Member)):
            each.remove()
        for side, kind in zip(SIDES, (members.User, members.Creator), strict=True):
            self._members(side).population.remove([each.row for each in leaving if isinstance(each, kind)])
        self._refresh()

    def remove_all_agents(self) -> None:
        """Remove everybody but the platform."""
        self.remove(each for each in self.agents if each is not self.platform)

    @property
    def tastes(self) -> Floats:
        """A copy of every user's taste, by row, those who left included. Assign to set them all."""
        return read_only(self._simulation.context.users.vectors.copy())

    @tastes.setter
    def tastes(self, tastes: Floats) -> None:
        self._simulation.context.users.place_by_hand(slice(None), tastes)

    @property
    def styles(self) -> Floats:
        """A copy of every creator's style, by row, those who left included. Assign to set them all."""
        return read_only(self._simulation.context.creators.vectors.copy())

    @styles.setter
    def styles(self, styles: Floats) -> None:
        self._simulation.context.creators.place_by_hand(slice(None), styles)

    # Looking

    @yielding_property
    def space(self) -> Space:
        """Where the agents stand: its `is_flat`, its `neutral_distance`, and `affinities(tastes, styles)`."""
        return self._simulation.context.space

    @property
    def settings(self) -> Scenario:
        """The settings in force for agents at whom nothing is aimed."""
        return cast(Scenario, self._simulation.context.settings)

    def component(self, name: str) -> Any:
        """The running `abm.Component` of this name, to look at its state."""
        return self._simulation.components.named(name)

    def measures(self) -> dict[str, float]:
        """Every measure now. Those that count visits cover the time since the previous record."""
        return self._simulation.recorder.observer.measure_all(remember=False)

    @property
    def state(self) -> str:
        """Where the users and creators stand now: "consensus", "bi-polarized" or "neither"."""
        measures = self.measures()
        return state_name(measures["consensus"], measures.get("bipolarized", 0))

    @property
    def ended(self) -> str | None:
        """Why the run stopped early, if it did: a platform can run out of users or of creators."""
        return self._simulation.context.notes.ended

    @property
    def history(self) -> pd.DataFrame:
        """The records so far: `time`, then one column for each measure."""
        return self._simulation.recorder.history()

    @property
    def datacollector(self) -> Any:
        """The one that you assigned or else, for `mesa.batch_run`, a `mesa.DataCollector` of `history`."""
        return vars(self).get("datacollector") or collector_of(self._simulation.recorder.rows, self.steps)

    @datacollector.setter
    def datacollector(self, collector: Any) -> None:
        vars(self)["datacollector"] = collector

    @property
    def events(self) -> pd.DataFrame:
        """Every intervention that has fired, and every change made with `set`."""
        return with_whole_times(
            pd.DataFrame(self._simulation.context.notes.events, columns=list(EVENT_COLUMNS))
        )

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

    def cascades(self, start: float | None = None, end: float | None = None) -> Any:
        """Who passed which post on from whom, as a directed networkx graph with a tree for each post.

        It has the live posts or, with `record.graphs`, all. `start` and `end` choose the posts that were
        first passed on in that span.
        """
        return self.component(Reshares.name).cascades(start, end)

    def impressions(self) -> pd.DataFrame:
        """Every impression so far, as logged under `record.impressions`."""
        return impression_frame(
            self._simulation.impressions.finished(), posts=self._simulation.context.items.are_posts
        )

    def resemblance(self) -> pd.DataFrame:
        """The run so far beside its log: each `measure` in the `log` and the `simulation`, and if it
        `matches`."""
        compared = view_of(self).resemblance
        if compared is None:
            raise InputError(
                "This run has no log to resemble. That needs data.interactions or data.fit, and a checkpoint "
                "from an earlier version does not keep it."
            )
        return resemblance_table([compared])

    def friendships(self) -> Any:
        """The ties between the users present, as a networkx graph whose nodes are their ids."""
        users = self._simulation.context.users
        graph = nx.Graph()
        for row in users.present.tolist():
            graph.add_node(users.id_of(row), **({"group": users.group_of(row)} if users.group_names else {}))
        graph.add_edges_from(
            tuple(map(users.id_of, pair)) for pair in self._simulation.policy.additions.pairs.tolist()
        )
        return graph

    # Copying

    def fork(self) -> Self:
        """An exact, independent copy, with the pending events and whatever your own code has stored."""
        return copy.deepcopy(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a checkpoint, from which `Model.load` goes on to the same numbers."""
        self._save(Path(path), None)

    @classmethod
    def load(cls, path: str | PathLike[str], *, code: OwnCode = (), threads: int = 1) -> Self:
        """Open a checkpoint. It holds no code, so pass any functions and classes of your own in `code`."""
        scenario, inputs, replicate, state, own = read_checkpoint(Path(path), code)
        model = cls._made(scenario, inputs, replicate, threads, state)
        own["agents"] = [
            _blank(kind, attributes) for kind, attributes in zip(own["classes"], own["agents"], strict=True)
        ]
        model.__setstate__(own)
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        """The researcher's own state comes second, so that it can refer to the new model and its agents."""
        simulation = self._simulation
        core = self.scenario, simulation.inputs, self.replicate, simulation.threads, simulation.state()
        return type(self)._made, core, self._own_state()

    def __setstate__(self, own: State) -> None:
        restore_own_state(self, self._simulation.caches, own)
        self._running = own["running"]

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        _, (*shared, state), own = self.__reduce__()
        twin = memo[id(self)] = self._made(*shared, copy.deepcopy(state))  # type: ignore[call-arg]
        memo |= {id(self.rng): twin.rng, id(self.random): twin.random, id(self.scenario): self.scenario}
        twin.__setstate__(copy.deepcopy(own, memo))
        return twin

    __copy__ = fork

    def __repr__(self) -> str:
        users, creators = (len(self._members(side).population.present) for side in SIDES)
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
        self, scenario: Scenario, inputs: Inputs, replicate: int, threads: int, state: State | None
    ) -> None:
        if replicate < 0 or threads < 1:
            raise InputError(
                f"replicate must be at least 0 and threads at least 1, not {replicate} and {threads}."
            )
        earlier = vars(self).keys() | {"memory"}
        super().__init__(RandomStreams(scenario.seed, replicate).seed(_MESA_GENERATORS, 0))
        self.scenario = scenario
        self.replicate = replicate
        self.memory = {}
        self._simulation = Simulation(self, (User, Creator, Platform), scenario, inputs, replicate, threads)
        self._stock_attributes = vars(self).keys() - earlier | {"_stock_attributes", "_in_step"}
        if state is None:
            self._simulation.start()
            self._running = scenario.duration > 0 and not self.ended
        else:
            self._simulation.restore(state)

    def _advance(self, time: float) -> None:
        clock = self._simulation.context.clock
        self._simulation.run_until(clock.instant(time))
        self._running = not self.ended and clock.now < clock.instant(self.scenario.duration)

    def _step_until(self, time: float) -> bool:
        """Take the steps that fit before `time`. Returns False if one of them stopped the run early."""
        end = round(self.scenario.duration, 9)
        while not self.ended:
            next_stop = min(self.time + 1, end) if self.running else self.time + 1
            if round(next_stop, 9) > round(time, 9):
                break
            before = self.time
            self.step()
            if not self.running and self.time < end:
                return False
            if self.time == before:
                raise InputError(f"{type(self).__name__}.step did not advance the time. Call super().step().")
        return self.time < time

    def _own_state(self) -> State:
        return own_state(self, self._simulation.caches, self._stock_attributes)

    def _save(self, path: Path, stamp: Stamp | None) -> None:
        simulation = self._simulation
        own = storable(self._own_state(), strict=stamp is not None)
        write_checkpoint(
            path, Checkpoint(self.scenario, simulation.inputs, self.replicate, simulation.state(), own), stamp
        )

    # For the agents, as `AgentsModel` and `PlatformsModel` declare

    def _members(self, side: Side) -> AgentCache[Any]:
        return self._simulation.caches[SIDES.index(side)]

    def _platform_parts(self) -> agent.PlatformParts:
        return self._simulation.platform_parts

    def _refresh(self) -> None:
        self._simulation.refresh()


def view_of(model: Model) -> ModelView:
    return ModelView(model._simulation)


def model_from(scenario: Scenario, inputs: Inputs, replicate: int, threads: int = 1) -> Model:
    """A model at time 0, from files that are already read."""
    return Model._made(scenario, inputs, replicate, threads)


class Driver:
    """What the runner, the environment and the dashboard may do to a model, beyond its public methods."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._simulation = model._simulation

    def judge(self, period: Period) -> None:
        """Count the visits of this stretch as one window. Call it at time 0."""
        self._simulation.period.follow(period)

    def record_only(self, measures: tuple[str, ...] | None, whole_at: float | None) -> None:
        """Record just these measures, or with None all. The records at `whole_at` and the end hold all."""
        self._simulation.recorder.only = measures
        self._simulation.recorder.whole_at = whole_at

    def measure_all_that(self, other: Model) -> None:
        """Turn on the stock mechanisms' measures that `other` has. This does not change the run."""
        for kind in STOCK:
            if getattr(other.component(kind.name), "measured", False):
                self._model.component(kind.name).measured = True

    def listen(self, name: str, read: Callable[[Responses], None]) -> None:
        """Hand every later visit to `read`. A copy of the model has no such listener."""
        self._simulation.context.log.readers[name] = read

    def set_checked(self, changes: dict[str, Any]) -> None:
        """As `Model.set` for everybody, but quicker, for values that are known to be allowed."""
        set_checked(self._simulation, changes)

    def fire_interventions(self) -> None:
        """Go on past the interventions that are due now, and no further."""
        self._simulation.run_until(self._model.time, through=Order.TURNOVER - 1)
        self._model._running = not self._model.ended

    def measure_since(
        self, look: State | None, names: Sequence[str] | None
    ) -> tuple[dict[str, float], State]:
        """These measures, or with None all, and this look. Visits count from `look`, or from time 0."""
        observer = copy.copy(self._simulation.recorder.observer)
        observer.restore(look or {"counts": []})
        measures = observer.measure_only(names)
        return measures, observer.state()

    def warn(self, caveat: str) -> None:
        self._simulation.context.notes.warn(caveat)

    def save(self, path: Path, stamp: Stamp | None) -> None:
        """As `Model.save`, stamped with a study's run. State that no file can hold is then an error."""
        self._model._save(path, stamp)

    def finish_graphs(self) -> State | None:
        """Close the graph log, and return its state if it has any window."""
        graphs = self._simulation.graphs
        graphs.close()
        return graphs.state() if graphs.windows else None

    def finish_cascades(self) -> Spool | None:
        log: Spool | None = self._model.component(Reshares.name).log
        return log

    def finish_impressions(self) -> Spool | None:
        return self._simulation.impressions.finished()

    def release(self) -> None:
        """Free the run's arrays. The model is of no use afterwards."""
        self._simulation.release()


def _blank(kind: Any, attributes: State) -> Any:
    """A researcher's own `mesa.Agent`, as it was saved."""
    made = kind.__new__(kind)
    vars(made).update(attributes)
    return made
