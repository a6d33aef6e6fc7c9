"""Warnings and notes that the report prints beside a study's numbers."""

from collections import Counter
from collections.abc import Iterator

from abm.analysis.findings import Findings
from abm.analysis.folder import ResultFolder
from abm.errors import suggestion
from abm.visualizations.figures.fonts import font_caveats
from abm.visualizations.report.against_the_log import resemblance_caveats
from abm.visualizations.words.names import Names
from abm.visualizations.words.prose import counted, join_words, quoted

_CEILING_MARGIN = 0.01
"""A measure is saturated when it comes within this share of its ceiling."""
_MOST_ALIKE = 5


def caveats(findings: Findings) -> list[str]:
    """One sentence for each reason to doubt the study's results."""
    return [*of_the_runs(findings), *_saturation_caveats(findings.data, Names(findings.data))]


def of_the_runs(findings: Findings) -> list[str]:
    """Those that hold whichever measure a report leads with."""
    data, names = findings.data, Names(findings.data)
    idle = data.manifest.get("idle_settings", [])
    if len(idle) > _MOST_ALIKE:
        rest = len(idle) - _MOST_ALIKE
        idle = [*idle[:_MOST_ALIKE], f"manifest.json lists {rest:,} more such warnings, under idle_settings."]
    return [
        *resemblance_caveats(data),
        *start_caveats(data),
        *idle,
        *_run_caveats(data, names),
        *_exhaustion_caveats(data, names),
        *_unfired_intervention_caveats(data, names),
        *_no_effect_caveats(findings, names),
        *_measure_caveats(data),
        *font_caveats(_names_in_figures(data, names)),
    ]


def start_caveats(data: ResultFolder) -> list[str]:
    """Reasons to doubt the starting vectors that came from data. The weightiest comes first."""
    sentences = []
    for record in data.run_records.values():
        sentences += record.get("fit_caveats", [])
        accuracy = record["accuracy"]
        if accuracy and accuracy["taste_recall@20"] < accuracy["popularity_recall@20"]:
            sentences.append(
                "The starting tastes predict held-out likes worse than ranking by popularity does "
                f"(Recall@20 of {accuracy['taste_recall@20']:.3f} against "
                f"{accuracy['popularity_recall@20']:.3f}). Do not take them for the real users' tastes."
            )
    return list(dict.fromkeys(sentences))


def notes(data: ResultFolder) -> list[str]:
    """Sentences on how the data was read and fitted, and the warnings that the runs raised."""
    records = data.run_records.values()
    sentences = list(dict.fromkeys(note for record in records for note in record["notes"]))
    for accuracy in {str(record["accuracy"]): record["accuracy"] for record in records}.values():
        if accuracy:
            sentences.append(
                f"On held-out likes the starting fit has Recall@20 {accuracy['recall@20']:.3f} "
                f"({accuracy['taste_recall@20']:.3f} from its tastes and styles alone), against "
                f"{accuracy['popularity_recall@20']:.3f} for ranking by popularity."
            )
    return sentences


def _run_caveats(data: ResultFolder, names: Names) -> Iterator[str]:
    manifest, records = data.manifest, data.run_records.values()
    for cause, count in Counter(manifest["failures"].values()).most_common(_MOST_ALIKE):
        yield f"{counted(count, 'run')} failed and {'is' if count == 1 else 'are'} left out: {cause}"
    wanted = len({entry["runs"] for entry in data.cells.entries}) * manifest["replicates"]
    missing = wanted - len({name for *_, name in data.runs()}) - len(manifest["failures"])
    if missing > 0:
        yield f"The study is unfinished: it lacks {counted(missing, 'run')}."
    for cause, count in Counter(record["ended"] for record in records if record["ended"]).items():
        yield (
            f"{counted(count, 'run')} ended early: {cause} From then on, curves show only the runs that "
            "went on."
        )
    lacking = sum(data.focus[0] not in record["columns"] for record in records)
    if lacking:
        lead = names.measures.phrase(data.focus[0])
        yield f"{counted(lacking, 'run')} did not record {lead}, so the answer leaves them out."
    if not data.periods:
        yield (
            "These runs are from before summaries were corrected. So means cover the whole run, and those of "
            "measures that count visits depend on record.every. Run the same study again to correct them."
        )
    if len(manifest["versions"]) > 1:
        yield "The runs were made with different package versions, which manifest.json lists."


