"""The base class of every component."""

import copy
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, get_type_hints

import numpy as np

from abm.arrays import Floats, Ints, State
from abm.components.declarations import Event, StateVariable
from abm.components.feed_access import FeedAccess, Services
from abm.errors import InputError, suggestion
from abm.measures.descriptions import Measure
from abm.measures.window import Window
from abm.recommenders.recommender import Feedback
from abm.settings.base import Settings
from abm.settings.core import check_intervention
from abm.settings.intervention_keys import at
from abm.settings.keys import flatten
from abm.settings.scope import side_of
from abm.state.clock import Clock
from abm.state.layers import Layer
from abm.state.log import Responses
from abm.state.population import Population
from abm.state.streams import RandomStreams


class Component(FeedAccess):
    """A mechanism that plugs into a run: `abm.Scenario(components=[Moderation])`.

    A subclass declares what it has, and overrides the hooks that it needs:

    - `name`, and the annotation `settings: ItsSettings` for a table of keys under that name;
    - `extends`, for keys that it adds to a shared table such as `creators`;
    - an `abm.StateVariable` for everything that it remembers;
    - methods marked with `abm.event`;
    - `measures`, which describes the columns that `measure` returns.
    """

    plugin_role: ClassVar[str] = "component"
    name: ClassVar[str]
    extends: ClassVar[Mapping[str, type[Settings]]] = {}
    measures: ClassVar[Mapping[str, Measure]] = {}

    users: Population
    """All users, as arrays by row."""
    creators: Population
    """All creators, as arrays by row."""
    clock: Clock
    """`clock.now` is the time."""
    random: RandomStreams
    """`uniform` and `normal` give random numbers that are the same in every arm of a study."""
    scenario: Any
    """All the settings at the start."""
    files: State
    """What `read_files` returned."""
    data: Feedback | None
    """The interactions in `data.interactions`, if the run starts from a file."""

    def __init__(self, services: Services, files: State) -> None:
        context = services.context
        vars(self).update(
            users=context.users, creators=context.creators, clock=context.clock, random=context.streams
        )
        vars(self).update(scenario=context.scenario, files=files, data=services.data)
        self._services, self._context = services, context
        self._events = events(type(self))
        self._state = {
            each.key: context.population(each.per).column(
                each.initial, np.asarray(each.initial).dtype, np.shape(each.initial)
            )
            if each.per
            else copy.deepcopy(each.initial)
            for each in state_variables(type(self))
        }

    if TYPE_CHECKING:
        settings: Any
        """Its own table of keys, as in force now."""
    else:

        @property
        def settings(self) -> Any:
            return getattr(self._context.settings, self.name)

        def __setattr__(self, name: str, value: Any) -> None:
            if not (name.startswith("_") or isinstance(getattr(type(self), name, None), StateVariable)):
                raise InputError(
                    f"{type(self).__name__}.{name} would be lost in a fork. Declare it in the class: "
                    f'{name} = abm.StateVariable("{name}", …). A cache may have a name that starts with _.'
                )
            super().__setattr__(name, value)

    # Hooks on the scenario, which are called before any run exists

    @classmethod
    def check(cls, scenario: Any) -> None:
        """Raise `abm.InputError` if its keys do not fit together with others."""

    @classmethod
    def read_files(cls, scenario: Any) -> State:
        """Read the files that its keys name, once for a study. A list under "notes" is shown to the user."""
        return {}

    @classmethod
    def memory(cls, scenario: Any, users: int, creators: int) -> dict[str, float]:
        """The bytes that it needs beyond its state variables, by the key that would lower them."""
        return {}

    @classmethod
    def expected_newcomers(cls, scenario: Any, side: str) -> tuple[float, float]:
        """For the memory estimate: about how many users or creators it admits in all, and the most of those
        who are present at once."""
        return 0, 0

    @classmethod
    def measure_in_all_arms(cls, scenario: Any) -> list[str]:
        """Keys to set to true in every arm of a study that holds this scenario, so that all have
        its measures."""
        return []

    # Hooks on a run

    def arrive(self, population: Population, rows: Ints) -> None:
        """These agents have just joined, at time 0 or later. They have no vectors yet."""

    def starting_vectors(self, population: Population, rows: Ints, vectors: Floats) -> Floats:
        """Where these agents start, if not at `vectors`: unit vectors, or positions in a flat space.

        It must give the same whenever it is asked.
        """
        return vectors

    def start(self) -> None:
        """Time 0: the founders are in place, and the first record is still to come."""

    def refresh(self) -> None:
        """The settings have changed, or agents have come or gone. It is also called after `start`."""

    def observes(self) -> bool:
        """Whether it needs `observe` now. While no component does, the rounds run on without a stop."""
        return type(self).observe is not Component.observe

    def observe(self, responses: Responses) -> None:
        """At every whole time, before the record: the impressions since the last call."""

    def measure_tallies(self) -> Mapping[str, float]:
        """Running totals since time 0, by name. `window.tallies` says how much each grew in a window."""
        return {}

    def measure(self, window: Window) -> Mapping[str, float]:
        """Values for its `measures`. It must change nothing."""
        return {}

    def measure_group(self, window: Window, population: Population, group: int) -> Mapping[str, float]:
        """The same for one group of users or of creators."""
        return {}

    # What it can do

    def schedule(self, event: str, time: float | None = None) -> None:
        """Book one of its events, in place of a pending one of that name.

        By default, at the next whole time.
        """
        if time is not None and not self.clock.now <= time < np.inf:
            raise InputError(
                f"{self.name} cannot schedule {event!r} at {time:g}: it is {self.clock.now:g} now."
            )
        self.clock.schedule(self._event_name(event), self.clock.next_tick() if time is None else time)

    def scheduled(self, event: str) -> bool:
        """Whether one of its events is pending."""
        return self.clock.pending(self._event_name(event))

    def cancel(self, event: str) -> None:
        """Call off one of its pending events."""
        self.clock.cancel(self._event_name(event))

    def set(self, changes: Mapping[str, Any], *, who: Any = None) -> None:
        """Change settings: for everybody, for a group by its name, or for an array of rows.

        With rows, each key takes a number, true or false, or an array with one of those for each row.
        """
        changes = flatten(changes)
        if who is None or isinstance(who, str):
            change = at(0, changes, who=who)
            check_intervention(self._context.settings, change)
            aim = self._context.population(side_of(changes)).aim(change.who) if change.who else None
            self._context.layers.add(Layer(self.name, changes, aim))
            return
        population = self._context.population(side_of(changes))
        rows = population.checked(who)
        if len(rows):
            for key, values in changes.items():
                population.set_values(self.name, key, rows, values)

    def unset(self, key: str, *, who: Any) -> None:
        """Take back what it set for these rows, so that they follow the scenario and the
        interventions again."""
        rows = self._context.population(side_of([key])).checked(who)
        if len(rows):
            self._context.layers.drop_values(self.name, key, rows)

    def admit(self, population: Population, count: int) -> Ints:
        """Add newcomers, and return their rows. `population.remove(rows)` lets agents go."""
        return self._services.admission.admit_newcomers(population, count)

    def started_at(self, population: Population, rows: Ints) -> Floats:
        """The vectors with which these agents joined."""
        return self._services.admission.starting_vectors(population, population.checked(rows))

    def call(self, function: Callable[[Any], Any]) -> Any:
        """Call a function from its settings with the model, as such functions expect."""
        return self._services.call_with_model(function)

    def warn(self, caveat: str) -> None:
        """Say something once: as a warning now, and in a study's report."""
        self._context.notes.warn(caveat)

    def note(self, action: str, change: str) -> None:
        """Add a row to `model.events` and events.csv."""
        self._context.notes.log(self.name, action, change)

    def end_run(self, reason: str) -> None:
        """Take a last record and stop. `reason` is a sentence."""
        self._services.end_run(reason)

    def _event_name(self, event: str) -> str:
        known = [each.name for each in self._events.values()]
        if event not in known:
            raise InputError(f"{type(self).__name__} has no event {event!r}. {suggestion(event, known)}")
        return f"{self.name}.{event}"


def tables_of(kind: type[Component]) -> dict[str, type[Settings]]:
    """The keys that a component declares, by the table that holds them."""
    own = next(
        (each for each in kind.__mro__ if "settings" in vars(each).get("__annotations__", ())), Component
    )
    return dict(kind.extends) | ({} if own is Component else {kind.name: get_type_hints(own)["settings"]})


def state_variables(kind: type[Component]) -> list[StateVariable[Any]]:
    members = {name: value for each in kind.__mro__[::-1] for name, value in vars(each).items()}
    return [each for each in members.values() if isinstance(each, StateVariable)]


def events(kind: type[Component]) -> dict[str, Event]:
    """By the name of the method. A subclass that overrides an event's method keeps the event."""
    methods = (item for each in kind.__mro__[::-1] for item in vars(each).items())
    return {
        name: method.event for name, method in methods if isinstance(getattr(method, "event", None), Event)
    }
