"""Warnings and notes that the report prints beside a study's numbers."""

from collections import Counter
from collections.abc import Iterator

from abm.analysis.folder import ResultFolder
from abm.analysis.summaries import RUN
from abm.analysis.versions import version_name
from abm.analysis.wording import counted, join_words
from abm.errors import suggestion

_CEILING_MARGIN = 0.01
"""A measure is saturated when it comes within this share of its ceiling."""
_DEPEND_ON_THE_WINDOW = ("exposure_gini", "active_creator_share", "attention_gini", "lowest_exposure")
_EARLY_END_EXPLANATION = (
    "Final values are those at that time, and a measure that has none there leaves its pair out. "
    "In means over time, counts, retention and welfare stay as they ended, and other measures leave the pair "
    "out. From then on, curves show only the runs that went on."
)


def caveats(data: ResultFolder) -> list[str]:
    """One sentence for each reason to doubt the study's results."""
    idle = data.manifest.get("idle_settings", [])
    return [
        *start_caveats(data),
        *idle[:5],
        *[f"manifest.json lists {len(idle) - 5:,} more such warnings, under idle_settings."]
        * (len(idle) > 5),
        *_run_caveats(data),
        *_saturation_caveats(data),
        *_unfired_intervention_caveats(data),
        *_no_effect_caveats(data),
        *_measure_caveats(data),
    ]


def start_caveats(data: ResultFolder) -> list[str]:
    """Reasons to doubt the starting vectors that came from data. The weightiest comes first."""
    sentences = []
    for record in data.run_records.values():
        sentences += record.get("fit_caveats", [])
        if accuracy := record["accuracy"]:
            own, popular = accuracy["taste_recall@20"], accuracy["popularity_recall@20"]
            sentences += [
                "The starting tastes predict held-out likes worse than ranking by popularity does (Recall@20 "
                f"of {own:.3f} against {popular:.3f}). Do not take them for the real users' tastes."
            ] * (own < popular)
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


def _run_caveats(data: ResultFolder) -> Iterator[str]:
    manifest = data.manifest
    for cause, count in Counter(manifest["failures"].values()).most_common(5):
        yield f"{_count_of_runs(count)} failed and {'is' if count == 1 else 'are'} left out: {cause}"
    wanted = len({entry["runs"] for entry in data.cells.entries}) * manifest["replicates"]
    if (missing := wanted - len({name for *_, name in data.runs()}) - len(manifest["failures"])) > 0:
        yield f"The study is unfinished: it lacks {_count_of_runs(missing)}."
    for cause, count in Counter(
        record["ended"] for record in data.run_records.values() if record["ended"]
    ).items():
        yield f"{_count_of_runs(count)} ended early: {cause} {_EARLY_END_EXPLANATION}"
    lacking = sum(data.focus[0] not in record["columns"] for record in data.run_records.values())
    if lacking:
        lead = data.labels.phrase(data.focus[0])
        yield f"{_count_of_runs(lacking)} did not record {lead}, so the answer leaves them out."
    if len(manifest["versions"]) > 1:
        yield "The runs were made with different package versions, which manifest.json lists."


def _saturation_caveats(data: ResultFolder) -> Iterator[str]:
    """Warn where a cell and its control both end at a measure's ceiling, which hides any difference."""
    finals = data.means[data.means["summary"] == "final"]
    for measure in dict.fromkeys([data.focus[0], *(name for name in data.focus if name in data.labels.own)]):
        if (known := data.labels.get(measure)) and known.ceiling is not None:
            near_ceiling = finals["mean"] >= known.ceiling - _CEILING_MARGIN * abs(known.ceiling)
            saturated = set(finals["cell"][(finals["measure"] == measure) & near_ceiling])
            if hidden := [
                cell for cell, control in data.cells.controls.items() if {cell, control} <= saturated
            ]:
                yield (
                    f"For {_list_of_cells(data, hidden)}, both sides of the comparison end with "
                    f"{data.labels.in_sentence(measure)} at its ceiling of {known.ceiling:g}. "
                    "A delay would show only in the mean over the run and in the curves."
                )


def _unfired_intervention_caveats(data: ResultFolder) -> Iterator[str]:
    fired = data.events.groupby(["cell", "intervention"])["replicate"].nunique().to_dict()
    for cell in data.cells.distinct(data.outcomes.index)[:50]:
        for number in range(data.cells.entries[cell]["interventions"]):
            if (count := fired.get((cell, str(number)), 0)) < (runs := int(data.outcomes["runs"][cell])):
                label, total = data.cells.label(cell) + data.cells.theory_note(cell), _count_of_runs(runs)
                yield f"In {label}, intervention {number} fired in {count} of {total}."


def _no_effect_caveats(data: ResultFolder) -> Iterator[str]:
    gaps = data.paired_differences.abs().max(axis=1).groupby("cell").max()
    if same := gaps.index[gaps == 0].tolist():
        yield (
            f"In {_list_of_cells(data, same)}, every measure is exactly the control's, "
            "so the change never took effect. Check that nothing overrides it, and that its keys apply: "
            "friends.share needs a network, for example."
        )


def _measure_caveats(data: ResultFolder) -> Iterator[str]:
    for name in (name for name in data.focus if name in _DEPEND_ON_THE_WINDOW):
        windows = data.measures.groupby(RUN)["time"].diff().round(6)
        if windows.nunique() > 1:
            yield (
                f"The level of {data.labels.in_sentence(name)} depends on the time between records, "
                f"which here runs from {windows.min():g} to {windows.max():g}. "
                "Use one record.every that divides the duration."
            )
    if data.measures["sampled"].any():
        yield "The population is large, so some measures come from a fixed sample of its agents."
    for name in data.manifest["focus"]:
        if name not in data.names:
            yield f"focus: there is no measure {name!r}. {suggestion(name, data.names)}"


def _count_of_runs(count: int) -> str:
    return counted(count, "run")


def _list_of_cells(data: ResultFolder, cells: list[int]) -> str:
    return join_words((version_name(data, cell) for cell in cells), most=4)
