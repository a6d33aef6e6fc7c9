"""The log beside the simulation."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from abm.arrays import State
from abm.measures.resemblance import ASPECTS, CURVE_POINTS, resemblance_table
from abm.visualizations.figures.panels import PanelFigure
from abm.visualizations.figures.style import COLOURS, styled

_GREY = "#7b8792"
_LOG = "#000000"
_CURVES = {
    "attention_gini": ("Cumulative share of attention", "creators, the most popular first"),
    "activity_gini": ("Cumulative share of activity", "users, the most active first"),
}


@styled
def resemblance_figure(runs: list[State]) -> Figure:
    """`runs` are one version's comparisons with the log."""
    legend = [
        (
            Line2D([], [], color=_LOG, linestyle="--", linewidth=1.1, marker="o", markerfacecolor="none"),
            "the log",
        ),
        (Line2D([], [], color=COLOURS[0], linewidth=2, marker="o", markersize=5), "the simulation"),
    ]
    figure = PanelFigure(
        ["The five measures", *(title for title, _ in _CURVES.values())], legend=legend, height=2
    )
    first, *others = figure.axes
    _draw_values(first, runs)
    for axes, (name, (_, agents)) in zip(others, _CURVES.items(), strict=True):
        log, run = np.mean([each["curves"][name] for each in runs], axis=0)
        axes.plot([0, 1], [0, 1], ":", color=_GREY, linewidth=0.8)
        axes.plot(CURVE_POINTS, run, color=COLOURS[0], linewidth=2)
        axes.plot(CURVE_POINTS, log, "--", color=_LOG, linewidth=1.1)
        axes.set(xlabel=agents, xlim=(0, 1), ylim=(0, 1.02))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks([0, 0.5, 1])
            axis.set_major_formatter(PercentFormatter(1))
    return figure


def _draw_values(axes: Axes, runs: list[State]) -> None:
    table = resemblance_table(runs)
    places = np.arange(len(table))
    axes.hlines(places, table["log"], table["simulation"], color=_GREY, linewidth=1)
    axes.plot(table["log"], places, "o", color=_LOG, markerfacecolor="none", markersize=8, zorder=3)
    axes.plot(table["simulation"], places, "o", color=COLOURS[0], markersize=5)
    for place, aspect in zip(places, ASPECTS.values(), strict=True):
        axes.annotate(aspect.label, (0, place - 0.24), xycoords=axes.get_yaxis_transform(), fontsize=8.5)
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)
    lowest = np.nanmin([0, *table["log"], *table["simulation"]])
    axes.set(xlim=(lowest - 0.06, 1.06), ylim=(len(table) - 0.65, -0.7))
