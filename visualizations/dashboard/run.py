"""A run that is changed by hand, its untouched twin, and the scenario file that replays both."""

from collections.abc import Mapping
from typing import Any

from abm.model import Model
from abm.scenarios.design import Design
from abm.settings.interventions import Intervention, at
from abm.visualizations.dashboard.track import Track

TWIN, CHANGED = "untouched twin", "changed"


class Run:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.main = Track(model)
        self.twin: Track | None = None
        self.forked_at: float | None = None
        self._by_hand: list[Intervention] = []
        self._shared = 0
        """How many of the changes by hand came before the fork."""

    @property
    def tracks(self) -> list[Track]:
        return [self.main, self.twin] if self.twin else [self.main]

    @property
    def running(self) -> bool:
        return any(track.model.running for track in self.tracks)

    @property
    def time(self) -> float:
        """A platform that has emptied stops, and the other goes on."""
        return max(track.model.time for track in self.tracks)

    def advance(self, rounds: int) -> None:
        for track in self.tracks:
            if track.model.running:
                for _ in range(rounds):
                    if track.model.running:
                        track.step()
                track.look()

    def set(self, changes: Mapping[str, Any]) -> None:
        self.model.set(changes)
        self._by_hand.append(at(self.model.time, changes))
        self.main.look()

    def fork(self) -> None:
        self.twin, self.forked_at, self._shared = self.main.fork(), self.model.time, len(self._by_hand)

    def toml(self) -> str:
        """Changes by hand are listed first: at one instant they come before the scenario's own."""
        scenario = self.model.scenario
        changed = [*self._by_hand, *scenario.interventions]
        if self.twin is None:
            return Design(scenario.with_settings({"interventions": changed})).toml()
        arms = {TWIN: [*self._by_hand[: self._shared], *scenario.interventions], CHANGED: changed}
        return Design(scenario.with_settings({"interventions": []}), arms=arms).toml()
