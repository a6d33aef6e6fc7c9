"""The parts of a model, wired together. `abm.Model` is their public face."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from abm.agents.cache import Roster
from abm.agents.members import Creator, User
from abm.agents.start import admit_founders
from abm.agents.traits import set_quality
from abm.arrays import Floats, Ints, Records, State
from abm.attacks.campaign import Campaign
from abm.engine.clock import Clock, Order
from abm.engine.layers import Layers
from abm.engine.population import Population
from abm.engine.streams import RandomStreams
from abm.errors import Caveat, InputError
from abm.measures.graph_log import LiveGraphLog
from abm.measures.recorder import Recorder
from abm.mechanisms.churn import Churn
from abm.mechanisms.cold_start import count_what_is_owed
from abm.mechanisms.friends import Friends
from abm.platform.learning import Learning
from abm.simulation.continuous import Continuous
from abm.simulation.inputs import Inputs
from abm.simulation.interventions import Interventions
from abm.simulation.memory import check_memory
from abm.simulation.rounds import Rounds
from abm.simulation.scenario import Scenario

if TYPE_CHECKING:
    from abm.model import Model


class Simulation:
    def __init__(
        self, model: "Model", scenario: Scenario, inputs: Inputs, replicate: int, threads: int
    ) -> None:
        check_memory(scenario, inputs)
        self.model, self.scenario, self.inputs, self.threads = model, scenario, inputs, threads
        in_rounds, data = scenario.timing.mode == "rounds", inputs.data
        self.luck = RandomStreams(scenario.seed, replicate)
        self.clock = Clock(self._handle, whole_times=in_rounds)
        self.layers = Layers(scenario, self.luck)
        self.users = Population("users", scenario.dimensions, data.user_ids if data else (), ())
        self.creators = Population(
            "creators",
            scenario.dimensions,
            data.creator_ids if data else (),
            data.creator_names if data else (),
        )
        self.user_roster = Roster(model, self.users, User, "next_taste")
        self.creator_roster = Roster(model, self.creators, Creator, "next_style")
        self.traffic = Rounds(self) if in_rounds else Continuous(self)
        self.learning = Learning(self)
        self.campaign = Campaign(self)
        self.churn = Churn(self)
        self.friends = Friends(self)
        self.graphs = LiveGraphLog(self)
        self.recorder = Recorder(self)
        self.interventions = Interventions(self)
        self.notes: list[str] = []
        self.own_measures: dict[str, Any] = {}
        self.ended: str | None = None
        """Why the run cannot go on, once it cannot."""
        self._under_way = self._in_script = False

    @property
    def settings(self) -> Scenario:
        return self.layers.general

    def start(self) -> None:
        for population in (self.users, self.creators):
            admit_founders(self, population)
        self._divide()
        self.friends.start()
        self.refresh()
        self.recorder.start()
        self.graphs.turn()
        self.run_until(0)
        self.interventions.start()

    def run_until(self, time: float) -> None:
        self.check_at_rest()
        self._under_way = True
        self.clock.run_until(time, self._play, going=lambda: self.ended is None)
        self._under_way = False
        self.model.running = self.ended is None and self.clock.now < self.clock.instant(
            self.scenario.duration
        )

    def check_at_rest(self) -> None:
        if self._under_way:
            raise InputError(
                "The model is in the middle of a step, or a step was interrupted, so it cannot be run, "
                "forked or saved. Go on from an earlier fork or checkpoint, or start again."
            )

    def _play(self, start: float, end: float) -> None:
        self.traffic.play(start, end)
        self.learning.forget(end)
        self.model.time, self.model.steps = end, math.floor(end)

    def _handle(self, event: str) -> None:
        """Every event but the visits. `Order` gives their order at one instant."""
        match event.split():
            case ["step"]:
                self._step_agents()
            case ["record"]:
                self.recorder.record()
            case ["snapshot"]:
                self.recorder.snapshot()
            case ["graph"]:
                self.graphs.turn()
            case ["fire" | "ramp" | "revert" as action, number]:
                self.interventions.handle(action, int(number))
            case ["cold-start"]:
                count_what_is_owed(self)
            case ["turnover"]:
                self.churn.turn_over()
            case ["closing"]:
                self.churn.close_if_empty()
            case ["attack"]:
                self.campaign.post()
            case ["retrain"]:
                self.learning.retrain()
            case _:
                raise InputError(f"This checkpoint holds an unknown event, {event!r}.")

    def refresh(self) -> None:
        """Bring every part in line with the settings in force and the agents present."""
        self.check_free_to_change()
        self._divide()
        self.friends.refresh()
        self.traffic.refresh(self.learning.refresh())
        count_what_is_owed(self)
        self.churn.refresh()
        self.campaign.refresh()
        self._book_steps()

    @property
    def observed(self) -> bool:
        """Whether anything keeps the visits."""
        return self.learning.log is not None or self.graphs.open is not None

    def observe(self, visits: Records, now: float) -> None:
        if self.observed:
            shown = visits[visits["creator"] >= 0]
            self.graphs.observe(shown)
            self.learning.observe(shown)
            self.learning.forget(now)

    def dismiss(self, population: Population, rows: Ints) -> None:
        """Let these agents go. A `refresh` must follow."""
        self.check_free_to_change()
        rows = rows[population.records["present"][rows]]
        population.remove(rows)
        (self.user_roster if population is self.users else self.creator_roster).dismiss(rows.tolist())

    def warn(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)
            warnings.warn(note, Caveat, stacklevel=2)

    @contextmanager
    def in_script(self, time: float) -> Iterator[None]:
        """While an agent's own update rule runs, in the middle of the visits."""
        self.model.time, self._in_script = float(time), True
        try:
            yield
        finally:
            self._in_script = False

    def check_free_to_change(self) -> None:
        if self._in_script:
            raise InputError(
                "next_taste and next_style can only return a vector. Make other changes in step()."
            )

    def place_scripted(self, population: Population, row: int, vector: Floats) -> None:
        try:
            population.place(row, vector)
        except InputError as error:
            agent = self.user_roster[row] if population is self.users else self.creator_roster[row]
            raise InputError(f"The update rule of {agent!r} returned {vector!r}. {error}") from None

    def state(self) -> State:
        return {"notes": self.notes, "ended": self.ended} | {
            name: getattr(self, name).state() for name in (*_FOUNDATIONS, *_PARTS)
        }

    def restore(self, state: State) -> None:
        self.notes, self.ended = state["notes"], state["ended"]
        self._restore(_FOUNDATIONS, state)
        self._divide()
        self._restore(_PARTS, state)
        self.traffic.refresh(self.learning.refresh())

    def _restore(self, names: tuple[str, ...], state: Any) -> None:
        for name in names:
            getattr(self, name).restore(state[name])

    def _divide(self) -> None:
        self.layers.divide(self.users)
        self.layers.divide(self.creators)
        set_quality(self)
        self.user_roster.recast()
        self.creator_roster.recast()

    def _step_agents(self) -> None:
        for roster in (self.user_roster, self.creator_roster):
            for row in roster.stepping().tolist():
                if roster[row].present:
                    roster[row].step()
        self._book_steps()

    def _book_steps(self) -> None:
        if len(self.user_roster.stepping()) or len(self.creator_roster.stepping()):
            self.clock.schedule("step", self.clock.next_tick(1), Order.AGENT_STEPS)


_FOUNDATIONS = ("clock", "layers", "users", "creators")
_PARTS = (
    "user_roster",
    "creator_roster",
    "traffic",
    "learning",
    "campaign",
    "churn",
    "friends",
    "graphs",
    "recorder",
    "interventions",
)
