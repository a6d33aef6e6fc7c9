"""Which stretch of its runs a study judges."""

import math
from collections.abc import Sequence

from abm.errors import InputError
from abm.measures.period import Period
from abm.run.scenario import Scenario
from abm.settings.keys import tables
from abm.settings.record_keys import usual_interval


def given_period(given: float | tuple[float, float], scenarios: Sequence[Scenario]) -> Period:
    period = Period(*given) if isinstance(given, tuple) else Period(given)
    for scenario in scenarios:
        end = scenario.duration if period.end is None else period.end
        if not period.start < end <= scenario.duration:
            raise InputError(
                f"period cannot be from {period.start:g} to {end:g}: it must start before it ends, and lie "
                f"within the duration, {scenario.duration:g}."
            )
        in_rounds = scenario.timing.mode == "rounds"
        if in_rounds and (period.start % 1 or end % 1):
            raise InputError("period counts rounds, so it needs whole numbers.")
        every = scenario.record.every or usual_interval(scenario.duration, in_rounds)
        if end < scenario.duration and round(end / every, 9) % 1:
            raise InputError(
                f"period cannot end at {end:g}, where there is no record. Choose a multiple of record.every, "
                f"which is {every:g}."
            )
    return period


def usual_period(pairs: Sequence[tuple[Scenario, Scenario]], scenarios: Sequence[Scenario]) -> Period:
    """From when the two sides of any comparison can first differ. With none, from the first intervention."""
    times = [time for pair in pairs for time in _changes_between(*pair)]
    if not pairs:
        times = [each.at for scenario in scenarios for each in scenario.interventions]
    start = min(times, default=0.0)
    if any(scenario.timing.mode == "rounds" for scenario in scenarios):
        start = float(math.ceil(start))
    return Period(start if all(start < scenario.duration for scenario in scenarios) else 0.0)


def _changes_between(one: Scenario, other: Scenario) -> list[float]:
    """The times of what sets two scenarios apart. An attack is an intervention at its own start."""
    times = [each.at for each in one.interventions if each not in other.interventions]
    times += [each.at for each in other.interventions if each not in one.interventions]
    for name, value in one:
        if name in ("name", "record", "interventions") or value == getattr(other, name, None):
            continue
        if name == "attack":
            times += [each.attack.start for each in (one, other) if each.attack.kind]
        elif tables(value, defaults=True) != tables(getattr(other, name, None), defaults=True):
            times.append(0.0)
    return times
