"""`Model.set`: a change that is made now, to one value for all or to an array with a value for each agent."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from abm.errors import Caveat, InputError
from abm.run.idleness import idle_changes
from abm.run.interventions import BY_HAND
from abm.run.memory import check_memory
from abm.run.wiring import Simulation
from abm.settings.core import check_intervention
from abm.settings.explain import field_of, options
from abm.settings.intervention_keys import at
from abm.settings.keys import flatten, lookup
from abm.settings.scope import side_of
from abm.settings.wording import describe_changes
from abm.state.layers import Layer

_SAMPLER_KEYS = {
    "policy.beta": float,
    "policy.top_k": int,
    "policy.threshold": float,
    "policy.uniform_traffic": float,
}
"""The keys that change only how a slate is drawn, and no rule or array of the agents, with their types."""


def set_by_hand(simulation: Simulation, changes: Mapping[str, Any], who: Any) -> None:
    settings: Any = simulation.context.settings
    simulation.context.clock.check_between_visits()
    given = flatten(changes) if isinstance(changes, Mapping) else {}
    arrays = {key: value for key, value in given.items() if _is_array(type(settings), key, value)}
    for key, values in arrays.items():
        if isinstance(values, pd.Series) or isinstance(who, set | frozenset):
            raise InputError(
                f"{key}: it is not clear which value is whose. Pass a list or a NumPy array, and the "
                "ids as a "
                "list in `who`, such as who=list(series.index)."
            )
    # In the checks that a plain change gets, an array is stood in for by its median.
    typical = {key: np.sort(values)[len(values) // 2].item() for key, values in arrays.items()}
    change = at(0, given | typical if arrays else changes, who=who)
    check_intervention(settings, change)
    check_memory(settings.with_settings({"interventions": [change]}), simulation.inputs)
    plain = {key: value for key, value in change.set.items() if key not in arrays}
    simulation.interventions.set_by_hand(plain, arrays, change.who)

    def in_force(key: str) -> list[Any]:
        population = simulation.context.population(side_of([key]))
        return [lookup(simulation.context.settings, key), *population.values_of(key)]

    for sentence in idle_changes(settings, change.set, in_force):
        warnings.warn(sentence, Caveat, stacklevel=3)


def set_checked(simulation: Simulation, changes: dict[str, Any]) -> None:
    """As `set_by_hand` for everybody, but quicker, for values that are known to be allowed."""
    context = simulation.context
    settings: Any = context.settings
    if settings.components or any(
        type(value) is not _SAMPLER_KEYS.get(key) for key, value in changes.items()
    ):
        simulation.interventions.set_by_hand(changes, {}, None)
        return
    simulation.refresh()
    policy = settings.policy.model_copy(update={k.removeprefix("policy."): v for k, v in changes.items()})
    context.layers.add_checked(Layer(BY_HAND, dict(changes)), settings.model_copy(update={"policy": policy}))
    simulation.refresh(agents=False)
    context.notes.log(BY_HAND, "set", describe_changes(changes))


def _is_array(scenario: Any, key: str, value: Any) -> bool:
    field = field_of(scenario, key)
    numeric = field is not None and {int, float, bool} >= set(options(field.annotation)) - {type(None)}
    listed = isinstance(value, list | tuple | pd.Series) or (
        isinstance(value, np.ndarray) and value.ndim == 1
    )
    return (
        numeric
        and listed
        and len(value) > 0
        and np.asarray(value).dtype.kind in "biuf"
        and np.ndim(value) == 1
    )
