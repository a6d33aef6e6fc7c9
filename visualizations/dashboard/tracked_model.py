"""A model, with what the dashboard's views keep about it from frame to frame."""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from abm.arrays import Floats, Ints
from abm.model import Driver, Model, view_of
from abm.platform.agent import in_blocks_of_users, overrides, states_probabilities
from abm.run.catalogue import MEASURES, family
from abm.run.idleness import idle_changes
from abm.run.model_view import ModelView, PopulationView
from abm.settings.core import flat_scale
from abm.settings.keys import lookup
from abm.settings.scope import SIDES, Side, side_of
from abm.visualizations.dashboard.history import PastVectors, RecentImpressions
from abm.visualizations.figures.projection import principal_plane
from abm.visualizations.words.key_phrases import time_units
from abm.visualizations.words.measure_labels import MeasureLabels
from abm.visualizations.words.prose import join_words

MOST_DRAWN: dict[Side, int] = {"users": 600, "creators": 300}


class AttackState(NamedTuple):
    planned: bool
    """Fake accounts will post, and have not yet."""
    under_way: bool
    start: float
    """The time of the first post."""
    learned: bool
    """Whether the recommender has been retrained since the first post."""


class GraphStatistics(NamedTuple):
    time: float
    ties: int
    values: dict[str, float]
    sampled: set[str]
    """The names of the values that come from a sample."""


