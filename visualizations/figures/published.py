"""Draws our sweep of β beside the values that Lin et al. published."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from abm.analysis.papers.lin_claims import READING_ERROR
from abm.run.catalogue import label
from abm.visualizations.figures.marks import shade_interval
from abm.visualizations.figures.panels import PanelFigure
from abm.visualizations.figures.style import COLOURS, styled


@styled
def published_figure(table: pd.DataFrame) -> Figure:
    """A panel for each measure in the table from `lin_claims.beside_published`."""
    parts = list(table.groupby("measure", sort=False))
    legend = [
        (Line2D([], [], marker="o", color=COLOURS[0], markersize=4), "DualDrift, with its 95% interval"),
        (Line2D([], [], marker="x", color=COLOURS[1], linestyle=""), "Lin et al., as read off their plots"),
    ]
    figure = PanelFigure([f"{label(str(name))} at t = 1000" for name, _ in parts], legend=legend)
    for axes, (_, rows) in zip(figure.axes, parts, strict=True):
        places = range(len(rows))
        axes.plot(places, rows["mean"], "o-", color=COLOURS[0], markersize=4)
        shade_interval(axes, places, rows, COLOURS[0])
        axes.errorbar(places, rows["published"], READING_ERROR, fmt="x", color=COLOURS[1])
        axes.set_xticks(places, [f"{beta:g}".replace("inf", "∞") for beta in rows["policy.beta"]])
        axes.set_xlabel("β")
    return figure
