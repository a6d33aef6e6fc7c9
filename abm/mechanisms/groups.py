"""Who is in which group, and what the groups' own settings are."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from abm.arrays import Ints
from abm.engine.layers import Layer
from abm.engine.population import MOST_GROUPS, Population
from abm.errors import InputError, suggestion
from abm.kernels.draws import GROUP
from abm.settings.groups import Group
from abm.simulation.scenario import Scenario

if TYPE_CHECKING:
    from abm.simulation.wiring import Simulation

OTHERS = "others"


def founding_groups(simulation: "Simulation", population: Population) -> tuple[list[str], Ints]:
    """The groups' names, and for each founder the number of its group."""
    side, count = population.side, population.founders
    groups = getattr(simulation.scenario, side).groups
    if side in simulation.inputs.attributes:
        names, numbers = _from_file(simulation, population, groups)
    elif groups:
        shares = group_shares(groups)
        ends = np.round(np.cumsum(list(shares.values())) * count)
        places = simulation.luck.uniform(GROUP, np.arange(count), population.number).argsort().argsort()
        names, numbers = list(shares), np.searchsorted(ends[:-1], places, side="right")
    else:
        return [], np.zeros(count, np.int16)
    if len(names) > MOST_GROUPS:
        raise InputError(
            f"The {side} fall into {len(names):,} groups, and the limit is {MOST_GROUPS}. Join some, or "
            f"choose another column with {side}.attribute."
        )
    for name, size in zip(names, np.bincount(numbers, minlength=len(names)), strict=True):
        if size == 0:
            simulation.warn(f"None of the {side} is in the group {name!r}.")
    return names, numbers


def group_layers(scenario: Scenario, population: Population) -> Iterator[Layer]:
    """They lie under every intervention, so that one aimed at everybody reaches the groups too."""
    for name, group in getattr(scenario, population.side).groups.items():
        if changes := {f"{population.side}.{key}": value for key, value in group.differences().items()}:
            yield Layer("group", changes, {"group": population.group_number(name)})


def group_shares(groups: Mapping[str, Group]) -> dict[str, float]:
    rest = max(0.0, 1 - sum(group.share or 0 for group in groups.values()))
    takers = [name for name, group in groups.items() if group.share is None] or [OTHERS] * (rest > 1e-9)
    shares = {name: group.share or 0.0 for name, group in groups.items()}
    return shares | {name: shares.get(name, 0) + rest / len(takers) for name in takers}


def _from_file(
    simulation: "Simulation", population: Population, groups: Mapping[str, Group]
) -> tuple[list[str], Ints]:
    side, listed = population.side, simulation.inputs.attributes[population.side]
    ids = [population.id_of(row) for row in range(population.founders)]
    known = sum(id in listed for id in ids)
    if not known:
        raise InputError(f"{side}.attributes lists none of the {side}, whose ids are such as {ids[0]!r}.")
    if known < len(listed):
        simulation.warn(f"{side}.attributes: {len(listed) - known:,} ids not on this platform are left out.")
    if known < len(ids):
        simulation.warn(f"{side}.attributes: {len(ids) - known:,} unlisted {side} form the group {OTHERS!r}.")
    members = [listed.get(id, OTHERS) for id in ids]
    found = sorted(set(members), key=lambda name: (name == OTHERS, name))
    for name in groups:
        if name not in found:
            raise InputError(f"{side}.attributes puts nobody in {name!r}. {suggestion(name, found)}")
    numbers = {name: number for number, name in enumerate(dict.fromkeys([*groups, *found]))}
    return list(numbers), np.array([numbers[name] for name in members])
