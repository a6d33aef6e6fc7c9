"""Lists the figures that a study can have, gives each a title and a caption, and says which ones help it."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from abm.analysis import tradeoffs
from abm.analysis.changes import summaries_in_order
from abm.analysis.endings import ending_counts, is_mixed
from abm.analysis.folder import ResultFolder
from abm.analysis.sensitivity import study_indices
from abm.analysis.theories import untouched_cell, untouched_name
from abm.visualizations import comparisons, positions, sphere, sweeps, theories, trajectories
from abm.visualizations.layout import cell_lines, example_cells, panels_by_theory, time_label

_CONTEXT = (
    "camp_balance",
    "active_creator_share",
    "feed_entropy",
    "like_rate",
    "expected_exposure_gini",
    "agreement",
)
_OF_CAMPS = ("user_division", "creator_division", "polarization", "user_polarization", "clusters")
_MOST_WINDOWS = 8


class ReportFigure(NamedTuple):
    title: str
    caption: str
    draw: Callable[[], Figure]
    in_report: bool = True
    """If not, it is still drawn on request."""


def report_figures(
    data: ResultFolder, measures: list[str], lead_summary: str | None = None
) -> dict[str, ReportFigure]:
    """The study's figures by file name, not yet drawn. They show `measures`, or else the study's focus.

    The first panel of the first figure shows the answer, which rests on `lead_summary`.
    """
    names, found = data.checked_names(measures) or data.focus, {}
    if data.manifest["sensitivity"]:
        caption = "How much each setting moves the final value. Lines are bootstrapped 95% intervals."
        return {"sensitivity": ReportFigure("What matters", caption, lambda: _sensitivity(data, names))}
    several, swept = data.manifest["replicates"] > 1, bool(data.cells.keys)
    means = "Means over the runs, with 95% intervals as bands." if several else "One run."
    if data.cells.theories:
        return _of_theories(
            data, names, names[:1] if lead_summary or not measures else names, lead_summary, means
        )
    if swept:
        found["sweep"] = ReportFigure(
            "Across the values tried",
            means + sweeps.sweep_caption(data),
            partial(sweeps.sweep_figure, data, names, lead_summary),
        )
        found["frontier"] = ReportFigure(
            "Trade-offs",
            "A version is on the frontier if no other is better on one axis and no worse on the other.",
            lambda: sweeps.frontier_figure(data, tradeoffs.frontier(data.cell_means("final"))),
            False,
        )
    found["measures"] = ReportFigure(
        "Over time", means + _note_on_cells_drawn(data), partial(trajectories.measures_figure, data, names)
    )
    if data.effects["pairs"].any():
        found["effects"] = ReportFigure(
            "Differences",
            "Each version minus the one that it is compared with." + " Lines are 95% intervals." * several,
            partial(comparisons.effects_figure, data, names),
            not swept and len(data.cells.controls) > 1,
        )
        found["curves"] = ReportFigure(
            "Differences over time",
            f"A curve that leaves zero and returns to it is a delay. {means}",
            partial(trajectories.curves_figure, data, names),
            lead_summary != summaries_in_order(names[0])[0],
        )
    if len(data.run_records) > 1:
        found["outcomes"] = ReportFigure(
            "How the runs end",
            "Runs of one version do not all end alike, and a mean hides that.",
            partial(comparisons.outcomes_figure, data),
            any(map(is_mixed, ending_counts(data).values())),
        )
    if context := [
        n for n in _CONTEXT if n in data.names and n not in names and data.measures[n].nunique() > 1
    ]:
        found["context"] = ReportFigure(
            "Other measures", means, partial(trajectories.measures_figure, data, context), False
        )
    if comparisons.tag_columns(data):
        count, most = len(comparisons.tag_columns(data)), comparisons.MOST_TAGS
        caption = (
            "A creator with several tags counts for each."
            + f" These are the {most} most shown of {count}." * (count > most)
        )
        found["tags"] = ReportFigure("Exposure by tag", caption, partial(comparisons.tags_figure, data))
    return found | _of_snapshots(data, names) | _networks(data)


def _of_theories(
    data: ResultFolder, names: list[str], leading: list[str], lead_summary: str | None, means: str
) -> dict[str, ReportFigure]:
    """The forest plot has a panel for each of `names`. Curves have one for each theory and `leading` name."""
    first = next(iter(data.by_theory.values()))
    found = {
        "theories": ReportFigure(
            "The effect under each theory",
            theories.forest_caption(data, names[0]),
            partial(theories.forest_figure, data, names),
        )
    }
    if any(untouched_cell(data) in own.outcomes.index for own in data.by_theory.values()):
        found["outcomes"] = ReportFigure(
            f"How {untouched_name(data)} ends under each theory",
            "Theories can disagree on where the platform goes before anything is changed.",
            partial(theories.untouched_figure, data),
        )
    if data.cells.keys:
        found["sweep"] = ReportFigure(
            "Across the values tried",
            means + sweeps.sweep_caption(first),
            partial(sweeps.sweep_figure, data, leading, lead_summary),
        )
    found["measures"] = ReportFigure(
        "Over time", means + _note_on_cells_drawn(first), partial(trajectories.measures_figure, data, leading)
    )
    return found


def snapshots(data: ResultFolder) -> dict[str, pd.DataFrame]:
    """The agents' snapshots in replicate 0 of a few cells, by the cell's label, under the first theory."""
    theory, data = next(iter(data.parts.items()))
    runs = {
        data.cells.label(cell) + f": {theory}" * bool(theory): data.read_part(cell, 0, "agents").to_pandas()
        for cell in example_cells(data)
    }
    return {name: agents for name, agents in runs.items() if len(agents)}


def _of_snapshots(data: ResultFolder, names: list[str]) -> dict[str, ReportFigure]:
    found = {}
    if not any(len(data.read_part(cell, 0, "agents")) for cell in example_cells(data)):
        return {}
    axes = data.manifest.get("axes", [])
    for name, kind in (("positions", "user"), ("creator_positions", "creator")) if axes else ():
        found[name] = ReportFigure(
            f"The {kind}s along {'each axis' if axes[1:] else 'the axis'}",
            f"Each row is a histogram of the {kind}s at one time, from up to 20 runs, with groups stacked. "
            "A row has the same scale in every version."
            + f" The first {positions.MOST_AXES} axes are drawn."
            * (len(axes) > positions.MOST_AXES),
            partial(positions.positions_figure, data, kind),
        )
    caption = (
        "The first run of each version, on the same axes. A percentage is the share of users in one heap."
    )
    caption += " Agents near the centre have tastes that these two directions do not show." * (len(axes) < 2)
    found["population"] = ReportFigure(
        "Where users and creators end",
        f"{caption} Up to {sphere.MOST_DRAWN:,} of each kind are drawn.",
        partial(positions.population_figure, data),
        bool(axes) or names[0] in _OF_CAMPS,
    )
    found["sphere"] = ReportFigure(
        "On the sphere", "", lambda: sphere.sphere_figure(snapshots(data), time_label(data)), False
    )
    return found


def _note_on_cells_drawn(data: ResultFolder) -> str:
    shown, cells = len(cell_lines(data)), len(data.cells.distinct(data.outcomes.index))
    return f" {shown} of the {cells:,} versions are drawn." * (shown < cells)


def _sensitivity(data: ResultFolder, names: list[str]) -> Figure:
    by_title = {
        data.labels.label(name) + f", {arm}" * (len(data.cells.arms) > 1) + theory: rows
        for own, name, theory in panels_by_theory(data, names)
        for arm, rows in study_indices(own, name).groupby("arm", sort=False)
    }
    return comparisons.sensitivity_figure(by_title)


def _networks(data: ResultFolder) -> dict[str, ReportFigure]:
    logs = {cell: log for cell in example_cells(data) if (log := data.graph_log(cell, 0))}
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
        return trajectories.networks_figure(data, history, labels)

    def first_and_last(log: Any) -> list[Any]:
        return [build_graph(log, *span) for span in dict.fromkeys([log.spans()[0], log.spans()[-1]])]

    return {
        "graph": ReportFigure(
            "Who was shown whom",
            "The first run, in its first and its last logged window. Agents who met often lie close "
            "together. A camp is one side of the creators' main axis.",
            lambda: network_figure({data.cells.label(n): first_and_last(log) for n, log in logs.items()}),
        ),
        "networks": ReportFigure(
            "Network statistics",
            "The first run. " + " ".join(f"{each.label}: {each.meaning}." for each in drawn.values()),
            statistics,
        ),
    }
