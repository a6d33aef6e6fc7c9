"""How far a reader can rely on a study's answer."""

from abm.analysis.comparisons import UNCLEAR
from abm.analysis.folder import ResultFolder
from abm.visualizations.report.document import Text
from abm.visualizations.report.statements import Statements
from abm.visualizations.words.prose import counted, format_range, format_share, join_words

OF_A_MODEL = "This is a model, and no forecast for a real platform."


def certainty(say: Statements) -> list[Text]:
    findings, data = say.findings, say.data
    rows = findings.rows(findings.main_kind, findings.lead, findings.summary_shown(findings.lead))
    pairs = [row.pairs for row in rows if row.pairs]
    if not data.cells.controls and not pairs:
        pairs = data.outcomes["runs"].tolist()
    sentences = []
    if pairs:
        sentences.append(_runs(data, min(pairs), max(pairs)))
    if max(pairs, default=0) > 1:
        sentences.append(what_intervals_cover(data))
        sentences.append("Only what is clear after allowing for the number of comparisons is claimed.")
    if any(row.direction == UNCLEAR for row in rows):
        sentences.append("“No clear change” is not “no effect”: more runs may show one.")
    sentences.append(rare_endings(data))
    if len(data.cells.theories) > 1:
        sentences.append("A count of theories is no probability.")
    sentences += theories_in_evidence(data)
    if data.cells.controls and max(pairs, default=0) > 1 and not data.manifest.get("robustness"):
        sentences.append("Other rates or sizes may give another answer, which robustness = true checks.")
    return [Text(" ".join([*sentences, *repeated_theories(say), OF_A_MODEL]))]


def what_intervals_cover(data: ResultFolder) -> str:
    if data.doubt is None:
        return "Brackets give 95% intervals, for chance in the simulation alone."
    sources = ["chance in the simulation"]
    if data.draws_from_a_survey:
        sources.append("the luck of who answered the survey")
    if data.draws_from_a_fit:
        sources.append("the fit's uncertainty")
    if data.draws_from_a_calibration:
        sources.append("the calibration's uncertainty")
    has_estimates = data.draws_from_a_fit or data.draws_from_a_calibration
    limit = ", but not for a wrong theory or feed" if has_estimates else ""
    return f"Brackets give 95% intervals, for {join_words(sources)}{limit}."


def theories_in_evidence(data: ResultFolder) -> list[str]:
    """Which theories the calibration's targets allow, and how much they favour each."""
    weights = (data.manifest.get("calibration") or {}).get("weights", {})
    allowed = [f"{name} ({format_share(weight)})" for name, weight in weights.items() if weight is not None]
    ruled_out = [name for name, weight in weights.items() if weight is None]
    sentences = []
    if len(weights) > 1:
        sentences.append(f"The calibration's targets allow these theories, by weight: {join_words(allowed)}.")
    if ruled_out:
        sentences.append(f"They rule out {join_words(ruled_out)}.")
    return sentences


def rare_endings(data: ResultFolder) -> str:
    share = data.ending_counts["could_miss"].max()
    percent = f"{share:.0%}" if share >= 0.1 else f"{100 * share:.2g}%"
    return f"These runs may all have missed some other outcome, one that happens in up to {percent} of runs."


def repeated_theories(say: Statements) -> list[str]:
    return [
        f"Under {join_words(rest)} every measure is exactly as under {first}, so that is no further check."
        for first, *rest in say.findings.repeated_theories
    ]


def _runs(data: ResultFolder, fewest: int, most: int) -> str:
    planned, units = data.manifest["replicates"], "pair" if data.cells.controls else "run"
    if fewest < planned:
        found = counted(most, units) if fewest == most else f"{format_range(fewest, most)} {units}s"
        return f"The answer rests on only {found}, of the {planned:,} planned."
    subject = "Each version" if data.cells.per_theory > 1 else "The platform"
    times = "once" if most == 1 else f"{most:,} times"
    under = " under each theory" if len(data.cells.theories) > 1 else ""
    return f"{subject} was run {times}{under}."
