"""What a dashboard can start: its own scenario or a bundled one, with the choices that need a restart."""

from dataclasses import dataclass
from typing import Any

from abm.model import Model
from abm.run.scenario import Scenario
from abm.scenarios.bundle import bundled
from abm.scenarios.scenario_files import read_toml
from abm.scenarios.study.design import Design, first_run_of, theory_tables_of
from abm.settings.code import code_in
from abm.settings.explain import field_of
from abm.settings.keys import flatten, lookup, tables
from abm.settings.plugin_keys import REGISTERED, resolved
from abm.visualizations.dashboard.controls.presets import Presets, theories_for
from abm.visualizations.words.prose import join_words

_NOT_OFFERED = {"needs", "components"}
"""A bundled scenario with one of these keys needs a file, or would leave its component in every menu."""


@dataclass(frozen=True)
class RestartChoice:
    """What Reset starts. None leaves a setting as the scenario has it."""

    scenario: str
    arm: str | None = None
    recommender: str | None = None
    seed: str | None = None
    """As it was typed, so that Reset can refuse a bad one."""
    components: frozenset[str] = frozenset()
    """The names of the user's components that are added to the scenario."""


class ScenarioMenu:
    """Builds models for every browser tab. The first model is built once, and each tab gets a fork of it."""

    def __init__(self, name: str, design: Design) -> None:
        self._designs = {name: design}
        self._arms: dict[tuple[str, str], Scenario] = {}
        self._own = self.scenario(RestartChoice(name))
        listed = _components_of(self._own)
        self.first = RestartChoice(name, components=frozenset(listed))
        self._components = {kind.name: plugin for plugin, kind in REGISTERED["component"].items()} | listed
        """The user's components by their own names, each as a scenario lists it."""
        ready = [each for each, path in bundled().items() if not read_toml(path).keys() & _NOT_OFFERED]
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
            self._arms[choice.scenario, arm] = first_run_of(design, arm)
        return self._arms[choice.scenario, arm]

    def shown(self, choice: RestartChoice) -> dict[str, Any]:
        """The recommender and the seed with which this choice starts."""
        own = self.scenario(choice)
        seed = str(own.seed) if choice.seed is None else choice.seed
        return {"recommender": choice.recommender or own.recommender.kind, "seed": seed}

    def addable_components(self, choice: RestartChoice) -> list[str]:
        """The names of the user's components that the chosen scenario does not list itself."""
        listed = _components_of(self.scenario(choice))
        return [name for name in self._components if name not in listed]

    def unused_components(self) -> str:
        """A sentence about the components that are loaded but not in the first run, or nothing."""
        names = self.addable_components(self.first)
        if not names:
            return ""
        return (
            f"This scenario does not list {join_words([f'the component {name}' for name in names])}. "
            "To add one, turn it on at the foot of the controls, and press Reset."
        )

    def own_code(self, choice: RestartChoice) -> list[str]:
        """The keys of the chosen scenario that hold the user's code, but for those that `choice` carries."""
        scenario = self.scenario(choice)
        keys = list(code_in(tables(scenario)))
        keys += [f"{role}.kind" for role in ("attack", "defence") if _is_plugin(scenario, role)]
        if scenario.policy.rerankers:
            keys = [key for key in keys if not key.startswith("policy.rerankers")] + ["policy.rerankers"]
        return [key for key in keys if not key.startswith(("components.", "recommender.kind"))]

    def compares_recommenders(self, name: str) -> bool:
        arms = (self.scenario(RestartChoice(name, arm)) for arm in self.design(name).arms)
        return len({each.recommender.kind for each in arms}) > 1

    def theories(self, choice: RestartChoice, start: Scenario) -> Presets:
        return theories_for(start, theory_tables_of(self.design(choice.scenario)))

    def model(self, choice: RestartChoice) -> Model:
        return self._start.fork() if choice == self.first else self._build(choice)

    def _build(self, choice: RestartChoice) -> Model:
        scenario = self._with_components(choice)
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

    def _with_components(self, choice: RestartChoice) -> Scenario:
        """The chosen arm with the added components, whose keys are as in the user's own scenario."""
        scenario = self.scenario(choice)
        names = [name for name in self.addable_components(choice) if name in choice.components]
        if not names:
            return scenario
        listed = [*scenario.components, *(self._components[name] for name in names)]
        extended = scenario.with_settings({"components": listed})
        their_keys = {
            key: value
            for key, value in flatten(tables(self._own)).items()
            if field_of(type(extended), key) and not field_of(type(scenario), key)
        }
        return extended.with_settings(their_keys)


def _components_of(scenario: Scenario) -> dict[str, Any]:
    return {resolved("component", each).name: each for each in scenario.components}


def _is_plugin(scenario: Scenario, role: str) -> bool:
    return lookup(scenario, f"{role}.kind") in REGISTERED[role]
