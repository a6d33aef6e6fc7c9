"""Refusing a run that cannot fit in this computer's memory, before it takes any."""

from typing import Any

import psutil

from abm.errors import InputError
from abm.inputs import Inputs
from abm.settings.keys import lookup
from abm.settings.scenario import Scenario

_BYTES_PER_RECORD, _BYTES_PER_FEEDBACK, _BYTES_PER_TIE = 2000, 80, 500
_SNAPSHOT_COPIES = 3  # as arrays, as a table, and as a file


def memory_needed(scenario: Scenario, inputs: Inputs) -> dict[str, float]:
    """Roughly how many bytes one run takes, by the keys that would lower each part."""
    data, vector, record = inputs.data, 8 * scenario.dimensions, scenario.record
    users = len(data.tastes) if data else scenario.users.count
    creators = len(data.styles) if data else scenario.creators.count
    everybody = users + creators
    newcomers = scenario.duration * sum(
        max(_ever(scenario, f"{side}.arrival_rate")) for side in ("users", "creators")
    )
    memory = max(16, *_ever(scenario, "policy.diversity_memory"))
    snapshots = record.snapshots if isinstance(record.snapshots, int) else len(record.snapshots)
    learns = any(kind != "oracle" for kind in _ever(scenario, "recommender.kind"))
    logged = min(scenario.recommender.window, scenario.duration) * scenario.users.activity
    records = scenario.duration / record.every if record.every else 200
    return {
        "users.count, creators.count or dimensions": users * (vector + 4 * memory + 160)
        + creators * vector * (2 + min(16, 1 + users // 4096)),
        "the arrival rates or the duration": newcomers * (2 * vector + 4 * memory + 160),
        "record.snapshots": snapshots * everybody * (vector + 50) * _SNAPSHOT_COPIES,
        "recommender.window or recommender.warm_up": learns
        * users
        * max(logged, 0 if data else scenario.recommender.warm_up)
        * _BYTES_PER_FEEDBACK,
        "friends.degree": bool(scenario.friends.network)
        * users
        * min(users, scenario.friends.degree)
        / 2
        * _BYTES_PER_TIE,
        "the number of records, with a larger record.every": records * _BYTES_PER_RECORD,
    }


def check_memory(scenario: Scenario, inputs: Inputs) -> int:
    """Returns how many such runs fit at once."""
    parts, installed = memory_needed(scenario, inputs), psutil.virtual_memory().total
    if (needed := sum(parts.values())) > installed:
        raise InputError(
            f"A run would need about {needed / 1e9:,.0f} GB of memory, and this computer has "
            f"{installed / 1e9:,.0f} GB. Lower {max(parts, key=parts.__getitem__)}."
        )
    return int(installed // needed)


def _ever(scenario: Scenario, key: str) -> list[Any]:
    """A key's value at the start, and each that an intervention gives it."""
    later = [{"interventions": [], **each.set} for each in scenario.interventions if key in each.set]
    return [lookup(each, key) for each in (scenario, *map(scenario.with_settings, later))]
