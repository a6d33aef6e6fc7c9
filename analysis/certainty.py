"""How far a reader can rely on a study's answer."""

from abm.analysis.changes import Change
from abm.analysis.folder import ResultFolder

_FEW_REPLICATES = 10
_OF_A_MODEL = "These results describe a model. They are not a forecast for a real platform."


def certainty(data: ResultFolder, changes: list[Change]) -> list[str]:
    """Sentences on the estimates that the answer rests on."""
    counts = data.outcomes["runs"]
    fewest, most = int(counts.min()), int(counts.max())
    subject = "Each version" if len(data.cells) > 1 else "The platform"
    if most == 1 and not data.manifest["sensitivity"]:
        luck = "so there is no interval, and a difference may be luck. Set `replicates` higher for more runs"
        return [f"Low. {subject} was run once, {luck}.", _OF_A_MODEL]
    times = "once" if most == 1 else f"{most:,} times" if fewest == most else f"{fewest:,} to {most:,} times"
    text = f"{subject} was run {times}, and brackets hold 95% intervals."
    if most < _FEW_REPLICATES:
        text += " With so few runs, intervals are rough and miss rare outcomes."
    return [
        f"{_clearness([each for each in changes if each.pairs > 1])} {text}".strip(),
        f"The intervals cover chance in the simulation alone. {_OF_A_MODEL}",
    ]


def _clearness(changes: list[Change]) -> str:
    if not changes:
        return ""
    clear = [each for each in changes if each.direction]
    if not clear:
        widest = "Any true difference is likely to lie within the interval given"
        return (
            f"No difference in the answer is clear: each may be chance, or is too small to matter. {widest}."
        )
    least = min(clear, key=lambda each: each.agreeing / each.pairs)
    agreeing = f"{least.agreeing:,} of {least.pairs:,} paired runs"
    if len(changes) == 1:
        return f"The difference is clear: its interval excludes zero, and {agreeing} point the same way."
    if least.agreeing < least.pairs and len(clear) > 1:
        agreeing = f"at least {agreeing}"
    if len(clear) == len(changes):
        which = "Both" if len(clear) == 2 else f"All {len(clear):,}"
        return (
            f"{which} differences are clear: their intervals exclude zero, and {agreeing} point the same way."
        )
    return (
        f"Of {len(changes):,} differences, {len(clear):,} {'is' if len(clear) == 1 else 'are'} clear: the interval "
        f"excludes zero, and {agreeing} point the same way. The rest may be chance, or too small to matter."
    )
