"""The log beside the simulation."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from abm.arrays import State
from abm.measures.resemblance import ASPECTS, CURVE_POINTS, resemblance_table
from abm.visualizations.figures.style import COLOURS, styled

_GREY = "#7b8792"
_LOG = "#000000"
_CURVES = {
    "attention_gini": ("Attention", "The most popular creators"),
    "activity_gini": ("Activity", "The most active users"),
}


@styled
def resemblance_figure(runs: list[State]) -> Figure:
    """`runs` are one version's comparisons with the log."""
    figure = Figure((8, 2.7), layout="constrained")
    first, *others = figure.subplots(1, 3)
    _draw_values(first, runs)
    for axes, (name, (title, agents)) in zip(others, _CURVES.items(), strict=True):
        log, run = np.mean([each["curves"][name] for each in runs], axis=0)
        axes.plot([0, 1], [0, 1], ":", color=_GREY, linewidth=0.8)
        axes.plot(CURVE_POINTS, run, color=COLOURS[0], linewidth=2)
        axes.plot(CURVE_POINTS, log, "--", color=_LOG, linewidth=1.1)
        axes.set(title=title, xlabel=agents, ylabel="Their share", xlim=(0, 1), ylim=(0, 1.02))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks([0, 0.5, 1])
            axis.set_major_formatter(PercentFormatter(1))
    handles = zip(first.lines, reversed(others[0].lines[1:]), strict=True)
    figure.legend(list(handles), ["the log", "the simulation"], loc="outside lower center", ncols=2)
    return figure


def _draw_values(axes: Axes, runs: list[State]) -> None:
    table = resemblance_table(runs)
    places = np.arange(len(table))
    axes.hlines(places, table["log"], table["simulation"], color=_GREY, linewidth=1)
    axes.plot(table["log"], places, "o", color=_LOG, markerfacecolor="none", markersize=8, zorder=3)
    axes.plot(table["simulation"], places, "o", color=COLOURS[0], markersize=5)
    axes.set_yticks(places, [each.label for each in ASPECTS.values()])
    lowest = np.nanmin([0, *table["log"], *table["simulation"]])
    axes.set(xlim=(lowest - 0.06, 1.06), ylim=(len(table) - 0.5, -0.5))
