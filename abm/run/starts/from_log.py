"""What a run takes from the log behind `data.interactions` or `data.fit`, beside the vectors."""

import numpy as np

from abm.arrays import Ints
from abm.run.inputs import Inputs
from abm.run.scenario import Scenario
from abm.settings.core import left_to_the_file
from abm.state.context import Context


def with_logged_values(scenario: Scenario, inputs: Inputs) -> Scenario:
    """The settings of a run, in which no key is left to the file any more."""
    keys = left_to_the_file(scenario)
    if not keys:
        return scenario
    is_once_only = inputs.counts is not None and inputs.counts.is_once_only
    has_posts = scenario.creators.post_rate is not None
    values = {"policy.repeats": not (is_once_only or has_posts), "users.like_sharpness": inputs.sharpness}
    return scenario.with_settings({key: values[key] for key in keys})


def give_traits(context: Context, inputs: Inputs) -> None:
    if traits := inputs.fitted or inputs.traits:
        context.users.traits["activity"] = np.log(traits["activity"])
        context.creators.traits["quality"] = traits["quality"]


def logged_likes(context: Context, inputs: Inputs) -> Ints | None:
    """The likes with which the log lets the founders start, if it does."""
    return inputs.counts.likes if inputs.counts and _has_a_past(context, inputs) else None


def give_consumption(context: Context, inputs: Inputs) -> None:
    """Repeats are always counted, to compare them with the log's.

    Where the log has none, what it holds counts as consumed. Where it has some, users start afresh, or the
    run would have more repeats than a log that it imitates perfectly.
    """
    if not (inputs.data and inputs.counts):
        return
    context.consumption.track()
    if inputs.counts.is_once_only and _has_a_past(context, inputs):
        met = inputs.data.met()
        context.consumption.fill(np.diff(met.indptr), met.indices)


def _has_a_past(context: Context, inputs: Inputs) -> bool:
    """Posts are new, and a plain start takes only the vectors."""
    return bool(inputs.fitted or inputs.traits) and not context.items.are_posts
