"""Which figures a study has, and what each says."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from abm.analysis import tradeoffs
from abm.analysis.folder import Folder
from abm.analysis.tables import Tables
from abm.visualizations import comparisons, sphere, sweeps, trajectories
from abm.visualizations.layout import lines, spread_over

_CONTEXT = ("camp_balance", "active_creator_share", "feed_entropy", "like_rate", "exposure_gini", "agreement")
_MOST_RUNS, _MOST_WINDOWS = 4, 8


class Exhibit(NamedTuple):
    title: str
    caption: str
    draw: Callable[[], Figure]


def gallery(tables: Tables, measures: list[str]) -> dict[str, Exhibit]:
    data, found = tables._data, {}
    names = data.known(measures) or data.focus
    if data.manifest["sensitivity"]:
        arms = data.cells.arms
        caption = "How much each setting moves the final value, with bootstrapped 95% intervals."
        return {"sensitivity": Exhibit("Sensitivity", caption, lambda: _sensitivity(tables, names, arms))}
    several = data.manifest["replicates"] > 1
    bands = " Bands are 95% intervals of the mean." * several
    found["measures"] = Exhibit(
        "Over time", ("Means over the replicates." if several else "One run.") + bands + _part_shown(data),
        partial(trajectories.measures_figure, data, names),
    )  # fmt: skip
    if data.effects["pairs"].any():
        found["effects"] = Exhibit(
            "Effects", "Each cell less its control, run by run." + " Lines are 95% intervals." * several,
            partial(comparisons.effects_figure, data, names),
        )  # fmt: skip
        found["curves"] = Exhibit(
            "Effects over time", "A curve that leaves zero and returns to it is a delay." + bands,
            partial(trajectories.curves_figure, data, names),
        )  # fmt: skip
    if data.cells.keys:
        found["sweep"] = Exhibit(
            "Across the sweep", sweeps.sweep_caption(data) + bands,
            partial(sweeps.sweep_figure, data, names),
        )  # fmt: skip
        found["frontier"] = Exhibit(
            "Trade-offs", "A cell is on the frontier if no other is better on one axis and no worse on the "
            "other. Lower and further right is better.",
            lambda: sweeps.frontier_figure(data, tradeoffs.frontier(tables._cell_means("final"))),
        )  # fmt: skip
    if len(data.records) > 1:
        found["outcomes"] = Exhibit(
            "Outcomes", "Consensus is one tight camp, and bi-polarized is two opposite ones.",
            partial(comparisons.outcomes_figure, data),
        )  # fmt: skip
    if context := [name for name in _CONTEXT if name not in names and data.measures[name].nunique() > 1]:
        found["context"] = Exhibit(
            "Behind the numbers",
            "Polarization is high at consensus too, and creators whom nobody sees pass for diversity.",
            partial(trajectories.measures_figure, data, context),
        )  # fmt: skip
    if runs := snapshots(tables):
        found["sphere"] = Exhibit(
            "On the sphere", "Replicate 0, seen along the plane in which its agents spread most.",
            partial(sphere.sphere_figure, runs),
        )  # fmt: skip
    return found | _networks(data)


def snapshots(tables: Tables) -> dict[str, pd.DataFrame]:
    data = tables._data
    runs = {data.cells.label(cell): data.part(cell, 0, "agents").to_pandas() for cell in _examples(data)}
    return {name: agents for name, agents in runs.items() if len(agents)}


def _examples(data: Folder) -> list[int]:
    return spread_over([line.cell for line in lines(data) if (line.cell, 0) in data.records], _MOST_RUNS)


def _part_shown(data: Folder) -> str:
    shown, cells = len(lines(data)), len(data.cells.distinct(data.outcomes.index))
    return f" {shown} of the {cells:,} cells are drawn." * (shown < cells)


def _sensitivity(tables: Tables, names: list[str], arms: list[str]) -> Figure:
    by_title = {
        tables._data.labels.label(name) + f", {arm}" * (len(arms) > 1): rows
        for name in names
        for arm, rows in tables.sensitivity(name).groupby("arm", sort=False)
    }
    return comparisons.sensitivity_figure(by_title)


def _networks(data: Folder) -> dict[str, Exhibit]:
    logs = {cell: log for cell in _examples(data) if (log := data.graph_log(cell, 0))}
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

    def ends(log: Any) -> list[Any]:
        return [build_graph(log, *span) for span in dict.fromkeys([log.spans()[0], log.spans()[-1]])]

    return {
        "graph": Exhibit(
            "Who was shown whom", "Replicate 0, in its first and its last logged window.",
            lambda: network_figure({data.cells.label(cell): ends(log) for cell, log in logs.items()}),
        ),
        "networks": Exhibit(
            "Network statistics",
            "Replicate 0. " + " ".join(f"{each.label}: {each.meaning}." for each in drawn.values()),
            statistics,
        ),
    }  # fmt: skip
