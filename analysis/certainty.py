"""How far a reader can rely on a study's answer."""

from abm.analysis.changes import Change
from abm.analysis.folder import ResultFolder

_FEW_REPLICATES = 10
_OF_A_MODEL = "This is a model, and no forecast for a real platform."


def certainty(data: ResultFolder, changes: list[Change]) -> list[str]:
    """Sentences on the estimates that the answer rests on."""
    counts = data.outcomes["runs"]
    fewest, most = int(counts.min()), int(counts.max())
    subject = "Each version" if len(data.cells) > 1 else "The platform"
    each = " under each theory" * (len(data.cells.theories) > 1)
    if most == 1 and not data.manifest["sensitivity"]:
        luck = "so there is no interval, and a difference may be luck. For more runs, set replicates higher"
        return [f"Uncertain. {subject} was run once{each}, {luck}.", _OF_A_MODEL]
    times = "once" if most == 1 else f"{most:,} times" if fewest == most else f"{fewest:,} to {most:,} times"
    text = f"{subject} was run {times}{each}, and brackets hold 95% intervals."
    if data.manifest["sensitivity"]:
        return [f"{text} They cover the luck of which combinations were tried.", _OF_A_MODEL]
    if data.fit_errors is None:
        text += " They cover only chance in the simulation."
    else:
        text += (
            " They cover chance in the simulation and the fit's uncertainty, but not a wrong theory or feed."
        )
    if most < _FEW_REPLICATES:
        text += " With so few runs they are rough, and miss rare outcomes."
    return [
        f"{_clearness([each for each in changes if each.pairs > 1])} {text}".strip(),
        _OF_A_MODEL,
    ]


def brief_certainty(data: ResultFolder, changes: list[Change]) -> str:
    """`certainty` in one short sentence."""
    runs, known = int(data.outcomes["runs"].max()), [each for each in changes if each.pairs > 1]
    if not known:
        return "It has no 95% interval, so it may be luck." if runs == 1 else ""
    clear, basis = (
        sum(bool(each.direction) for each in known),
        f"at 95%, from up to {runs:,} runs of a version",
    )
    if data.outcomes["runs"].min() == runs:
        basis = f"at 95%, from {runs:,} runs of each version"
    basis += " under each theory" * (len(data.cells.theories) > 1)
    if len(known) == 1:
        return f"The difference is {'clear' if clear else 'not clear'} {basis}."
    return f"{clear:,} of {len(known):,} differences {'is' if clear == 1 else 'are'} clear {basis}."


def _clearness(changes: list[Change]) -> str:
    if not changes:
        return ""
    if not (clear := [each for each in changes if each.direction]):
        return "No difference in the answer is clear: it may be chance, or is too small to matter."
    least = min(clear, key=lambda each: each.agreeing / each.pairs)
    agreeing = "at least " * (least.agreeing < least.pairs and len(clear) > 1)
    why = (
        f"the interval excludes zero, and {agreeing}{least.agreeing:,} of {least.pairs:,} runs agree in sign."
    )
    if len(changes) == 1:
        return f"The answer's difference is clear: {why}"
    if len(clear) == len(changes):
        return f"Each of the answer's {len(clear):,} differences is clear: {why}"
    some = f"{len(clear):,} {'is' if len(clear) == 1 else 'are'}"
    return f"Of the answer's {len(changes):,} differences, {some} clear: {why} The rest may be chance."