def _exhaustion_caveats(data: ResultFolder, names: Names) -> Iterator[str]:
    """Say how often users had consumed everything, however rarely, and also before the judged period."""
    if "exhausted_share" not in data.names or "exhausted_share" in data.columns.own:
        return
    highest = data.measures.groupby("cell")["exhausted_share"].max()
    cells = data.cells.distinct(highest.index[highest > 0])
    if not cells:
        return
    shares = data.cell_means("time_mean")["exhausted_share"][cells].fillna(0)
    least, most = (f"{float(f'{100 * share:.2g}'):g}%" for share in (shares.min(), shares.max()))
    often = least if least == most else f"{least} to {most}"
    when = f"in {often} of the visits that the study judges" if shares.any() else "outside the judged period"
    where = f"In {_listed(names, cells)}, a" if len(cells) < len(data.cells.distinct(highest.index)) else "A"
    yield (
        f"{where} user had already consumed all that the feed could show, and so got a shorter slate or "
        f"none, {when} (exhausted_share)."
    )


def _saturation_caveats(data: ResultFolder, names: Names) -> Iterator[str]:
    """Warn where a cell and its control both end at a measure's ceiling, which hides any difference."""
    finals = data.means[data.means["summary"] == "final"]
    for measure in dict.fromkeys([data.focus[0], *(name for name in data.focus if name in data.columns.own)]):
        known = data.columns.get(measure)
        if known is None or known.ceiling is None:
            continue
        near_ceiling = finals["mean"] >= known.ceiling - _CEILING_MARGIN * abs(known.ceiling)
        saturated = set(finals["cell"][(finals["measure"] == measure) & near_ceiling])
        hidden = [cell for cell, control in data.cells.controls.items() if {cell, control} <= saturated]
        if hidden:
            yield (
                f"For {_listed(names, hidden)}, both sides of the comparison end with "
                f"{names.measures.in_sentence(measure)} at its ceiling of {known.ceiling:g}. "
                "If one gets there later, only the mean over the run and the curves show it."
            )


def _unfired_intervention_caveats(data: ResultFolder, names: Names) -> Iterator[str]:
    fired = data.events.groupby(["cell", "intervention"])["replicate"].nunique().to_dict()
    unfired = []
    for cell in data.cells.distinct(data.outcomes.index):
        runs = int(data.outcomes["runs"][cell])
        for number in range(data.cells.entries[cell]["interventions"]):
            count = fired.get((cell, str(number)), 0)
            if count < runs:
                unfired.append((cell, f"intervention {number} fired in {count} of {counted(runs, 'run')}"))
    for cell, text in unfired[:_MOST_ALIKE]:
        yield f"In {names.full_label(cell)}, {text}."
    if len(unfired) > _MOST_ALIKE:
        yield f"{len(unfired) - _MOST_ALIKE:,} more did not fire in every run, as events.csv shows."


def _no_effect_caveats(findings: Findings, names: Names) -> Iterator[str]:
    if findings.unchanged_cells:
        yield (
            f"In {_listed(names, findings.unchanged_cells)}, every measure is exactly the control's, "
            "so the change never took effect. Check that nothing overrides it, and that its keys apply."
        )


def _measure_caveats(data: ResultFolder) -> Iterator[str]:
    if data.measures["sampled"].any():
        yield "The population is large, so some measures come from a fixed sample of its agents."
    for name in data.manifest["focus"]:
        if name not in data.names:
            yield f"focus: there is no measure {name!r}. {suggestion(name, data.names)}"


def _names_in_figures(data: ResultFolder, names: Names) -> list[str]:
    """The researcher's own text that a figure may show. Columns name the groups, the axes and the tags."""
    values = [names.value(value) for key in data.cells.keys for value in data.cells.tried(key)]
    return [*data.cells.arms, *data.cells.theories, *values, *map(names.measures.label, data.names)]


def _listed(names: Names, cells: list[int]) -> str:
    return join_words((quoted(names.full_label(cell)) for cell in cells), most=4)
