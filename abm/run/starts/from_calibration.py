"""What a run takes from `data.calibration`: one of the accepted settings, all of its keys together."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from abm.arrays import State
from abm.errors import InputError, suggestion
from abm.run.scenario import Scenario
from abm.settings.code import stored
from abm.settings.keys import tables
from abm.settings.wording import describe
from abm.state.streams import RandomStreams
from abm.storage.calibration_file import read_calibration

_KEPT_AS_IT_IS: dict[str, Any] = {"data.calibrated": []}


class Draw(NamedTuple):
    settings: dict[str, Any]
    places: dict[str, float]
    """Where these settings lie in the accepted set, as numbers on which a study regresses its runs."""


class AcceptedSettings:
    """Those of a scenario's calibration, under each theory. A calibration without theories has one, ""."""

    def __init__(self, scenario: Scenario) -> None:
        assert scenario.data.calibration
        self._scenario = scenario
        self._path = scenario.data.calibration
        record = read_calibration(self._path)
        self._central: State = record["central"]
        self.keys = list(self._central)
        self.calibrated_on: str = record["scenario"]
        """The calibration's own scenario, as TOML."""
        self.theories: dict[str, State] = {each["name"]: each for each in record["theories"]}
        self._draws: dict[tuple[str, int], Draw] = {}
        if not self._central:
            raise InputError(f"data.calibration: no setting met the targets of {self._path}.")
        for key in scenario.data.calibrated:
            if key not in self._central:
                raise InputError(
                    f"data.calibrated: {self._path} has no key {key!r}. {suggestion(key, self._central)}"
                )

    def check_untouched(self, key: str, scenario_at: Callable[[Mapping[str, Any]], Scenario]) -> None:
        """A value that somebody has written in place of the calibration's would be replaced in silence."""
        if not _same(scenario_at({}), scenario_at({key: self._central[key]})):
            raise InputError(
                f"{key} was changed from the calibration's {describe(self._central[key])}, but each run "
                "would draw it anew. To keep your value, take the key out of data.calibrated."
            )

    def theory_for(self, name: str | None, keys: Mapping[str, Any] | None = None) -> str:
        """The calibration's theory that a study's theory with these `keys` may draw from.

        With no `name`, it is the one whose keys the scenario already has.
        """
        if name is None:
            name = self._theory_in_force()
        elif "" in self.theories and not keys:
            name = ""
        elif name not in self.theories or self.theories[name]["keys"] != _described(keys or {}):
            raise InputError(
                f"{self._path} was not calibrated under the theory {name!r} as it is here, and settings "
                f"that suit one theory do not suit another. {self._advice()}"
            )
        if not self.theories[name]["allowed"]:
            raise InputError(
                f"Under the theory {name!r} no setting meets the targets of {self._path}, so there is "
                f"nothing to draw. {self._advice()}"
            )
        return name

    def draw(self, theory: str, seed: int, replicate: int) -> Draw:
        """It is the same in every arm."""
        accepted: dict[str, list[Any]] = self.theories[theory]["accepted"]
        lot = RandomStreams(seed, replicate).uniform("calibration", 0)[0]
        row = int(lot * len(next(iter(accepted.values()))))
        if (theory, row) not in self._draws:
            places: dict[str, float] = {}
            for key in self._scenario.data.calibrated:
                places |= _places(key, accepted[key], row)
            self._draws[theory, row] = Draw({key: values[row] for key, values in accepted.items()}, places)
        return self._draws[theory, row]

    def _theory_in_force(self) -> str:
        if "" in self.theories:
            return ""
        in_force = _values_of(self._scenario, next(iter(self.theories.values()))["tells_apart"])
        for name, theory in self.theories.items():
            if theory["tells_apart"] == in_force:
                return name
        raise InputError(f"This scenario follows none of the theories of {self._path}. {self._advice()}")

    def _advice(self) -> str:
        allowed = [name for name, each in self.theories.items() if each["allowed"] and name]
        if not allowed:
            return "Leave the theories out, or calibrate again with them."
        listed = ", ".join(f'"{name}"' for name in allowed)
        return f"It allows theories = [{listed}]."


def with_drawn_settings(scenario: Scenario, replicate: int) -> Scenario:
    """The settings of a run outside a study, which has no arms."""
    if not scenario.data.calibrated:
        return scenario
    accepted = AcceptedSettings(scenario)
    keys = [key for key in scenario.data.calibrated if not key.startswith("arms.")]
    for key in keys:
        accepted.check_untouched(key, scenario.with_settings)
    drawn = accepted.draw(accepted.theory_for(None), scenario.seed, replicate).settings
    return scenario.with_settings({key: drawn[key] for key in keys} | _KEPT_AS_IT_IS)


def settled(scenario: Scenario) -> Scenario:
    """The scenario with its values as they are, and nothing left to draw."""
    return scenario.with_settings(_KEPT_AS_IT_IS)


def theory_record(name: str, theories: Mapping[str, Mapping[str, Any]], scenario: Scenario) -> State:
    """What calibration.json needs so that a later study or run can recognize a theory."""
    keys = dict.fromkeys(key for own in theories.values() for key in own)
    own = theories.get(name, {})
    return {
        "name": name,
        "keys": _described(own),
        "tells_apart": _values_of(scenario.with_settings(own), keys),
    }


def _described(keys: Mapping[str, Any]) -> dict[str, str]:
    return {key: describe(value) for key, value in keys.items()}


def _values_of(scenario: Scenario, keys: Mapping[str, Any]) -> dict[str, str]:
    values = {}
    for key in keys:
        value: Any = scenario
        for part in key.split("."):
            value = value.get(part) if isinstance(value, dict) else getattr(value, part, None)
        values[key] = value
    return _described(values)


def _same(one: Scenario, other: Scenario) -> bool:
    first, second = (stored(tables(settled(each), defaults=True)) for each in (one, other))
    return bool(first == second)


def _places(key: str, values: list[Any], row: int) -> dict[str, float]:
    """A number's rank and its square, so that an effect need not be linear in it. For a choice, a 0 or a 1
    for each one that was accepted."""
    if not all(type(value) in (int, float) for value in values):
        return {f"{key} = {each}": float(each == values[row]) for each in dict.fromkeys(values)}
    rank = float(np.mean(np.array(values) < values[row])) - 0.5
    return {f"rank of {key}": rank, f"squared rank of {key}": rank**2}
