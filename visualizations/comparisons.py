"""Figures that compare a study's cells: effects, outcomes and sensitivity indices."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from abm.analysis.folder import ResultFolder
from abm.analysis.summaries import STATES
from abm.visualizations.layout import add_legend, evenly_spaced, panel_grid, wrapped
from abm.visualizations.style import COLOURS, styled

MOST_ROWS = 24
_SUMMARIES = {"final": ("o", COLOURS[0], "at the end"), "time_mean": ("s", COLOURS[1], "mean over time")}
_STATE_COLOURS = dict(zip(STATES, (COLOURS[4], COLOURS[0], "0.8", "0.2"), strict=True))


@styled
def effects_figure(data: ResultFolder, names: list[str]) -> Figure:
    """Paired differences from the control, with their 95% intervals."""
    cells = evenly_spaced(list(data.effects["cell"].unique()), MOST_ROWS)
    table = data.effects.set_index(["measure", "summary", "cell"]).sort_index()
    figure, grid = panel_grid(
        list(map(data.labels.label, names)), height=0.95 + 0.3 * len(cells), sharey=True
    )
    for axes, name in zip(grid, names, strict=True):
        for shift, (summary, (marker, colour, _)) in zip((-0.15, 0.15), _SUMMARIES.items(), strict=True):
            rows: Any = table.loc[name].loc[summary].loc[cells]
            _draw_estimates(axes, np.arange(len(cells)) + shift, rows["effect"], rows, marker, colour)
        axes.axvline(0, color="0.5", linewidth=0.6, zorder=0)
        axes.set_xlabel("difference from control")
    _label_rows(grid[0], list(map(data.cells.label, cells)))
    _add_dot_legend(figure, list(_SUMMARIES.values()))
    return figure


@styled
def outcomes_figure(data: ResultFolder) -> Figure:
    """A stacked bar for each cell: the share of its runs that end in each state."""
    cells = evenly_spaced(data.cells.distinct(data.outcomes.index), MOST_ROWS)
    table, left = data.outcomes.loc[cells], np.zeros(len(cells))
    figure, (axes,) = panel_grid(["How the runs end"], height=0.9 + 0.27 * len(cells))
    states = [state for state in STATES if state != "empty" or table[state].any()]
    for state in states:
        axes.barh(range(len(cells)), table[state], left=left, height=0.7, color=_STATE_COLOURS[state])
        left += table[state].to_numpy()
    axes.set(xlim=(0, 1), xlabel="share of runs")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    _label_rows(axes, list(map(data.cells.label, cells)))
    add_legend(figure, [Patch(color=_STATE_COLOURS[state]) for state in states], states)
    return figure


@styled
def sensitivity_figure(indices: dict[str, pd.DataFrame]) -> Figure:
    """A panel for each entry of `indices`, which maps a title to rows of `Tables.sensitivity`."""
    first = next(iter(indices.values()))
    keys, sobol = list(first["key"].unique()), "ST" in set(first["index"])
    words = (
        {"ST": "total", "S1": "alone"}
        if sobol
        else {"mu_star": "size of effect, μ*", "sigma": "its spread, σ"}
    )
    styles = [(*style[:2], word) for style, word in zip(_SUMMARIES.values(), words.values(), strict=True)]
    figure, grid = panel_grid(list(indices), height=0.95 + 0.3 * len(keys), sharey=True)
    for axes, table in zip(grid, indices.values(), strict=True):
        for shift, index, (marker, colour, _) in zip((-0.15, 0.15), words, styles, strict=True):
            rows = table[table["index"] == index]
            _draw_estimates(axes, np.arange(len(keys)) + shift, rows["value"], rows, marker, colour)
        axes.axvline(0, color="0.5", linewidth=0.6, zorder=0)
        axes.set_xlabel("share of the variance" if sobol else "change over the key's whole range")
    _label_rows(grid[0], keys)
    _add_dot_legend(figure, styles)
    return figure


def _draw_estimates(
    axes: Any, positions: Any, values: Any, rows: pd.DataFrame, marker: str, colour: str
) -> None:
    axes.hlines(positions, rows["low"].to_numpy(), rows["high"].to_numpy(), color=colour, linewidth=1.2)
    axes.plot(values.to_numpy(), positions, marker, color=colour, markersize=4)


def _add_dot_legend(figure: Figure, styles: list[tuple[str, str, str]]) -> None:
    handles = [Line2D([], [], marker=marker, color=colour, markersize=4) for marker, colour, _ in styles]
    add_legend(figure, handles, [words for *_, words in styles])


def _label_rows(axes: Any, labels: list[str]) -> None:
    axes.set_yticks(range(len(labels)), [wrapped(text, 40) for text in labels])
    axes.set_ylim(len(labels) - 0.5, -0.5)
