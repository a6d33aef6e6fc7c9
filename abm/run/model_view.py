"""What the dashboard, the runner and the environment may see of a model, beyond its public members."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from abm.arrays import Bools, Floats, Ints, State
from abm.attacks.campaign import Campaign
from abm.measures.descriptions import Measure
from abm.measures.period import Period
from abm.measures.resemblance import compare, traffic_of_log, traffic_of_run
from abm.run.inputs import Inputs
from abm.run.starts.from_catalogue import likes_record
from abm.run.wiring import Simulation
from abm.settings.scope import Side
from abm.state.items import Items
from abm.state.rows import read_only
from abm.state.space import Space


class PopulationView(Protocol):
    """The members of a `Population` that only read."""

    @property
    def present(self) -> Ints: ...
    @property
    def founders(self) -> int: ...
    @property
    def is_present(self) -> Bools: ...
    @property
    def vectors(self) -> Floats: ...
    @property
    def space(self) -> Space: ...
    @property
    def exposure(self) -> Ints: ...
    @property
    def groups(self) -> Ints: ...
    @property
    def group_names(self) -> Sequence[str]: ...
    @property
    def rows_by_id(self) -> Mapping[str, int]: ...
    def __len__(self) -> int: ...
    def id_of(self, row: int) -> str: ...
    def name_of(self, row: int) -> str: ...
    def group_of(self, row: int) -> str | None: ...
    def audience(self, rows: Ints) -> Ints: ...
    def sample(self, size: int) -> Ints: ...
    def values_of(self, key: str) -> list[Any]: ...


class ModelView:
    """A model as it stands now. Looking changes nothing. `abm.model.view_of` gives one."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation

    # The run

    @property
    def inputs(self) -> Inputs:
        """What was read from the scenario's files."""
        return self._simulation.inputs

    @property
    def caveats(self) -> Sequence[str]:
        """The warnings that the run has raised so far."""
        return self._simulation.context.notes.caveats

    @property
    def events(self) -> Sequence[Sequence[Any]]:
        """The rows of `Model.events`, without the cost of a table."""
        return self._simulation.context.notes.events

    def instant(self, time: float) -> float:
        """The time at which an event due at `time` happens."""
        return self._simulation.context.clock.instant(time)

    def next_tick(self, every: float) -> float:
        """The first multiple of `every` that is still to come."""
        return self._simulation.context.clock.next_tick(every)

    # What is recorded

    @property
    def records(self) -> Sequence[Mapping[str, float]]:
        """The rows of `Model.history`."""
        return self._simulation.recorder.rows

    @property
    def columns(self) -> list[str]:
        """The measures in the first record."""
        return self._simulation.recorder.columns()

    @property
    def record_interval(self) -> float:
        return float(self._simulation.recorder.every)

    @property
    def own_measures(self) -> Mapping[str, Measure]:
        """Those that the researcher's components declare."""
        return self._simulation.own_measures

    def snapshots(self) -> Any:
        """`Model.snapshots` as an Arrow table."""
        return self._simulation.recorder.agents()

    @property
    def judged_period(self) -> Period | None:
        """The stretch whose visits are counted for a study, if the run is a study's."""
        return self._simulation.period.period

    @property
    def period_summary(self) -> Mapping[str, Any]:
        """That stretch's measures. It is empty until the stretch is over."""
        return self._simulation.period.summary

    @property
    def period_people(self) -> State:
        """What each user met with in that stretch, and any trial's `assignment`."""
        assignment = self._simulation.treatment.assignment
        people = dict(self._simulation.period.people)
        return people | {"assignment": assignment._asdict()} if people and assignment else people

    @property
    def likes(self) -> State | None:
        """Each creator's likes at the start and now, as a result folder keeps them."""
        return likes_record(self._simulation.context, self.inputs)

    @property
    def resemblance(self) -> State | None:
        """The run so far beside the log that it started from, if there is one."""
        counts = self.inputs.counts
        if counts is None:
            return None
        run = traffic_of_run(self._simulation.context, are_impressions=counts.are_impressions)
        return compare(traffic_of_log(counts), run)

    # The agents

    def population(self, side: Side) -> PopulationView:
        return self._simulation.context.population(side)

    @property
    def items(self) -> Items:
        """What the feed ranks. Read only its documented members."""
        return self._simulation.context.items

    @property
    def follows(self) -> Ints:
        """(users, most follows): the rows of the creators whom each follows, filled up with −1."""
        simulation = self._simulation
        return read_only(simulation.policy.additions.follows[: len(simulation.context.users)])

    @property
    def friendships(self) -> Ints:
        """(ties, 2): the rows of two friends who are both present."""
        pairs = self._simulation.policy.additions.pairs
        return np.asarray(pairs[self.population("users").is_present[pairs].all(1)])

    # The platform

    @property
    def recommender_learns(self) -> bool:
        """False for the oracle, which reads the true vectors."""
        return self._simulation.learning.log is not None

    @property
    def estimates_probabilities(self) -> bool:
        """Whether the stock feed's chances come from drawn slates, and not from a formula."""
        return bool(self._simulation.policy.estimated)

    # The attack

    @property
    def targets(self) -> Ints:
        """The rows of the creators whom an attack promotes."""
        return read_only(self._campaign.target_rows)

    @property
    def fakes_have_posted(self) -> bool:
        return bool(self._campaign.posting) and len(self._campaign.profiles) > 0

    @property
    def first_fake_post(self) -> float:
        """Its time, which may be still to come."""
        return float(self._campaign.first_post)

    @property
    def has_learned_from_fakes(self) -> bool:
        """Whether the recommender has been retrained since the first post."""
        learning = self._simulation.learning
        last_fake = max(learning.log.fakes if learning.log else (), default=-1)
        met_them = all(each.known.accounts > last_fake for each in learning.trained)
        return self.fakes_have_posted and met_them and learning.last_fit >= self.first_fake_post

    @property
    def _campaign(self) -> Campaign:
        campaign = self._simulation.components.named(Campaign.name)
        assert isinstance(campaign, Campaign)
        return campaign