class TrackedModel:
    """A model, with what the views keep about it: past vectors, recent impressions, each frame's measures.

    Agents are given by `side` ("users" or "creators") and by their row in that side's arrays.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self.title = "Your platform"
        self.is_twin = False
        self.plane: Floats = self._principal_plane(None)
        """(2, d): the plane onto which the views project the sphere. In a flat space it only tells the
        graph's left from its right."""
        self.has_had_a_feed = False
        self.last_slate = 1
        """The slate's length when there last was a feed."""
        self.past = PastVectors()
        self.recent = RecentImpressions()
        self.graph_statistics: GraphStatistics | None = None
        """Those last worked out, which for a large graph is too slow to do at every frame."""
        self._frame_measures: list[dict[str, float]] = []
        self._changed_keys: dict[str, None] = {}
        self._idle_notes: list[str] = []
        self._read_the_log()
        self._keep_vectors()
        self.measure()

    # Running

    def advance(self, steps: int) -> None:
        """Take so many steps, or those that are left, and measure the result."""
        start = self.model.time
        for _ in range(steps):
            if self.model.running:
                before = self.model.time
                self.model.step()
                self.recent.end_step(self.model.time - before)
                self._keep_vectors()
        if self.model.time > start or self.model.ended:
            self.measure()

    def set(self, changes: Mapping[str, Any]) -> None:
        self.model.set(changes)
        self._changed_keys |= dict.fromkeys(changes)
        self._idle_notes = idle_changes(self.model.settings, self._changed_keys, self.values_of)

    def fork(self, title: str) -> Self:
        twin = copy.deepcopy(self)
        twin.title = title
        twin.is_twin = True
        twin._read_the_log()
        return twin

    def measure(self) -> None:
        """Take the measures for a new frame, and update `plane`. This does not change the run."""
        self.keep_measures()
        self.plane = self._principal_plane(self.plane)

    def keep_measures(self) -> None:
        self.has_had_a_feed |= self.has_feed
        self.last_slate = self.model.settings.policy.slate or self.last_slate
        self.latest_measures = self.model.measures()
        self._frame_measures.append({"time": self.model.time} | self.latest_measures)

    # The run

    @property
    def view(self) -> ModelView:
        return view_of(self.model)

    @property
    def is_flat(self) -> bool:
        return self.model.space.is_flat

    @property
    def labels(self) -> MeasureLabels:
        return MeasureLabels(self.view.own_measures, self.latest_measures, flat_scale(self.model.scenario))

    @property
    def time_units(self) -> str:
        """What time is counted in, such as "rounds" or "days"."""
        timing = self.model.scenario.timing
        return time_units({"timing.unit": timing.unit, "timing.mode": timing.mode})

    def duration_words(self, length: float) -> str:
        """Such as "10 rounds" or "1 day"."""
        first, space, rest = self.time_units.partition(" ")
        return f"{length:,g} {first.removesuffix('s') if length == 1 else first}{space}{rest}"

    @property
    def notes(self) -> list[str]:
        """The warnings of the data, of the fit and of the run, and the changes that have no effect."""
        notes = list(self.view.inputs.caveats())
        if drawn := list(self.model.scenario.data.drawn or ()):
            notes.append(f"This run adds one draw of the fit's error to {join_words(drawn)}.")
        if self.model.scenario.data.calibration:
            notes.append(
                "This run has one of the settings that a calibration accepted. Another theory would need "
                "others."
            )
        return [*notes, *self.view.caveats, *self._idle_notes]

    def values_of(self, key: str) -> list[Any]:
        """A key's value in the general settings, and then each value that it has for some agents."""
        return [lookup(self.model.settings, key), *self.population(side_of([key])).values_of(key)]

    def series(self, column: str) -> Floats:
        """(points, 2): the time and the value of a measure at each record.

        A measure of one instant also has a point at each frame. A record precedes the changes at its time,
        so a change shows only once time has moved on, and a replay records every line's last value.
        """
        rows = self.view.records
        if family(column) in MEASURES and not MEASURES[family(column)].counts_visits:
            rows = [*rows, *self._frame_measures]
        # A record leaves out the quality shown while every creator's quality is 0.
        missing = 0.0 if column == "shown_quality" else np.nan
        points = np.array([(row["time"], row.get(column, missing)) for row in rows], float)
        points = points[np.argsort(points[:, 0], kind="stable")]
        return points[: np.searchsorted(points[:, 0], self.model.time) + 1]

    # The platform

    @property
    def has_feed(self) -> bool:
        """Whether a visit shows anything to any user."""
        return any(self.values_of("policy.slate"))

    @property
    def ranks_by_the_truth(self) -> bool:
        return not (self.model.platform.recommender or overrides(self.model.platform, "scores", "recommend"))

    @property
    def has_own_recommend(self) -> bool:
        return overrides(self.model.platform, "recommend")

    @property
    def knows_probabilities(self) -> bool:
        """False if the platform has its own `recommend`, and does not state its chances."""
        return states_probabilities(self.model.platform)

    @property
    def estimates_probabilities(self) -> bool:
        return self.view.estimates_probabilities and not self.has_own_recommend

    def scores(self, users: Ints, items: Ints) -> Floats:
        """(users, items): the platform's scores."""
        return self._columns(self.model.platform.scores, users, items)

    def probabilities(self, users: Ints, items: Ints) -> Floats:
        """(users, items): the chance that each user's next visit shows each item."""
        return self._columns(self.model.platform.probabilities, users, items)

    @property
    def attack(self) -> AttackState:
        view = self.view
        settings = self.model.settings.attack
        live = settings.kind is not None and (settings.end is None or self.model.time < settings.end)
        posted = view.fakes_have_posted
        return AttackState(
            live and not posted, live and posted, view.first_fake_post, view.has_learned_from_fakes
        )

    @property
    def was_attacked(self) -> bool:
        return any(source == "attack" for _, source, *_ in self.view.events)

    @property
    def targets(self) -> Ints:
        return self.view.targets

    # The items

    @property
    def has_posts(self) -> bool:
        return self.view.items.are_posts

    def row_of_post(self, post: int) -> int | None:
        """None if it is not live."""
        return next(iter(np.flatnonzero(self.view.items.ids == post).tolist()), None)

    def sample_items(self, most: int) -> Ints:
        """The rows of a sample of creators, or of live posts of all ages."""
        if not self.has_posts:
            return self.sample_rows("creators", most)
        rows = self.view.items.present
        return rows.take(np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int))

    # The agents

    def population(self, side: Side) -> PopulationView:
        return self.view.population(side)

    def is_present(self, side: Side, row: int) -> bool:
        return bool(self.population(side).is_present[row])

    def sample_rows(self, side: Side, most: int | None = None) -> Ints:
        """The rows to draw: the same ones from frame to frame, and in a twin."""
        return self.population(side).sample(most or MOST_DRAWN[side])

    def sample_vectors(self) -> Floats:
        """(agents, d): the vectors of the users and then the creators that are drawn."""
        return np.concatenate([self.population(side).vectors[self.sample_rows(side)] for side in SIDES])

    def present_vectors(self, side: Side) -> Floats:
        population = self.population(side)
        return population.vectors[population.present]

    def path(self, side: Side, row: int) -> dict[float, Any]:
        """The agent's vectors by time, oldest first. The last is its current one."""
        return self.past.of(side, row) | {self.model.time: self.population(side).vectors[row]}

    def _principal_plane(self, previous: Floats | None) -> Floats:
        points = self.model.space.coordinates(self.sample_vectors())
        if self.is_flat and len(points):
            points = points - points.mean(0)
        return principal_plane(points, previous, len(self.model.scenario.axes))

    def _columns(self, matrix: Any, users: Ints, items: Ints) -> Floats:
        found = np.zeros((len(users), len(items)))
        if len(items):
            for block in in_blocks_of_users(users, len(self.view.items)):
                found[block] = np.asarray(matrix(users[block]), float)[:, items]
        return found

    def _read_the_log(self) -> None:
        Driver(self.model).listen("dashboard", self.recent.read)

    def _keep_vectors(self) -> None:
        self.past.offer(self.model.time, {side: self.population(side).vectors for side in SIDES})
