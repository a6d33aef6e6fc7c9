"""Lists the figures that a study can have, gives each a title and a caption, and says which ones help it."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from abm.analysis import tradeoffs
from abm.analysis.findings import Findings
from abm.analysis.folder import ResultFolder
from abm.analysis.likeness import compared_runs
from abm.analysis.sensitivity import study_indices
from abm.measures.descriptions import CAMPS, FEEDS, family
from abm.visualizations.figures import forest, row_plots, sphere, standpoints, sweeps, trajectories
from abm.visualizations.figures.marks import cell_lines, example_cells, panels_by_theory, time_label
from abm.visualizations.figures.resemblance_figure import resemblance_figure
from abm.visualizations.words.measure_labels import NETWORK_MEASURES
from abm.visualizations.words.names import Names, theory_label

_MOST_WINDOWS = 8
RESEMBLANCE_CAPTION = "The further a curve lies above the dotted line, the more goes to a few."


class ReportFigure(NamedTuple):
    title: str
    caption: str
    draw: Callable[[], Figure]
    in_report: bool = True
    """If not, it is still drawn on request."""


def study_figures(
    findings: Findings, measures: list[str], theory: str | None = None
) -> dict[str, ReportFigure]:
    """The study's figures by file name, not yet drawn. They show `measures`, or else the study's focus.

    With `theory`, they are those that the study would have under that theory alone. The first panel of the
    first figure in the report shows the answer.
    """
    data = findings.data if theory is None else findings.data.under(theory)
    return _of_the_question(findings, data, measures, theory) | _of_the_log(data)


def _of_the_log(data: ResultFolder) -> dict[str, ReportFigure]:
    """The report shows it beside its table, and not among the other figures."""
    runs = next(iter(compared_runs(data).values()), None)
    if runs is None:
        return {}
    return {"resemblance": ReportFigure("", RESEMBLANCE_CAPTION, partial(resemblance_figure, runs), False)}


def _of_the_question(
    findings: Findings, data: ResultFolder, measures: list[str], theory: str | None
) -> dict[str, ReportFigure]:
    names = data.checked_names(measures) or data.focus
    if data.manifest["sensitivity"]:
        caption = "How much each setting moves a measure. Lines are bootstrapped 95% intervals."
        return {"sensitivity": ReportFigure("What matters", caption, partial(_sensitivity, data, names))}
    means = (
        "Means over the runs, with 95% intervals as bands." if data.manifest["replicates"] > 1 else "One run."
    )
    summaries = {name: findings.summary_shown(name) for name in names}
    if data.cells.theories:
        return _of_theories(findings, summaries, means)

    found = _of_the_sweep(data, summaries, means) if data.cells.keys else {}
    over_time = partial(trajectories.measures_figure, data, names)
    found["measures"] = ReportFigure("Over time", means + _note_on_cells_drawn(data), over_time)
    if data.cells.controls and any(forest.forest_rows(findings, name, theory) for name in names):
        found["effects"] = ReportFigure(
            "Differences",
            _forest_caption(findings, names[0], theory),
            partial(forest.forest_figure, findings, names, theory),
            in_report=not data.cells.keys and len(data.cells.controls) > 1,
        )
        found["curves"] = ReportFigure(
            "Differences over time",
            f"A curve that leaves zero and returns to it is a delay. {means}",
            partial(trajectories.curves_figure, data, names),
            in_report=summaries[names[0]] != data.columns.summary(names[0]),
        )
    if len(data.run_records) > 1:
        found["outcomes"] = ReportFigure(
            "Endings",
            "Runs of one version do not all end alike, and a mean hides that.",
            partial(row_plots.outcomes_figure, data),
            in_report=bool(data.ending_counts["cell"].duplicated().any()),
        )
    context = [name for name in data.names if name not in names and name == family(name)]
    context = [name for name in context if data.columns.topic(name) in (FEEDS, CAMPS)]
    context = [name for name in context if data.measures[name].nunique() > 1]
    if context:
        draw = partial(trajectories.measures_figure, data, context)
        found["context"] = ReportFigure("Other measures", means, draw, in_report=False)
    return found | _of_tags(data) | _of_snapshots(data, names) | _networks(data)


def _of_the_sweep(data: ResultFolder, summaries: dict[str, str], means: str) -> dict[str, ReportFigure]:
    first = next(iter(data.parts.values()))
    draw = partial(sweeps.sweep_figure, data, summaries)
    found = {"sweep": ReportFigure("Across the values tried", means + sweeps.sweep_caption(first), draw)}
    if not data.cells.theories:
        found["frontier"] = ReportFigure(
            "Trade-offs",
            "A version is on the frontier if no other is better on one axis and no worse on the other.",
            lambda: sweeps.frontier_figure(
                data, tradeoffs.frontier(data.cell_means("final"), data.polarization_measure)
            ),
            in_report=False,
        )
    return found


def _of_theories(findings: Findings, summaries: dict[str, str], means: str) -> dict[str, ReportFigure]:
    """Curves and sweeps have a panel for each measure and theory."""
    data, names = findings.data, list(summaries)
    first = next(iter(data.by_theory.values()))
    found = {
        "theories": ReportFigure(
            "The effect under each theory",
            _forest_caption(findings, names[0], None),
            partial(forest.forest_figure, findings, names),
        )
    }
    untouched = min(data.cells.controls.values(), default=0)
    labels = {
        cell: theory_label(data.cells.theory(cell))
        for cell in range(untouched, len(data.cells), data.cells.per_theory)
        if cell in data.outcomes.index
    }
    if labels:
        subject = Names(data).side(untouched) if data.cells.per_theory > 1 else "the platform"
        found["outcomes"] = ReportFigure(
            f"How {subject} ends under each theory",
            "Theories can disagree on where the platform goes before anything is changed.",
            partial(row_plots.endings_figure, data, labels),
        )
    if data.scale and _has_snapshots(first):
        caption = (
            "Histograms of the users at the first snapshot, and at the last one of each version, from up "
            "to 20 runs, with groups stacked. Each row is scaled to its own peak."
        )
        found["distributions"] = ReportFigure(
            "Where the users end under each theory",
            caption + _note_on_axes_drawn(data, standpoints.MOST_AXES),
            partial(standpoints.distributions_figure, data),
        )
    if data.cells.keys:
        found |= _of_the_sweep(data, summaries, means)
    over_time = partial(trajectories.measures_figure, data, names)
    found["measures"] = ReportFigure("Over time", means + _note_on_cells_drawn(first), over_time)
    return found


def _forest_caption(findings: Findings, measure: str, theory: str | None) -> str:
    caption, count = "The largest difference comes first.", len(forest.forest_rows(findings, measure, theory))
    if findings.data.manifest["replicates"] > 1:
        caption += " Lines are 95% intervals."
    if count > forest.MOST_ROWS:
        caption += f" {forest.MOST_ROWS} of the {count:,} comparisons are drawn."
    return caption


def _of_tags(data: ResultFolder) -> dict[str, ReportFigure]:
    count, caption = len(row_plots.tag_columns(data)), "A creator with several tags counts for each."
    if count > row_plots.MOST_TAGS:
        caption += f" These are the {row_plots.MOST_TAGS} most shown of {count}."
    return (
        {"tags": ReportFigure("Exposure by tag", caption, partial(row_plots.tags_figure, data))}
        if count
        else {}
    )


def snapshots(data: ResultFolder) -> dict[str, pd.DataFrame]:
    """The agents' snapshots in replicate 0 of a few cells, by the cell's label, under the first theory."""
    theory, data = next(iter(data.parts.items()))
    under = f": {theory_label(theory)}" if theory else ""
    runs = {
        Names(data).label(cell) + under: data.read_part(cell, 0, "agents").to_pandas()
        for cell in example_cells(data)
    }
    return {name: agents for name, agents in runs.items() if len(agents)}


def _has_snapshots(data: ResultFolder) -> bool:
    return any(len(data.read_part(cell, 0, "agents")) for cell in example_cells(data))


def _note_on_axes_drawn(data: ResultFolder, most: int) -> str:
    return f" The first {most} axes are drawn." if len(data.manifest["axes"]) > most else ""


def _of_snapshots(data: ResultFolder, names: list[str]) -> dict[str, ReportFigure]:
    found = {}
    if not _has_snapshots(data):
        return {}
    axes = data.manifest.get("axes", [])
    if axes:
        for name, kind in (("positions", "user"), ("creator_positions", "creator")):
            caption = (
                f"Each row is a histogram of the {kind}s at one time, from up to 20 runs, with groups "
                "stacked. A row has the same scale in every version."
            )
            caption += _note_on_axes_drawn(data, standpoints.MOST_AXES)
            title = f"The {kind}s along {'each axis' if len(axes) > 1 else 'the axis'}"
            found[name] = ReportFigure(title, caption, partial(standpoints.positions_figure, data, kind))
    caption = (
        "The first run of each version, on the same axes. A percentage is the share of users in one heap."
    )
    if data.scale and len(axes) == 1:
        caption = "The first run of each version. Within a row, height only keeps the marks apart."
    elif data.scale:
        caption += _note_on_axes_drawn(data, 2)
    elif len(axes) < 2:
        caption += " Agents near the centre have tastes that these two directions do not show."
    found["population"] = ReportFigure(
        "Where users and creators end",
        f"{caption} Up to {sphere.MOST_DRAWN:,} of each kind are drawn.",
        partial(standpoints.population_figure, data),
        bool(axes) or data.columns.topic(names[0]) == CAMPS,
    )
    if not data.scale:
        found["sphere"] = ReportFigure(
            "On the sphere", "", lambda: sphere.sphere_figure(snapshots(data), time_label(data)), False
        )
    return found


def _note_on_cells_drawn(data: ResultFolder) -> str:
    shown, cells = len(cell_lines(data)), len(data.cells.distinct(data.outcomes.index))
    return f" {shown} of the {cells:,} versions are drawn." if shown < cells else ""


def _sensitivity(data: ResultFolder, names: list[str]) -> Figure:
    by_title, words = {}, Names(data)
    for own, name, theory in panels_by_theory(data, names):
        label, summary = words.measures.label(name), data.columns.summary(name)
        if data.cells.controls:
            for arm, rows in study_indices(own, name, summary, of_effects=True).groupby("arm", sort=False):
                by_title[f"{label}, the effect of {arm}{theory}"] = rows
        for arm, rows in study_indices(own, name, summary).groupby("arm", sort=False):
            of_arm = f", {arm}" if len(data.cells.arms) > 1 else ""
            by_title[label + of_arm + theory] = rows
    return row_plots.sensitivity_figure(by_title, words)


def _networks(data: ResultFolder) -> dict[str, ReportFigure]:
    logs = {cell: data.graph_log(cell, 0) for cell in example_cells(data)}
    logs = {cell: log for cell, log in logs.items() if log}
    if not logs:
        return {}
    from abm.analysis.network_history import network_history
    from abm.measures.graphs import build_graph
    from abm.visualizations.figures.network import network_figure

    def statistics() -> Figure:
        history = network_history(data, [(cell, 0) for cell in logs], _MOST_WINDOWS)
        labels = {name: each.label for name, each in NETWORK_MEASURES.items()}
        return trajectories.networks_figure(data, history, labels)

    def first_and_last(log: Any) -> list[Any]:
        return [build_graph(log, *span) for span in dict.fromkeys([log.spans()[0], log.spans()[-1]])]

    return {
        "graph": ReportFigure(
            "Who was shown whom",
            "The first run, in its first and its last logged window. Agents who met often lie close "
            "together. A camp is one side of the creators' main axis.",
            lambda: network_figure({Names(data).label(n): first_and_last(log) for n, log in logs.items()}),
        ),
        "networks": ReportFigure(
            "Network statistics",
            "The first run. Modularity by chance is that of the same impressions, dealt out at random. "
            + " ".join(f"{each.label}: {each.meaning}." for each in NETWORK_MEASURES.values()),
            statistics,
        ),
    }
