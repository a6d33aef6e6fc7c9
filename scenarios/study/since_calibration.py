"""Whether a study still has the platform that its calibration was made on."""

import tomllib
from typing import Any

from abm.run.scenario import Scenario
from abm.scenarios.study.design import Design, as_given
from abm.settings.keys import flatten, tables
from abm.settings.wording import describe

_OF_THE_PLATFORM = ("dimensions", "space", "users", "creators", "posts", "policy", "recommender", "friends")


def changed_since_calibration(design: Design) -> list[str]:
    """A warning, if the scenario's values are not the calibration's. Its arms may change anything."""
    if design._accepted is None:
        return []
    then, now = _values(design._accepted.calibrated_on), _values(as_given(design))
    usual = flatten(tables(Scenario(), defaults=True))
    keys = [key for key in then | now if key not in design._accepted.keys]
    then, now = usual | then, usual | now
    changed = [f"{key} was {describe(then.get(key))}" for key in keys if then.get(key) != now.get(key)]
    if not changed:
        return []
    return [
        f"In the calibration {', and '.join(changed)}. With this study's values, the accepted settings may "
        "no longer meet the targets."
    ]


def _values(toml: str) -> dict[str, Any]:
    return flatten({name: value for name, value in tomllib.loads(toml).items() if name in _OF_THE_PLATFORM})
