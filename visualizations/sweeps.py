"""Figures of a sweep: final values against a swept setting, and the trade-offs between measures."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from abm.analysis.folder import ResultFolder
from abm.analysis.tradeoffs import GAINS
from abm.settings.wording import describe
from abm.visualizations.layout import (
    add_legend,
    cell_lines,
    evenly_spaced,
    panel_grid,
    shade_interval,
    wrapped,
)
from abm.visualizations.style import COLOURS, styled

_MARKERS = "osD^vP"


@styled
def sweep_figure(data: ResultFolder, names: list[str]) -> Figure:
    """Final values against the first swept key, with a line for each arm and value of the other keys."""
    cells, (key, *others) = data.cells, data.cells.keys
    values = list(cells.table[key].unique().tolist())
    to_scale = _fits_a_scale(values)
    positions = cells.table[key] if to_scale else cells.table[key].map(values.index)
    series = list(cells.table.groupby(["arm", *others], sort=False))[: len(COLOURS)]
    finals = data.means[data.means["summary"] == "final"].set_index("cell")
    figure, grid = panel_grid([f"{data.labels.label(name)} at the end" for name in names])
    for axes, name in zip(grid, names, strict=True):
        for (_, members), colour, marker in zip(series, COLOURS, _MARKERS * 2, strict=False):
            rows = finals[finals["measure"] == name].reindex(positions[members.index].sort_values().index)
            axes.plot(positions[rows.index], rows["mean"], color=colour, marker=marker, markersize=4)
            shade_interval(axes, positions[rows.index], rows, colour)
        if not to_scale:
            ticks = evenly_spaced(list(range(len(values))), 10)
            axes.set_xticks(ticks, [wrapped(describe(values[tick]), 12) for tick in ticks])
        axes.set_xlabel("time of the intervention" if cells.short_key(key) == "at" else cells.short_key(key))
    if len(series) > 1:
        labels = [
            ", ".join(
                [
                    str(arm),
                    *(f"{cells.short_key(k)} = {describe(v)}" for k, v in zip(others, rest, strict=True)),
                ]
            )
            for (arm, *rest), _ in series
        ]
        add_legend(figure, list(grid[0].lines), labels)
    return figure


def sweep_caption(data: ResultFolder) -> str:
    table, (key, *others) = data.cells.table, data.cells.keys
    uneven = not _fits_a_scale(table[key].unique().tolist())
    series = table.groupby(["arm", *others]).ngroups
    return (
        "Final means."
        + " The swept values are evenly spaced, whatever their size." * uneven
        + f" Only the first {len(COLOURS)} of {series:,} lines are drawn." * (series > len(COLOURS))
    )


def _fits_a_scale(values: list[Any]) -> bool:
    """Whether the values suit a linear axis. Infinity, "off" and very unequal steps do not."""
    if len(values) < 3 or not all(type(value) in (int, float) and math.isfinite(value) for value in values):
        return False
    steps = np.diff(sorted(values))
    return bool(steps.max() <= 10 * steps.min())


@styled
def frontier_figure(data: ResultFolder, frontier: pd.DataFrame) -> Figure:
    """Polarization against each gain, from `tradeoffs.frontier`. Lower and further right is better."""
    figure, grid = panel_grid(
        [f"Polarization against {data.labels.label(gain).lower()}" for gain in GAINS], height=3.4, sharey=True
    )
    drawn = cell_lines(data)
    styles = [
        {"color": line.colour, "marker": marker, "linestyle": ""}
        for line, marker in zip(drawn, np.resize(list(_MARKERS), len(drawn)), strict=True)
    ]
    for axes, gain in zip(grid, GAINS, strict=True):
        best = frontier[frontier[f"{gain.removeprefix('recommendation_')}_frontier"]].sort_values(gain)
        axes.plot(
            best[gain], best["polarization"], "o-", color="0.6", linewidth=1, markersize=12, fillstyle="none"
        )
        axes.plot(frontier[gain], frontier["polarization"], ".", color="0.6")
        for line, style in zip(drawn, styles, strict=True):
            axes.plot(frontier[gain][line.cell], frontier["polarization"][line.cell], **style)
        axes.set_xlabel(f"final {data.labels.label(gain).lower()}")
        axes.margins(0.08)
    grid[0].set_ylabel("final polarization")
    handles = [*(Line2D([], [], **style) for style in styles), grid[0].lines[0]]
    add_legend(figure, handles, [*(line.label for line in drawn), "on the frontier"])
    return figure
