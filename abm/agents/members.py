"""Users and creators as Mesa agents. Each is a view of one row of its population's arrays."""

from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from abm.arrays import Bools, Floats, Ints
from abm.settings.core import CoreScenario
from abm.settings.scope import Side
from abm.state.mesa_versions import MesaAgent
from abm.state.population import Population
from abm.state.rows import Column, read_only


@dataclass(frozen=True)
class Audience:
    """The users who consumed a creator since its last update. A user appears once for each visit."""

    rows: Ints
    """The users' rows."""
    tastes: Floats
    """(visits, d): each taste as it was before that visit moved it."""
    liked: Bools
    """Whether each visit was liked."""

    def __len__(self) -> int:
        return len(self.rows)


class StockRules(Protocol):
    """How an agent moves unless its class says otherwise."""

    def stock_taste(self, user: "User", creator: "Creator") -> Floats: ...

    def consumed_style(self, user: "User", creator: "Creator") -> Floats: ...

    def stock_style(self, creator: "Creator", audience: Audience) -> Floats: ...


class Contacts(Protocol):
    """Who is tied to whom, and who follows whom. The platform keeps these."""

    follows: Ints
    ties: Column
    friends: Ints

    def friends_of(self, user: int) -> Ints: ...


class Home(Protocol):
    """What stands behind the agents of one side: their `AgentCache`."""

    population: Population
    stock_rules: StockRules
    contacts: Contacts

    def __getitem__(self, row: int) -> Any: ...


class AgentsModel(Protocol):
    """What an agent asks of its model. The names are private, to leave a subclass of `Model` its own."""

    def _members(self, side: Side) -> Home: ...

    def _refresh(self) -> None: ...


class Member(MesaAgent):
    """What users and creators have in common. The model makes them; a subclass need not define `__init__`.

    A subclass may define `step()`, which is called at every whole time, just before the record. Attributes
    that hold numbers, text, lists, dicts or arrays go with the agent into forks and checkpoints.
    """

    population_name: ClassVar[Side]
    model: Any

    def __init__(self, model: Any, row: int) -> None:
        self.row = row
        """The agent's place in `model.tastes` or `model.styles`."""
        super().__init__(model, unique_id=2 * row + (1 if self.population_name == "users" else 2))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.id!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        """A copied or unpickled agent is the one in the same row of the copied model."""
        return _member, (self.model, self.population_name, self.row)

    @property
    def id(self) -> str:
        """The id in the data file or, without data, the row as text."""
        return self._population.id_of(self.row)

    @property
    def name(self) -> str:
        """The display name in `data.names`, or else the id."""
        return self._population.name_of(self.row)

    @property
    def group(self) -> str | None:
        """The name of the agent's group, or None if there are no groups."""
        return self._population.group_of(self.row)

    @property
    def present(self) -> bool:
        """False once the agent has left the platform."""
        return bool(self._population.records["present"][self.row])

    @property
    def settings(self) -> CoreScenario:
        """The settings in force for this agent. Change them with `model.set(changes, who=[agent])`."""
        return self._population.settings_of(self.row)

    @property
    def exposure(self) -> int:
        """How many recommendations the agent has had, or been the subject of."""
        return int(self._population.records["exposure"][self.row])

    @property
    def activity(self) -> float:
        """The chance of acting in a round, or the rate of acting in continuous time. It can be set."""
        return float(self._population.records["activity"][self.row])

    @activity.setter
    def activity(self, activity: float) -> None:
        key = f"{self.population_name}.activity"
        population = self._population
        wanted = getattr(self.settings.with_settings({key: activity}), self.population_name).activity
        if self.present:
            population.set_activity(self.row, wanted)
            self.model._refresh()

    def remove(self) -> None:
        """Leave the platform for good."""
        self._population.remove([self.row])
        self.model._refresh()

    @property
    def _home(self) -> Home:
        model: AgentsModel = self.model
        return model._members(self.population_name)

    @property
    def _population(self) -> Population:
        return self._home.population

    def _vector(self) -> Floats:
        vector: Floats = read_only(self._population.vectors_of(self.row).copy())
        return vector


class User(Member):
    population_name = "users"

    @property
    def taste(self) -> Floats:
        """A unit vector, to which any other is scaled. In a flat space, a position on the scale."""
        return self._vector()

    @taste.setter
    def taste(self, taste: Floats) -> None:
        self._population.place_by_hand(self.row, taste)

    @property
    def satisfaction(self) -> float:
        """The share of its recent visits that showed something it liked."""
        return float(self._population.records["satisfaction"][self.row])

    @property
    def friends(self) -> list[Self]:
        """The users who are tied to this one in the network of friends."""
        rows = self._home.contacts.friends_of(self.row)
        return [_member(self.model, "users", row) for row in rows.tolist()]

    @property
    def follows(self) -> list[Any]:
        """The creators whom it follows, the oldest follow first."""
        rows = self._home.contacts.follows[self.row : self.row + 1].ravel()
        return [_member(self.model, "creators", row) for row in rows[rows >= 0].tolist()]

    def consumed_style(self, creator: Any) -> Floats:
        """In `next_taste`: the style of the post that it consumes or, without posts, of `creator`."""
        return self._home.stock_rules.consumed_style(self, creator)

    def next_taste(self, creator: Any) -> Floats:
        """The taste after consuming `creator`. The model puts the result back in its space."""
        return self._home.stock_rules.stock_taste(self, creator)


class Creator(Member):
    population_name = "creators"

    @property
    def style(self) -> Floats:
        """A unit vector, to which any other is scaled. In a flat space, a position on the scale."""
        return self._vector()

    @style.setter
    def style(self, style: Floats) -> None:
        self._population.place_by_hand(self.row, style)

    @property
    def quality(self) -> float:
        """What it adds to the log-odds of a like."""
        return float(self._population.records["quality"][self.row])

    @property
    def followers(self) -> list[User]:
        """The users present who follow it."""
        follows = self._home.contacts.follows
        users = (
            _member(self.model, "users", row) for row in np.flatnonzero((follows == self.row).any(1)).tolist()
        )
        return [user for user in users if user.present]

    @property
    def tags(self) -> list[str]:
        """The creator's tags, from the file in `creators.tags`."""
        return [tag for tag in self._population.tags if self._population.tagged(tag, np.array([self.row]))[0]]

    def next_style(self, audience: Audience) -> Floats:
        """The style after an update; `audience` may be empty. The model puts the result back in its space."""
        return self._home.stock_rules.stock_style(self, audience)


def _member(model: AgentsModel, side: Side, row: int) -> Any:
    return model._members(side)[row]
