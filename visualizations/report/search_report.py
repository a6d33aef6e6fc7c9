"""A search's report: which sections it has, and its tables."""

from collections.abc import Iterator
from functools import partial

from abm.analysis.search_folder import CONTROL, SearchFolder
from abm.visualizations.figures.search_figures import ranges_figure, trade_off_figure
from abm.visualizations.report import search_findings as findings
from abm.visualizations.report import setup, study_tables
from abm.visualizations.report.against_the_log import resemblance_section
from abm.visualizations.report.caveats import notes
from abm.visualizations.report.document import (
    Block,
    Document,
    Link,
    Listing,
    Picture,
    Section,
    Table,
    Text,
    made_with,
    warnings_section,
)
from abm.visualizations.report.side_effects import side_effects
from abm.visualizations.report.statements import Statements, estimate
from abm.visualizations.words.key_phrases import value_words
from abm.visualizations.words.prose import format_number
from abm.visualizations.words.search_names import SearchNames


def search_document(data: SearchFolder) -> Document:
    say, has_one_winner = Statements(data.findings[data.answer]), len(data.winners) == 1
    trade_off = Picture("trade_off", _trade_off_caption(data), partial(trade_off_figure, data))
    ranges = Picture(
        "ranges",
        "Each mark is a trial, on the search's own seeds. If good trials spread across a panel, the exact "
        "value of that key matters little.",
        partial(ranges_figure, data),
    )
    searched = [
        Text(findings.question(data)),
        *setup.what_was_simulated(data.answer)[: 3 if has_one_winner else 2],
    ]
    sections = [
        Section("answer", "The answer", list(_answer(data)), "opening"),
        *([side_effects(say)] if has_one_winner else []),
        Section("certainty", "How certain it is", [Text(findings.certainty(data))], "opening"),
        warnings_section(findings.caveats(data)),
        Section("setup", "What was searched", searched, "beside"),
        Section("data", "The data", [Text(note) for note in notes(data.answer)], "printed"),
        resemblance_section(data.answer),
        Section("trade-off", "The trade-off", [trade_off, _policies(data)], "printed"),
        Section("theories", f"Trial {data.best}, theory by theory", _by_theory(data), "printed"),
        Section(
            "changes",
            "Every clear change in the other measures",
            study_tables.side_effects(say) if has_one_winner else [],
            "printed",
        ),
        Section("ranges", "Where the search looked", [ranges]),
        Section("repeat", "Files, and how to repeat it", list(_how_to_repeat(data))),
    ]
    return Document(data.record["name"], sections, list(data.answer.manifest["checksums"]))


def _answer(data: SearchFolder) -> Iterator[Text]:
    yield Text(findings.headline(data), "headline")
    feasibility = findings.feasibility(data)
    if feasibility:
        yield Text(feasibility, "headline" if data.trials.feasible.sum() == 1 else "item")
    for text in findings.evidence(data):
        yield Text(text, "item")
    yield Text(" ".join(map(SearchNames(data).measures.definition, data.summaries)).strip(), "quiet")


def _policies(data: SearchFolder) -> Table:
    """The control, and each trial that was run again."""
    trials, names = data.trials, SearchNames(data)
    goals = {goal.measure: goal for goal in (*trials.traded, *trials.constraints, *trials.objectives)}
    shown = [goals[name] for name in data.summaries]
    control = ["control"]
    for goal in shown:
        control.append("100%" if goal.relative else format_number(data.worst(CONTROL, goal)[1].mean))
    rows = [control]
    for trial in data.fresh_trials:
        name = f"trial {trial}"
        if [trial] == data.winners:
            name += ", the best" if data.feasible else ", the closest"
        settings = [
            f"{names.symbol(key)} = {value_words(value)}" for key, value in data.settings(trial).items()
        ]
        figures = [findings.figure(data.worst(trial, goal)[1], goal) for goal in shown]
        rows.append([f"{name}: {', '.join(settings)}", *figures])
    headings = ["policy", *map(names.goal, shown)]
    if trials.constraints:
        headings.append("constraints")
        for row, trial in zip(rows, (CONTROL, *data.fresh_trials), strict=True):
            row.append(data.worst_verdict(trial, trials.constraints))
    note = "Each measure is taken under its own worst theory." if data.record["theories"] else ""
    return Table(headings, rows, note=note)


def _by_theory(data: SearchFolder) -> list[Table]:
    if not data.record["theories"]:
        return []
    names, first, best = SearchNames(data), data.trials.objectives[0], data.best
    bounded = list({goal.measure: goal for goal in data.trials.constraints}.values())
    rows = []
    for theory in data.theories:
        change = data.change(best, first.measure, theory)
        row = [
            theory,
            findings.figure(data.estimate(best, first, theory)),
            estimate(change) if change else "n/a",
        ]
        rows.append(row + [findings.figure(data.estimate(best, goal, theory), goal) for goal in bounded])
    return [Table(["theory", names.goal(first), "change from the control", *map(names.goal, bounded)], rows)]


def _trade_off_caption(data: SearchFolder) -> str:
    trials, has_several = data.trials, len(data.trials.objectives) > 1
    caption = (
        "Grey marks are the trials, on the search's own seeds. The others are on fresh seeds, with 95% "
        "intervals."
    )
    if not trials.front:
        return (
            f"{caption} There is no curve, since no trial kept the "
            f"{'' if has_several else 'other '}constraints."
        )
    respects = "every objective" if has_several else "both measures"
    caption += f" The curve joins the trials that no other beats in {respects}."
    again = [trial for trial in trials.front if trial in data.fresh_trials]
    if again != trials.front:
        caption += f" Of those {len(trials.front)} trials, {len(again)} were run again."
    return caption


def _how_to_repeat(data: SearchFolder) -> Iterator[Block]:
    record = data.record
    study = record["conclusion"]["studies"][0]["folder"]
    yield Link(
        "The report of the study on fresh seeds shows the measures over time, and the rules.",
        f"{study}/report.html",
    )
    files = "estimates.csv has the figures on fresh seeds, and trials.csv has every trial."
    if data.feasible:
        files += " best.toml is that study, ready to edit or to run with more replicates."
    yield Text(files)
    method = f"Optuna's tree-structured Parzen estimator proposed the trials, {record['batch']} at a time"
    if len(data.trials) > 25 and len(data.trials.objectives) == 1:
        method += ", in turns with small steps from the best so far"
    method += ". To repeat the search, save these settings as search.toml, and run “abm search search.toml”."
    if "fingerprint = " in record["scenario"]:
        method += (
            " This search uses Python code of its own, which no file contains, so pass that code to "
            'abm.Search.load("search.toml", code=[…]) instead.'
        )
    yield Text(method)
    yield Listing("search.toml", record["scenario"])
    yield from made_with(record["versions"])
