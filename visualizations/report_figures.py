"""Chooses the figures that suit a study, and gives each a title and a caption."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from abm.analysis import tradeoffs
from abm.analysis.folder import ResultFolder
from abm.analysis.tables import Tables
from abm.visualizations import comparisons, sphere, sweeps, trajectories
from abm.visualizations.layout import cell_lines, evenly_spaced

_CONTEXT = ("camp_balance", "active_creator_share", "feed_entropy", "like_rate", "exposure_gini", "agreement")
_MOST_RUNS, _MOST_WINDOWS = 4, 8


class ReportFigure(NamedTuple):
    title: str
    caption: str
    draw: Callable[[], Figure]


def report_figures(tables: Tables, measures: list[str]) -> dict[str, ReportFigure]:
    """The study's figures by file name, not yet drawn. They show `measures`, or else the study's focus."""
    data, found = tables._data, {}
    names = data.checked_names(measures) or data.focus
    if data.manifest["sensitivity"]:
        caption = "How much each setting moves the final value, with bootstrapped 95% intervals."
        return {"sensitivity": ReportFigure("Sensitivity", caption, lambda: _sensitivity(tables, names))}
    several = data.manifest["replicates"] > 1
    bands = " Bands are 95% intervals of the mean." * several
    found["measures"] = ReportFigure(
        "Over time",
        ("Means over the replicates." if several else "One run.") + bands + _note_on_cells_drawn(data),
        partial(trajectories.measures_figure, data, names),
    )  # fmt: skip
    if data.effects["pairs"].any():
        found["effects"] = ReportFigure(
            "Effects", "Each cell less its control, run by run." + " Lines are 95% intervals." * several,
            partial(comparisons.effects_figure, data, names),
        )  # fmt: skip
        found["curves"] = ReportFigure(
            "Effects over time", "A curve that leaves zero and returns to it is a delay." + bands,
            partial(trajectories.curves_figure, data, names),
        )  # fmt: skip
    if data.cells.keys:
        found["sweep"] = ReportFigure(
            "Across the sweep", sweeps.sweep_caption(data) + bands,
            partial(sweeps.sweep_figure, data, names),
        )  # fmt: skip
        found["frontier"] = ReportFigure(
            "Trade-offs", "A cell is on the frontier if no other is better on one axis and no worse on the "
            "other. Lower and further right is better.",
            lambda: sweeps.frontier_figure(data, tradeoffs.frontier(tables._cell_means("final"))),
        )  # fmt: skip
    if len(data.run_records) > 1:
        found["outcomes"] = ReportFigure(
            "Outcomes", "Consensus is one tight camp, and bi-polarized is two opposite ones.",
            partial(comparisons.outcomes_figure, data),
        )  # fmt: skip
    if context := [name for name in _CONTEXT if name not in names and data.measures[name].nunique() > 1]:
        found["context"] = ReportFigure(
            "Behind the numbers",
            "Polarization is high at consensus too, and creators whom nobody sees pass for diversity.",
            partial(trajectories.measures_figure, data, context),
        )  # fmt: skip
    if runs := snapshots(tables):
        found["sphere"] = ReportFigure(
            "On the sphere", "Replicate 0, seen along the plane in which its agents spread most.",
            partial(sphere.sphere_figure, runs),
        )  # fmt: skip
    return found | _networks(data)


def snapshots(tables: Tables) -> dict[str, pd.DataFrame]:
    """The agents' snapshots in replicate 0 of a few cells, by the cell's label."""
    data = tables._data
    runs = {
        data.cells.label(cell): data.read_part(cell, 0, "agents").to_pandas() for cell in _example_cells(data)
    }
    return {name: agents for name, agents in runs.items() if len(agents)}


def _example_cells(data: ResultFolder) -> list[int]:
    return evenly_spaced(
        [line.cell for line in cell_lines(data) if (line.cell, 0) in data.run_records], _MOST_RUNS
    )


def _note_on_cells_drawn(data: ResultFolder) -> str:
    shown, cells = len(cell_lines(data)), len(data.cells.distinct(data.outcomes.index))
    return f" {shown} of the {cells:,} cells are drawn." * (shown < cells)


def _sensitivity(tables: Tables, names: list[str]) -> Figure:
    data = tables._data
    by_title = {
        data.labels.label(name) + f", {arm}" * (len(data.cells.arms) > 1): rows
        for name in names
        for arm, rows in tables.sensitivity(name).groupby("arm", sort=False)
    }
    return comparisons.sensitivity_figure(by_title)


def _networks(data: ResultFolder) -> dict[str, ReportFigure]:
    logs = {cell: log for cell in _example_cells(data) if (log := data.graph_log(cell, 0))}
    if not logs:
        return {}
    from abm.analysis.network_history import network_history
    from abm.analysis.networks import NETWORK_MEASURES
    from abm.measures.graphs import build_graph
    from abm.visualizations.network import network_figure

    drawn = {name: each for name, each in NETWORK_MEASURES.items() if name != "network_sampled"}

    def statistics() -> Figure:
        history = network_history(data, [(cell, 0) for cell in logs], _MOST_WINDOWS)
        labels = {name: each.label for name, each in drawn.items()}
        figure = trajectories.networks_figure(data, history, labels)
        if history["network_sampled"].any():
            figure.suptitle("Communities, modularity and overlap come from a sample of the users.", size=9)
        return figure

    def first_and_last(log: Any) -> list[Any]:
        return [build_graph(log, *span) for span in dict.fromkeys([log.spans()[0], log.spans()[-1]])]

    return {
        "graph": ReportFigure(
            "Who was shown whom", "Replicate 0, in its first and its last logged window.",
            lambda: network_figure({data.cells.label(n): first_and_last(log) for n, log in logs.items()}),
        ),
        "networks": ReportFigure(
            "Network statistics",
            "Replicate 0. " + " ".join(f"{each.label}: {each.meaning}." for each in drawn.values()),
            statistics,
        ),
    }  # fmt: skip
