"""What a calibration found, in sentences. Each states an entry of calibration.json."""

from collections.abc import Iterator

from abm.analysis.calibration import conclusions
from abm.analysis.calibration.calibration_tables import dependences
from abm.arrays import State
from abm.visualizations.words.calibration_names import estimate_words, quantity_name, setting_words
from abm.visualizations.words.key_phrases import value_words
from abm.visualizations.words.prose import counted, format_number, format_share, join_words, sentence

_STRONG_DEPENDENCE = 0.7
_MOST_DEPENDENCES = 3
_FEWEST_CONFIRMED = 0.7
_NO_FAVOURITE = 3
"""No theory is called favoured unless it has so many times the weight of another."""


def allowed_theories(record: State) -> list[State]:
    """The weightiest first."""
    return sorted((each for each in record["theories"] if each["allowed"]), key=lambda each: -each["weight"])


def headline(record: State) -> str:
    count, theories, allowed = len(record["targets"]), record["theories"], allowed_theories(record)
    targets = {1: "the target", 2: "both targets"}.get(count, f"all {count} targets")
    if not allowed:
        under = " under any of the theories" if len(theories) > 1 else ""
        return f"No setting within the ranges was found to meet {targets}{under}."
    some = "each" if len(allowed) == len(theories) else len(allowed)
    under = f" under {some} of the {len(theories)} theories" if len(theories) > 1 else ""
    return f"Some settings meet {targets}{under}."


def favour(record: State) -> Iterator[str]:
    allowed = allowed_theories(record)
    if len(record["theories"]) < 2 or not allowed:
        return
    weights = join_words(f"{each['name']} ({format_share(each['weight'])})" for each in allowed)
    if len(allowed) == 1:
        yield f"The targets allow only {allowed[0]['name']}."
    elif allowed[0]["weight"] < _NO_FAVOURITE * allowed[-1]["weight"]:
        yield f"The targets hardly tell these theories apart. Their weights are {weights}."
    else:
        yield f"By weight, the targets favour {weights}."


def unmet(record: State) -> Iterator[str]:
    """For each theory that is ruled out, which targets it misses."""
    for theory in record["theories"]:
        if theory["allowed"]:
            continue
        under = _under(theory)
        missed = list(zip(record["targets"], theory["targets"], strict=True))
        for target, found in missed:
            if found["verdict"] == conclusions.OUT_OF_REACH:
                least, most = map(format_number, found["tried"])
                yield sentence(
                    f"{under}no setting meets the target of {value_words(target['value'])} for "
                    f"{quantity_name(record, target)}: those tried gave {least} to {most}"
                )
        conflicting = [
            quantity_name(record, x) for x, found in missed if found["verdict"] == conclusions.IN_CONFLICT
        ]
        if conflicting:
            yield sentence(
                f"{under}each target can be met alone, but not all together. The closest settings miss "
                f"{join_words(conflicting)}"
            )
        if all(found["verdict"] == conclusions.MET for _, found in missed):
            yield sentence(
                f"{under}the emulators found settings, but none of them met the targets in fresh runs. Raise "
                "calibrate.samples or calibrate.waves"
            )


def estimates(record: State) -> Iterator[str]:
    """A sentence for each key, pooled over the allowed theories."""
    if not allowed_theories(record):
        return
    for key, estimate in record["estimates"].items():
        status = estimate["status"]
        if status == conclusions.PINNED:
            yield f"{key} is {estimate_words(estimate)}."
        elif status == conclusions.FREE and estimate["low"] is None:
            weights = zip(record["ranges"][key]["choices"], estimate["weights"], strict=True)
            listed = join_words(
                f"{value_words(choice)} ({format_share(weight)})" for choice, weight in weights
            )
            yield f"{key} is not pinned down. The weights of its choices are {listed}."
        elif status == conclusions.FREE:
            yield f"{key} is not pinned down: {_ends(estimate)} fit, which is nearly all of its range."
        else:
            is_open_above = status == conclusions.OPEN_ABOVE
            side, end = ("below", "top") if is_open_above else ("above", "bottom")
            text = f"{key} is pinned down only from {side}: {_ends(estimate)} fit, to the {end} of its range."
            if record["can_widen"][key][is_open_above]:
                text += " Values beyond it may fit too."
            yield text


def trade_offs(record: State) -> Iterator[str]:
    for theory in allowed_theories(record)[:1]:
        under = _under(theory)
        for one, other, correlation in dependences(record, theory)[:_MOST_DEPENDENCES]:
            if abs(correlation) >= _STRONG_DEPENDENCE:
                way = "higher" if correlation > 0 else "lower"
                yield sentence(
                    f"{under}a higher {one} fits only with a {way} {other} (a rank correlation of "
                    f"{format_number(correlation, signed=True, digits=2)})"
                )


def caveats(record: State) -> list[str]:
    sentences = list(record["warnings"])
    for theory in record["theories"]:
        under = _under(theory)
        if theory["failed"]:
            causes = " ".join(theory["causes"]) or "Their runs had no value for a target."
            lost = f"{theory['failed']:,} of the {counted(theory['tried'], 'setting')} tried gave no result"
            sentences.append(f"{sentence(f'{under}{lost}, which counts as a miss')} {causes}")
        if theory["allowed"] and theory["confirmed"] < _FEWEST_CONFIRMED:
            sentences.append(
                sentence(
                    f"{under}only {format_share(theory['confirmed'])} of the accepted settings met every "
                    "target in fresh runs. The targets are barely met, or the emulators need more "
                    "calibrate.samples"
                )
            )
        for quantity, found in zip(record["predictions"], theory["predictions"], strict=False):
            if found["lacking"]:
                sentences.append(
                    sentence(
                        f"{under}the prediction of {quantity_name(record, quantity)} leaves out "
                        f"{counted(found['lacking'], 'setting')} whose runs had no value"
                    )
                )
    return sentences


def doubts(record: State) -> list[str]:
    """What a caller from Python must not miss."""
    return [*([] if allowed_theories(record) else [headline(record)]), *unmet(record), *caveats(record)]


def _under(theory: State) -> str:
    return f"under {theory['name']}, " if theory["name"] else ""


def _ends(estimate: State) -> str:
    width = estimate["high"] - estimate["low"]
    return f"values from {setting_words(estimate['low'], width)} to {setting_words(estimate['high'], width)}"
