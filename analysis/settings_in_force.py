"""Each cell's settings and interventions, read from a result folder's scenario.toml."""

import copy
import tomllib
from functools import cache
from typing import Any, NamedTuple

from abm.analysis.cells import Cells
from abm.arrays import State
from abm.run.scenario import Scenario
from abm.run.trial_keys import trial_arms
from abm.settings.base import OFF
from abm.settings.code import PYTHON
from abm.settings.keys import assign, flatten, tables

_NOT_SETTINGS = (
    "arms",
    "sweep",
    "sensitivity",
    "theories",
    "interventions",
    "replicates",
    "focus",
    "name",
    "calibrate",
    "trial",
    "robustness",
)


class CellSettings(NamedTuple):
    start: State
    """By dotted key. None is "off", and a researcher's own function or class is its name."""
    interventions: list[State]


class StudySettings:
    def __init__(self, scenario: str, changed: str, cells: Cells) -> None:
        """`scenario` spells out every setting. If it is damaged, the manifest's `changed` ones stand in."""
        try:
            self._tree = tomllib.loads(scenario)
        except tomllib.TOMLDecodeError:
            self._tree = tomllib.loads(changed)
        if "trial" in self._tree and "arms" not in self._tree:
            self._tree["arms"] = trial_arms(self._tree["trial"])
        self._cells = cells
        data = self._tree.get("data", {})  # an earlier version spelled out its keys, and had no data.start
        self._knows_only_the_plain_start = "encoding" in data and "start" not in data
        self.shared = stock_defaults() | _flat(
            {k: v for k, v in self._tree.items() if k not in _NOT_SETTINGS}
        )
        """The settings before the theories, the sweep and the arms change them."""
        self.shared_interventions = [_intervention(each) for each in self._tree.get("interventions", [])]
        self.ranges: dict[str, list[float]] = flatten(self._tree.get("sensitivity", {}).get("ranges", {}))
        self.theories = {name: _flat(keys) for name, keys in self._tree.get("theories", {}).items()}

    def under(self, theory: str, cells: Cells) -> "StudySettings":
        """The settings of one theory's `cells`, which all share that theory's keys."""
        own = copy.copy(self)
        own._cells, own.shared, own.theories = cells, self.shared | self.theories[theory], {}
        return own

    def of(self, cell: int) -> CellSettings:
        entry, swept = self._cells.entries[cell], {}
        arm = copy.deepcopy(self._tree.get("arms", {}).get(entry["arm"], {}))
        shared = {"interventions": copy.deepcopy(self._tree.get("interventions", []))}
        for key, value in entry["point"].items():
            if self._cells.arm_of_key(key) == entry["arm"]:
                assign(arm, key.removeprefix(f"arms.{entry['arm']}."), value)
            elif key.partition(".")[0] == "interventions":
                assign(shared, key, value)
            elif not key.startswith("arms."):
                swept[key] = value
        start = (
            self.shared
            | self.theories.get(entry.get("theory"), {})
            | _flat(swept)
            | _flat(arm.get("set", {}))
        )
        if self._knows_only_the_plain_start and start["data.interactions"]:
            start["data.start"] = "plain"
        return CellSettings(
            start,
            [
                _intervention(each)
                for each in [*(shared["interventions"] or []), *arm.get("interventions", [])]
            ],
        )

    def has_feed(self, cell: int) -> bool:
        """Whether the cell can have one at any time. A researcher's own code may bring one."""
        start, interventions = self.of(cell)
        if start["policy.slate"] != 0 or start.get("platform.agent"):
            return True
        return any("policy.slate" in each["set"] or "call" in each for each in interventions)

    def difference(self, cell: int, control: int) -> CellSettings:
        """The settings and the interventions that `cell` has and `control` has not."""
        own, other = self.of(cell), self.of(control)
        return CellSettings(
            {key: value for key, value in own.start.items() if value != other.start.get(key)},
            [each for each in own.interventions if each not in other.interventions],
        )


@cache
def stock_defaults() -> State:
    """These fill in the keys that came after a folder was written."""
    return _flat({k: v for k, v in tables(Scenario(), defaults=True).items() if k not in _NOT_SETTINGS})


def _intervention(table: State) -> State:
    given = {key: value for key, value in _plain(table).items() if value is not None}
    return given | {"set": _flat(table.get("set", {}))}


def _flat(table: State) -> State:
    return {key: value for key, value in flatten(_plain(table)).items() if value != {}}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return value[PYTHON] if PYTHON in value else {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, str):
        try:
            return float(value)  # `--set` leaves "5" where a file has 5
        except ValueError:
            return None if value == OFF else value
    return value
