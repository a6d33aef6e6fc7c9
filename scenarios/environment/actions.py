"""What an environment and its trained controller share: reading an action, and observing a model.

Gymnasium is not imported here, so a study's workers do not need it.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from abm.errors import InputError
from abm.model import Driver, Model
from abm.run.scenario import Scenario
from abm.scenarios.ranges import Range, read_ranges
from abm.settings.intervention_keys import at
from abm.settings.wording import describe

Observation = np.typing.NDArray[np.float32]
PROGRESS = "progress"
"""Can be observed like a measure. It is the share of the duration that has passed."""
_MEMORY = "abm.controller"
_ROUNDING = 1e-3
"""How far beyond its bounds an action may lie. Wrappers such as `RescaleAction` work in single precision."""


class Controls:
    """The keys that an action sets. With only choices an action numbers them, and else it lies in [−1, 1]."""

    def __init__(self, scenario: Scenario, given: Any) -> None:
        try:
            ranges = read_ranges(given)
        except InputError as error:
            raise InputError(f"controls: {error}") from None
        planned = {key for each in scenario.interventions for key in each.set}
        for key in sorted(planned & ranges.keys()):
            raise InputError(f"controls: an intervention sets {key} too, so one would undo the other.")
        self.extremes = [_with(scenario, {k: value}) for k, each in ranges.items() for value in each.ends]
        """For each end of each range, the scenario with an intervention that sets it."""
        self.extremes += [_with(scenario, {k: x.ends[end] for k, x in ranges.items()}) for end in (0, -1)]
        self.ranges = {key: _with_its_type(scenario, key, each) for key, each in ranges.items()}
        self.discrete = all(each.choices for each in ranges.values())

    def settings(self, action: Any) -> dict[str, Any]:
        try:
            numbers = np.asarray(action, float).ravel().tolist()
        except (TypeError, ValueError):
            numbers = []
        if len(numbers) != len(self.ranges):
            raise InputError(f"An action needs one number for each of {list(self.ranges)}, not {action!r}.")
        settings = {}
        for number, (key, each) in zip(numbers, self.ranges.items(), strict=True):
            if self.discrete and number in range(len(each.choices)):
                settings[key] = each.choices[int(number)]
            elif self.discrete:
                raise InputError(
                    f"The action for {key} numbers a choice, from 0 to {len(each.choices) - 1}, "
                    f"so it cannot be {number:g}."
                )
            elif abs(number) <= 1 + _ROUNDING:
                share = (number + 1) / 2
                settings[key] = each.at(min(max(share, 0.0), 1.0))
            else:
                raise InputError(
                    f"The action for {key} must be from −1 to 1, not {number:g}. For given settings use "
                    "action_for(), and to clip a learner's actions use gymnasium.wrappers.ClipAction."
                )
        return settings

    def action(self, settings: Mapping[str, Any]) -> Any:
        if settings.keys() != self.ranges.keys():
            raise InputError(f"Give a value for each of {list(self.ranges)}, not for {list(settings)}.")
        for key, each in self.ranges.items():
            if not each.holds(settings[key]):
                raise InputError(f"{key} = {describe(settings[key])} is not in its range, {each.written()}.")
        if not self.discrete:
            return np.array([2 * x.share_of(settings[k]) - 1 for k, x in self.ranges.items()], np.float32)
        places = np.array([each.choices.index(settings[key]) for key, each in self.ranges.items()])
        return places if len(places) > 1 else places[0]

    def apply(self, model: Model, action: Any) -> dict[str, Any]:
        settings = self.settings(action)
        Driver(model).set_checked(settings)
        return settings


class Observations:
    """The measures that a learner sees, as a vector within `low` and `high`."""

    def __init__(self, names: Sequence[str], ranges: Sequence[tuple[float, float]]) -> None:
        largest = float(np.finfo(np.float32).max)
        self.names = tuple(names)
        self.low, self.high = np.clip(ranges, -largest, largest).astype(np.float32).T.copy()

    def vector(self, measures: Mapping[str, float]) -> Observation:
        """A measure with no value is 0, since a learner cannot take NaN. The clip only undoes rounding."""
        values = [0.0 if math.isnan(measures[name]) else measures[name] for name in self.names]
        return np.asarray(np.minimum(np.maximum(values, self.low), self.high), np.float32)


def look(model: Model, names: Sequence[str] | None) -> dict[str, float]:
    """These measures, or with None all. Those that count visits cover the time since the previous look.

    That look is kept in the model's memory, so forks and checkpoints have it.
    """
    wanted = [name for name in names if name != PROGRESS] if names else None
    measures, model.memory[_MEMORY] = Driver(model).measure_since(model.memory.get(_MEMORY), wanted)
    return {PROGRESS: min(1.0, model.time / (model.scenario.duration or 1))} | measures


class Controller:
    """An intervention that lets a policy act as it does in its environment."""

    def __init__(self, policy: Callable[[Any], Any], controls: Controls, observations: Observations) -> None:
        self.__name__ = describe(policy) if describe(policy).isidentifier() else "controller"
        self.__module__ = getattr(policy, "__module__", "")  # where a resumed study looks for edits
        self._policy = policy
        self._controls = controls
        self._observations = observations

    def __call__(self, model: Model) -> None:
        measures = look(model, self._observations.names)
        if missing := [name for name in self._observations.names if name not in measures]:
            raise InputError(f"The controller observes {missing[0]}, which this scenario does not measure.")
        self._controls.apply(model, self._policy(self._observations.vector(measures)))


def _with(scenario: Scenario, changes: dict[str, Any]) -> Scenario:
    try:
        return scenario.with_settings({"interventions": [*scenario.interventions, at(0, changes)]})
    except InputError as error:
        cause = str(error).removeprefix(f"interventions.{len(scenario.interventions)}: ")
        raise InputError(f"controls: {cause}") from None


def _with_its_type(scenario: Scenario, key: str, given: Range) -> Range:
    try:
        if not given.choices:
            _with(scenario, {key: given.fraction})
    except InputError:
        return replace(given, low=int(given.low), high=int(given.high), whole=True)
    return given if given.choices else replace(given, low=float(given.low), high=float(given.high))
