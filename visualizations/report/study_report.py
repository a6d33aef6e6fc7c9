"""A study's report: which sections it has, and in which order."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from abm.analysis import contrasts
from abm.analysis.checks.robust_effects import Robustness
from abm.analysis.checks.trials import Trials
from abm.analysis.findings import Findings
from abm.analysis.folder import ResultFolder
from abm.errors import InputError
from abm.visualizations.figures.forest import forest_rows
from abm.visualizations.figures.marks import time_label
from abm.visualizations.figures.sphere import write_sphere_gif
from abm.visualizations.figures.study_figures import snapshots, study_figures
from abm.visualizations.report import caveats, setup, study_tables
from abm.visualizations.report.against_the_log import resemblance_section
from abm.visualizations.report.answer import answer
from abm.visualizations.report.certainty import certainty
from abm.visualizations.report.checks.robustness_sections import robustness_answer, robustness_in_full
from abm.visualizations.report.checks.trial_answer import trial_caveats
from abm.visualizations.report.checks.trial_sections import trial_opening, trial_picture, trial_tables
from abm.visualizations.report.document import (
    Block,
    Document,
    Listing,
    Picture,
    Section,
    Table,
    Text,
    made_with,
    warnings_section,
)
from abm.visualizations.report.html_page import check_formats, write_page
from abm.visualizations.report.methods.method import method
from abm.visualizations.report.ranking import ranking
from abm.visualizations.report.side_effects import side_effects
from abm.visualizations.report.statements import Statements

_MOST_ROWS_BESIDE, _MOST_PRINTED = 14, 6


def write_study_report(findings: Findings, formats: Sequence[str] = (), gif: bool = False) -> Document:
    data = findings.data
    check_formats(formats)
    if gif:
        if data.scale:
            raise InputError(
                "A GIF shows the sphere, and this study's space is flat. Its figure “positions” shows how "
                "the users move."
            )
        runs = snapshots(data)
        if not runs:
            raise InputError("A GIF needs snapshots. Run the study with --set record.snapshots=40.")
        write_sphere_gif(runs, data.path / "figures" / "sphere.gif", time_label(data))
    document = study_document(findings)
    write_page(document, data.path, formats)
    return document


def study_document(findings: Findings) -> Document:
    data, say = findings.data, Statements(findings)
    if data.manifest.get("trial"):
        return _trial_document(findings)
    robustness = Robustness(findings) if data.manifest.get("robustness") else None
    is_ranking = bool(data.manifest["sensitivity"])
    changed = [] if is_ranking else [each.largest.measure for each in findings.side_effects]
    measures = list(dict.fromkeys([*data.focus, *list(dict.fromkeys(changed))[:3]]))
    figures = study_figures(findings, measures)
    if data.cells.theories and not is_ranking:  # a panel for each theory is enough for one measure
        of_the_lead = study_figures(findings, measures[:1])
        figures |= {name: of_the_lead[name] for name in ("sweep", "measures") if name in figures}
    pictures = {name: Picture(name, each.caption, each.draw) for name, each in figures.items()}
    shown = [name for name in figures if figures[name].in_report]
    is_tall = shown[0] == "theories" and len(forest_rows(findings, findings.lead)) > _MOST_ROWS_BESIDE
    sections = [
        *(ranking(say) if is_ranking else _opening(say, robustness)),
        warnings_section(caveats.caveats(findings)),
        Section("setup", "What was simulated", setup.what_was_simulated(data), "beside"),
        Section(
            "figure", "", [] if is_tall else [replace(pictures[shown[0]], first_panel_only=True)], "beside"
        ),
        *_of_the_data(data),
        *([] if is_ranking else _tables(say)),
        *([robustness_in_full(robustness)] if robustness else []),
        Section("theories", "The theories", setup.theories(data)),
        *(Section(f"figure-{name}", figures[name].title, [pictures[name]]) for name in shown),
        Section("numbers", "The other measures", [] if is_ranking else list(_numbers(say, measures[1:]))),
        *_closing(data, "comparisons.csv, levels.csv and endings.csv"),
    ]
    others = [picture for name, picture in pictures.items() if name not in (*shown, "resemblance")]
    return Document(data.manifest["name"], sections, list(data.manifest["checksums"]), others)


def _trial_document(findings: Findings) -> Document:
    """The means over all users, which a small trial dilutes, are left to the tables."""
    data = findings.data
    trials = Trials(data)
    picture = trial_picture(trials)
    sections = [
        *trial_opening(trials),
        warnings_section([*trial_caveats(trials), *caveats.of_the_runs(findings)]),
        Section("setup", "What was simulated", setup.what_was_tried(data), "beside"),
        Section("figure", "", [replace(picture, first_panel_only=True)], "beside"),
        *_of_the_data(data),
        *trial_tables(trials),
        Section("theories", "The theories", setup.theories(data)),
        Section("figure-trial", "The trials beside the launch", [picture]),
        *_closing(data, "trial.csv"),
    ]
    return Document(data.manifest["name"], sections, list(data.manifest["checksums"]))


def _opening(say: Statements, robustness: Robustness | None) -> list[Section]:
    return [
        Section("answer", "The answer", answer(say), "opening"),
        *([robustness_answer(robustness)] if robustness else []),
        side_effects(say),
        Section("certainty", "How certain it is", certainty(say), "opening"),
    ]


def _of_the_data(data: ResultFolder) -> list[Section]:
    notes = Section("data", "The data", [Text(note) for note in caveats.notes(data)], "printed")
    return [notes, resemblance_section(data)]


def _closing(data: ResultFolder, files: str) -> list[Section]:
    return [
        Section("method", "Method", [Text(text, label=f"{heading}.") for heading, text in method(data)]),
        Section("repeat", "How to repeat it", list(_how_to_repeat(data, files))),
    ]


def _tables(say: Statements) -> list[Section]:
    lead = say.findings.lead
    tables = list(_of_measure(say, lead))
    if say.data.columns.summary(lead) == "final":
        summary = "final" if say.findings.summary_shown(lead) == "time_mean" else "time_mean"
        further = study_tables.comparisons(say, contrasts.EFFECT, lead, summary)
    else:
        further = []
    endings = study_tables.endings(say)
    is_told = len(say.findings.rows(say.findings.main_kind, lead, "final")) <= 1
    return [
        Section("comparisons", "The answer in full", tables, "body" if is_told else "printed"),
        Section("summary", "", further),
        Section(
            "changes", "Every clear change in the other measures", study_tables.side_effects(say), "printed"
        ),
        Section(
            "endings",
            "How the runs end",
            [endings],
            "printed" if len(endings.rows) <= _MOST_PRINTED else "body",
        ),
    ]


def _of_measure(say: Statements, measure: str) -> Iterator[Table]:
    findings = say.findings
    compared = study_tables.comparisons(say, findings.main_kind, measure, findings.summary_shown(measure))
    yield from compared or [study_tables.levels(say, measure)]
    yield from study_tables.comparisons(
        say, contrasts.SAME_PEOPLE, measure, say.data.columns.summary(measure)
    )


def _numbers(say: Statements, measures: list[str]) -> Iterator[Block]:
    for measure in measures:
        yield from _of_measure(say, measure)
        yield Text(say.names.measures.definition(measure), "quiet")


def _how_to_repeat(data: ResultFolder, files: str) -> Iterator[Block]:
    manifest, scenario = data.manifest, data.store.scenario()
    text = "Save the full settings below as scenario.toml, and run “abm run scenario.toml”."
    if manifest["checksums"]:
        text += " Put the input files beside it."
    if "fingerprint = " in scenario:
        text += (
            " This study uses Python code of its own, which no file contains and which may replace rules of "
            'the method, so pass that code to abm.Study.load("scenario.toml", code=[…]) instead.'
        )
    yield Text(
        f"{text} The same package versions on the same kind of machine give the same numbers. In the "
        "settings and the result files, a version is an “arm” with its values of any swept keys, and a run "
        f"is a “replicate”. The numbers of this report are in {files}."
    )
    yield Listing("scenario.toml", scenario, folded=True)
    if manifest["changed"]:
        yield Listing("The study, with its defaults left out", manifest["changed"])
    yield from made_with(manifest["versions"])
    for path, checksum in manifest["checksums"].items():
        yield Text(f"{path} has SHA-256 {checksum}.", "quiet")
