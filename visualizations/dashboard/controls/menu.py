"""What a dashboard can start: its own scenario or a bundled one, with an arm, a recommender and a seed."""

from dataclasses import dataclass
from typing import Any

from abm.model import Model
from abm.run.scenario import Scenario
from abm.scenarios.bundle import bundled
from abm.scenarios.scenario_files import read_toml
from abm.scenarios.study.design import Design, theory_tables_of
from abm.visualizations.dashboard.controls.presets import Presets, theories_for


@dataclass(frozen=True)
class RestartChoice:
    """What Reset starts. None leaves a setting as the scenario has it."""

    scenario: str
    arm: str | None = None
    recommender: str | None = None
    seed: str | None = None
    """As it was typed, so that Reset can refuse a bad one."""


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

    def scenario(self, choice: RestartChoice) -> Scenario:
        """The chosen arm, as the study has it."""
        design = self.design(choice.scenario)
        arm = choice.arm or design.arms[0]
        if (choice.scenario, arm) not in self._arms:
            self._arms[choice.scenario, arm] = design.scenario_of(arm)
        return self._arms[choice.scenario, arm]

    def shown(self, choice: RestartChoice) -> dict[str, Any]:
        """The recommender and the seed with which this choice starts."""
        own = self.scenario(choice)
        seed = str(own.seed) if choice.seed is None else choice.seed
        return {"recommender": choice.recommender or own.recommender.kind, "seed": seed}

    def compares_recommenders(self, name: str) -> bool:
        arms = (self.scenario(RestartChoice(name, arm)) for arm in self.design(name).arms)
        return len({each.recommender.kind for each in arms}) > 1

    def theories(self, choice: RestartChoice, start: Scenario) -> Presets:
        return theories_for(start, theory_tables_of(self.design(choice.scenario)))

    def model(self, choice: RestartChoice) -> Model:
        return self._start.fork() if choice == self.first else self._build(choice)

    def _build(self, choice: RestartChoice) -> Model:
        scenario = self.scenario(choice)
        # The targets are measured from the start, so that an attack made by hand has a before and a twin.
        changes: dict[str, Any] = {
            "record.targets": True,
            "recommender.kind": choice.recommender or None,
            "seed": choice.seed,
        }
        targets = scenario.attack.targets
        if isinstance(targets, int):
            changes["attack.targets"] = min(targets, scenario.creators.count)
        return Model(scenario.with_settings({key: new for key, new in changes.items() if new is not None}))
