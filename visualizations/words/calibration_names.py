"""What a calibration's report calls its targets and its numbers."""

import math

from abm.analysis.folder import declared_measure
from abm.arrays import State
from abm.visualizations.words.key_phrases import moment, value_words
from abm.visualizations.words.measure_labels import MeasureLabels
from abm.visualizations.words.prose import format_with_interval, quoted


def quantity_name(record: State, quantity: State) -> str:
    """Such as "user division at round 50, “top-5” minus “baseline”"."""
    if quantity["name"]:
        return str(quantity["name"])
    labels = MeasureLabels({name: declared_measure(each) for name, each in record["measures"].items()})
    text = labels.phrase(quantity["measure"])
    if quantity["time"] is not None:
        text += f" at {moment(quantity['time'], record['timing'])}"
    if quantity["against"]:
        return f"{text}, {quoted(quantity['arm'])} minus {quoted(quantity['against'])}"
    return f"{text} in {quoted(quantity['arm'])}" if len(record["arms"]) > 1 else text


def setting_words(value: object, width: float = math.inf) -> str:
    """A key's value, to three digits or to as many as an interval of this `width` needs."""
    if not isinstance(value, float) or value == 0:
        return value_words(value)
    scale = min(abs(value), 10 * width or math.inf)
    return value_words(round(value, 2 - math.floor(math.log10(scale))))


def estimate_words(estimate: State) -> str:
    if estimate["low"] is None:
        return "none" if estimate["value"] is None else value_words(estimate["value"])
    width = estimate["high"] - estimate["low"]
    return "{} ({} to {})".format(*(setting_words(estimate[end], width) for end in ("value", "low", "high")))


def simulated_words(found: State) -> str:
    return (
        "no value"
        if found["value"] is None
        else format_with_interval(found["value"], found["low"], found["high"])
    )


def range_words(given: State) -> str:
    if "choices" in given:
        return ", ".join(map(value_words, given["choices"]))
    text = f"{value_words(given['low'])} to {value_words(given['high'])}"
    return f"{text}, on a log scale" if given["log"] else text
