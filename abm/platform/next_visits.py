"""Looking ahead to the visits that come next, for a learner who chooses their slates from outside the run."""

import math

import numpy as np

from abm.arrays import Ints
from abm.platform.agent import Platform, parts_of
from abm.state.log import Responses

_GRAIN = 1e-9
"""The clock stops only at multiples of this."""
LONGEST_CONTINUOUS_RUN = 1_000_000
"""Much later, floats cannot tell such multiples apart."""


def last_stop(time: float) -> float:
    """The latest time, up to this one, at which the clock can stop."""
    nearest = round(time, 9)
    return nearest if nearest <= time else round(nearest - _GRAIN, 9)


def next_visitors(platform: Platform) -> tuple[Ints, float]:
    """Handle the events that are left at this instant. Returns who visits now, and a time to run until.

    Nobody else visits before that time, and there is no event.
    """
    agents = parts_of(platform).behaviour
    clock = agents.clock
    model = platform.model
    while not model.ended and clock.advance(clock.now, lambda _: None, through=math.inf):
        model._refresh()
    if clock.whole_times:
        return agents.active_users(), clock.now + 1
    present = agents.users.present
    due = agents.users.records["due"][present]
    soon = round(clock.now + _GRAIN, 9)
    if (due < soon).any():
        return present[due < soon], soon
    events = [time for _, time in clock.state()["events"]]
    return present[:0], last_stop(float(min([due.min(initial=model.scenario.duration), *events])))


def foreseen_responses(platform: Platform, user: int, slate: Ints) -> Responses:
    """What one of `next_visitors` will make of this slate. Its draws have an address, so they come again."""
    agents = parts_of(platform).behaviour
    records = agents.users.records
    before = records[user].copy()
    try:
        records["turns"][user] += not agents.clock.whole_times  # as when its visit begins
        return agents.respond(np.array([user]), slate[None])
    finally:
        records[user] = before
