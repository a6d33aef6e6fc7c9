"""The run that a dashboard shows, with the changes made to it by hand."""

from collections.abc import Mapping
from typing import Any

from abm.model import Model
from abm.scenarios.design import Design
from abm.settings.interventions import Intervention, at
from abm.visualizations.dashboard.tracked_model import TrackedModel

TWIN, CHANGED = "untouched twin", "changed"


class LiveRun:
    """The `main` model and, after a fork, its `twin`: a copy that later changes by hand do not reach."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.main = TrackedModel(model)
        self.twin: TrackedModel | None = None
        self.forked_at: float | None = None
        self._by_hand: list[Intervention] = []
        self._changes_before_fork = 0
        """How many of the changes by hand came before the fork."""

    @property
    def tracked_models(self) -> list[TrackedModel]:
        return [self.main, self.twin] if self.twin else [self.main]

    @property
    def running(self) -> bool:
        return any(tracked.model.running for tracked in self.tracked_models)

    @property
    def time(self) -> float:
        """The later of the two models' times, since a model stops early if its platform empties."""
        return max(tracked.model.time for tracked in self.tracked_models)

    def advance(self, rounds: int) -> None:
        for tracked in self.tracked_models:
            if tracked.model.running:
                for _ in range(rounds):
                    if tracked.model.running:
                        tracked.step()
                tracked.measure()

    def set(self, changes: Mapping[str, Any]) -> None:
        self.model.set(changes)
        self._by_hand.append(at(self.model.time, changes))
        self.main.measure()

    def fork(self) -> None:
        self.twin, self.forked_at, self._changes_before_fork = (
            self.main.fork(),
            self.model.time,
            len(self._by_hand),
        )

    def toml(self) -> str:
        """A scenario file that replays the run, with an arm for the twin if there is one.

        Changes by hand are listed first, because at one instant they precede the scenario's interventions.
        """
        scenario = self.model.scenario
        changed = [*self._by_hand, *scenario.interventions]
        if self.twin is None:
            return Design(scenario.with_settings({"interventions": changed})).toml()
        arms = {
            TWIN: [*self._by_hand[: self._changes_before_fork], *scenario.interventions],
            CHANGED: changed,
        }
        return Design(scenario.with_settings({"interventions": []}), arms=arms).toml()
