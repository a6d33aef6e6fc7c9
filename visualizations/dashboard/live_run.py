"""The run that a dashboard shows, with the changes made to it by hand."""

from collections.abc import Mapping
from typing import Any

from abm.model import Driver, Model
from abm.scenarios.study.design import Design
from abm.settings.intervention_keys import Intervention, at
from abm.visualizations.dashboard.faults import reported
from abm.visualizations.dashboard.tracked_model import TrackedModel

UNTOUCHED = "Untouched twin"
CHANGED = "changed"


class LiveRun:
    """The `main` model and, after a fork, its `twin`: a copy that later changes by hand do not reach."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.main = TrackedModel(model)
        self.twin: TrackedModel | None = None
        self.forked_at: float | None = None
        self.failure = ""
        """Why a step failed. The model is then half-way through it, and cannot go on."""
        self._by_hand: list[Intervention] = []
        self._of_twin: list[Intervention] = []

    @property
    def tracked_models(self) -> list[TrackedModel]:
        return [self.main, self.twin] if self.twin else [self.main]

    @property
    def running(self) -> bool:
        return not self.failure and any(tracked.model.running for tracked in self.tracked_models)

    @property
    def time(self) -> float:
        """The later of the two models' times, since a model stops early if its platform empties."""
        return max(tracked.model.time for tracked in self.tracked_models)

    @property
    def unattacked_twin(self) -> TrackedModel | None:
        return self.twin if self.twin and self.twin.model.settings.attack.kind is None else None

    @property
    def is_fresh(self) -> bool:
        """Whether starting again would lose nothing."""
        return not (self.time or self._by_hand or self.twin)

    @property
    def differing_keys(self) -> list[str]:
        """The keys that were changed by hand in only one of the two models."""
        both = set(map(id, self._by_hand)) & set(map(id, self._of_twin))
        changes = [each for each in (*self._by_hand, *self._of_twin) if id(each) not in both]
        return list(dict.fromkeys(key for each in changes for key in each.set))

    def advance(self, rounds: int) -> None:
        if not self.running:
            return
        try:
            for tracked in self.tracked_models:
                tracked.advance(rounds)
        except Exception as error:  # such as a fault in a plug-in
            self.failure = reported(error)

    def set(self, changes: Mapping[str, Any]) -> None:
        if changes:
            self.main.set(changes)
            self._by_hand.append(at(self.model.time, changes))
            self._measure_alike()

    def fork(self, title: str = UNTOUCHED, changes: Mapping[str, Any] | None = None) -> None:
        """Start a twin, with `changes` of its own. If they are refused, any earlier twin stays."""
        twin = self.main.fork(title)
        if changes:
            twin.set(changes)
        self.twin = twin
        self.forked_at = self.model.time
        self._of_twin = list(self._by_hand)
        if changes:
            self._of_twin.append(at(self.model.time, changes))
            self._measure_alike()

    def drop_twin(self) -> None:
        self.twin = None
        self.forked_at = None
        self._of_twin = []

    def toml(self) -> str:
        """A scenario file that replays the run up to now, with an arm for the twin if there is one.

        Changes by hand are listed first, because at one instant they precede the scenario's interventions.
        """
        scenario = self.model.scenario
        # The default interval follows the duration, and the counted measures depend on the interval.
        so_far = {"duration": self.time or scenario.duration, "record.every": self.main.view.record_interval}
        changed = [*self._by_hand, *scenario.interventions]
        if self.twin is None:
            return Design(scenario.with_settings(so_far | {"interventions": changed})).toml()
        arms = {self.twin.title.lower(): [*self._of_twin, *scenario.interventions], CHANGED: changed}
        return Design(scenario.with_settings(so_far | {"interventions": []}), arms=arms).toml()

    def _measure_alike(self) -> None:
        """Measure after a change. What it has turned on in one model is then measured in both."""
        if self.twin:
            Driver(self.twin.model).measure_all_that(self.model)
            Driver(self.model).measure_all_that(self.twin.model)
        for tracked in self.tracked_models:
            tracked.keep_measures()
