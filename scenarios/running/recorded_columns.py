"""Finding out which measures a scenario will record, before anything runs."""

import warnings
from collections.abc import Iterable

from abm.errors import Caveat, InputError, suggestion
from abm.model import Driver, model_from, view_of
from abm.run.inputs import InputCache
from abm.run.scenario import Scenario


def columns_of(scenario: Scenario, inputs: InputCache) -> list[str]:
    """The measures in a first record. They depend on the groups, tags and components, so a model is built."""
    with warnings.catch_warnings(action="ignore", category=Caveat):  # the runs will raise them
        model = model_from(scenario, inputs.load(scenario), replicate=0)
    columns = view_of(model).columns
    Driver(model).release()
    return columns


def check_measures(where: str, names: Iterable[str], columns: list[str]) -> None:
    for name in names:
        if name not in columns:
            raise InputError(f"{where}: this scenario has no measure {name!r}. {suggestion(name, columns)}")
