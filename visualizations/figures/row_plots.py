"""Figures with a row for each thing compared: endings, tags and sensitivity indices."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from abm.analysis.endings import EARLY, UNRECORDED
from abm.analysis.folder import ResultFolder
from abm.measures.descriptions import column_parts
from abm.visualizations.figures.marks import MARKERS, cell_colour, dot, example_cells
from abm.visualizations.figures.panels import PanelFigure, wrapped
from abm.visualizations.figures.style import styled
from abm.visualizations.words.names import Names
from abm.visualizations.words.prose import evenly_spaced

MOST_ROWS, MOST_TAGS = 24, 12
_ENDING_FILLS = {
    "consensus": ("0.75", "...."),
    "near consensus": ("0.9", ".."),
    "one side": ("1", ".."),
    "one heap": ("1", ".."),
    "two camps": ("0.2", ""),
    "two heaps": ("0.2", ""),
    "loose camps": ("0.55", ""),
    "several heaps": ("0.55", ""),
    "scattered": ("0.9", ""),
    UNRECORDED: ("1", ""),
    "empty": ("1", "xx"),
    EARLY: ("1", "//"),
}
"""Greys and patterns, since a colour means an arm."""


def outcomes_figure(data: ResultFolder) -> PanelFigure:
    cells = evenly_spaced(data.cells.distinct(data.outcomes.index), MOST_ROWS)
    return endings_figure(data, {cell: Names(data).label(cell) for cell in cells})


@styled
def endings_figure(data: ResultFolder, labels: dict[int, str]) -> PanelFigure:
    """For users and for creators, a bar for each cell: the share of its runs that end in each state."""
    cells = list(labels)
    counts = data.ending_counts[data.ending_counts["cell"].isin(cells)]
    sides = [counts[f"{side}_ending"] for side in ("user", "creator")]
    fills = {
        state: {"facecolor": colour, "hatch": hatch, "edgecolor": "0.2", "linewidth": 0.5}
        for state, (colour, hatch) in _ENDING_FILLS.items()
        if any((side == state).any() for side in sides)
    }
    legend = [(Patch(**fill), state) for state, fill in fills.items()]  # type: ignore[arg-type]
    figure = rows_figure(["How the users end", "How the creators end"], list(labels.values()), legend)
    for axes, side in zip(figure.axes, sides, strict=True):
        left = np.zeros(len(cells))
        for state, fill in fills.items():
            shares = (
                ((side == state) * counts["runs"] / counts["of"])
                .groupby(counts["cell"])
                .sum()[cells]
                .to_numpy()
            )
            axes.barh(np.arange(len(cells)) + 0.1, shares, left=left, height=0.42, **fill)  # type: ignore[arg-type]
            left += shares
        axes.set(xlim=(0, 1), xlabel="share of runs")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def tag_columns(data: ResultFolder) -> list[str]:
    return [name for name in data.names if column_parts(name).tag is not None]


@styled
def tags_figure(data: ResultFolder) -> PanelFigure:
    """The share of recommendations that each of the most shown tags had over the run, in a few cells."""
    cells = example_cells(data) or [int(data.outcomes.index[0])]
    means = data.means[data.means["measure"].isin(tag_columns(data)) & (data.means["summary"] == "time_mean")]
    means = means[means["cell"].isin(cells)]
    names = means.groupby("measure")["mean"].max().nlargest(MOST_TAGS).index.tolist()
    styles = {cell: dot(marker, cell_colour(data, cell)) for cell, marker in zip(cells, cycle(MARKERS))}
    legend = [(Line2D([], [], **style), Names(data).label(cell)) for cell, style in styles.items()]
    figure = rows_figure(["Exposure by tag"], [str(column_parts(name).tag) for name in names], legend)
    for _, row in means[means["measure"].isin(names)].iterrows():
        place = names.index(row["measure"]) + 0.3 * cells.index(row["cell"]) / max(1, len(cells) - 1)
        _draw_estimate(figure.axes[0], place, row["mean"], row, styles[row["cell"]])
    figure.axes[0].set(
        xlim=(0, None), xlabel=f"share of recommendations {Names(data).when(names[0], 'time_mean')}"
    )
    figure.axes[0].xaxis.set_major_formatter(PercentFormatter(1))
    return figure


@styled
def sensitivity_figure(indices: dict[str, pd.DataFrame], names: Names) -> PanelFigure:
    """A panel for each entry of `indices`, which maps a title to rows of `Tables.sensitivity`."""
    first = next(iter(indices.values()))
    keys, sobol = list(first["key"].unique()), "ST" in set(first["index"])
    words = (
        {"ST": "total", "S1": "alone"}
        if sobol
        else {"mu_star": "size of effect, μ*", "sigma": "its spread, σ"}
    )
    legend = [
        (Line2D([], [], **dot(marker)), text) for marker, text in zip(MARKERS, words.values(), strict=False)
    ]
    figure = rows_figure(list(indices), list(map(names.key, keys)), legend)
    for axes, table in zip(figure.axes, indices.values(), strict=True):
        for second, index in enumerate(words):
            for place, (_, row) in enumerate(table[table["index"] == index].iterrows()):
                _draw_estimate(axes, place + 0.25 * second, row["value"], row, dot(MARKERS[second]))
        mark_zero(axes, "share of the variance" if sobol else "change over the setting's whole range")
    return figure


def rows_figure(
    titles: list[str], labels: list[str], legend: Sequence[tuple[Any, str]], row_height: float = 0.38
) -> PanelFigure:
    """Each row's label stands above its marks, so that a long name takes none of the plot's width."""
    figure = PanelFigure(titles, legend=legend, height=0.1 + row_height * len(labels), left=0.25)
    for axes in figure.axes:
        axes.set(ylim=(len(labels) - 0.45, -0.65), yticks=[])
        axes.spines["left"].set_visible(False)
        axes.set_yticks(np.arange(1, len(labels)) - 0.6, minor=True)
        axes.tick_params(axis="y", which="minor", length=0, labelleft=False)
        axes.grid(axis="y", which="minor", color="0.88", linewidth=0.5)
        for place, label in enumerate(labels):
            backing = {"facecolor": "white", "linewidth": 0, "pad": 0.5}
            where = {"transform": axes.get_yaxis_transform(), "va": "center", "bbox": backing}
            axes.text(0, place - 0.38, wrapped(label, 48, 1), size=8.5, **where)  # type: ignore[arg-type]
    return figure


def _draw_estimate(axes: Any, place: float, value: float, row: Any, style: dict[str, Any]) -> None:
    axes.plot([row["low"], row["high"]], [place, place], color=style["color"], linewidth=1.2)
    axes.plot(value, place, **style)


def mark_zero(axes: Any, label: str) -> None:
    axes.axvline(0, color="0.5", linewidth=0.6, zorder=0)
    low, high = axes.get_xlim()
    axes.set(xlabel=label, xlim=(min(low, -0.001), max(high, 0.001)))
    axes.locator_params(axis="x", nbins=4)
