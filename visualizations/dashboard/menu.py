"""What a dashboard can start: its own scenario or a bundled one, with an arm, a recommender and a seed."""

from dataclasses import dataclass

from abm.model import Model
from abm.scenarios.bundle import bundled
from abm.scenarios.design import Design
from abm.scenarios.files import read_toml
from abm.simulation.scenario import Scenario


@dataclass(frozen=True)
class RestartChoice:
    """What Reset starts. None leaves a setting as the scenario has it."""

    scenario: str
    arm: str | None = None
    recommender: str | None = None
    seed: int | None = None


class ScenarioMenu:
    """Builds models for every browser tab. The first model is built once, and each tab gets a fork of it."""

    def __init__(self, name: str, design: Design) -> None:
        self.first = RestartChoice(name)
        self._designs = {name: design}
        self._arms: dict[tuple[str, str], Scenario] = {}
        ready = [each for each, path in bundled().items() if "needs" not in read_toml(path)]
        self.scenarios = list(dict.fromkeys([name, *ready]))
        self._start = self._build(self.first)

    def design(self, name: str) -> Design:
        if name not in self._designs:
            self._designs[name] = Design.load(bundled()[name])
        return self._designs[name]

    def scenario(self, name: str, arm: str) -> Scenario:
        if (name, arm) not in self._arms:
            self._arms[name, arm] = self.design(name).scenario_of(arm)
        return self._arms[name, arm]

    def model(self, choice: RestartChoice) -> Model:
        return self._start.fork() if choice == self.first else self._build(choice)

    def _build(self, choice: RestartChoice) -> Model:
        scenario = self.scenario(choice.scenario, choice.arm or self.design(choice.scenario).arms[0])
        # The targets are measured from the start, so that an attack made by hand has a before and a twin.
        changes = {
            "record.targets": True,
            "recommender.kind": choice.recommender or None,
            "seed": choice.seed,
        }
        if isinstance(targets := scenario.attack.targets, int):
            changes["attack.targets"] = min(targets, scenario.creators.count)
        return Model(scenario.with_settings({key: new for key, new in changes.items() if new is not None}))
