"""Figures of measures over time."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from abm.analysis import effects
from abm.analysis.folder import ResultFolder
from abm.visualizations.layout import (
    CellLine,
    add_legend,
    cell_lines,
    legend_handle,
    panel_grid,
    shade_interval,
)
from abm.visualizations.style import styled

_MOST_MARKS = 40
_ENDING_MARKS = {"revert": ("^", "a change reverts"), "end": ("^", "a change reverts")}
_FIRING_MARK = ("v", "an intervention fires (median time)")


@styled
def measures_figure(data: ResultFolder, names: list[str]) -> Figure:
    """Means over the replicates, with their 95% intervals as bands."""
    drawn, values = cell_lines(data), data.over_time(names)
    values = values[values.index.isin([line.cell for line in drawn], level="cell")]
    return _over_time(data, effects.intervals(values, ["cell", "time"]), drawn, names, "")


@styled
def curves_figure(data: ResultFolder, names: list[str]) -> Figure:
    """Paired differences from the control, with their 95% intervals as bands."""
    controls = data.cells.controls
    drawn = [line for line in cell_lines(data) if line.cell in controls]
    paired = effects.differences(data.over_time(names), {line.cell: controls[line.cell] for line in drawn})
    figure = _over_time(
        data, effects.intervals(paired, ["cell", "time"]), drawn, names, "difference from control"
    )
    for axes in figure.axes:
        axes.axhline(0, color="0.5", linewidth=0.6, zorder=0)
    return figure


@styled
def networks_figure(data: ResultFolder, history: pd.DataFrame, labels: dict[str, str]) -> Figure:
    """A panel for each statistic in `labels`, from the table of `network_history`."""
    figure, grid = panel_grid(list(labels.values()))
    drawn = [line for line in cell_lines(data) if line.cell in set(history["cell"])]
    for axes, name in zip(grid, labels, strict=True):
        for line in drawn:
            rows = history[history["cell"] == line.cell]
            axes.plot(
                rows["end"], rows[name], color=line.colour, linestyle=line.dashes, marker="o", markersize=3
            )
        axes.set(xlabel="end of the window", xlim=(0, None))
        _mark_events(axes, drawn, data.events[data.events["replicate"] == 0])
    add_legend(figure, list(map(legend_handle, drawn)), [line.label for line in drawn])
    return figure


def _over_time(
    data: ResultFolder, table: pd.DataFrame, drawn: list[CellLine], names: list[str], unit: str
) -> Figure:
    figure, grid = panel_grid(list(map(data.labels.label, names)))
    event_legend: dict[str, str] = {}
    for axes, name in zip(grid, names, strict=True):
        for line in drawn:
            rows = table[(table["cell"] == line.cell) & (table["measure"] == name)].sort_values("time")
            dot = "o" if len(rows) == 1 else ""
            axes.plot(rows["time"], rows["mean"], color=line.colour, linestyle=line.dashes, marker=dot)
            shade_interval(axes, rows["time"], rows, line.colour)
        axes.set(xlabel="time", ylabel=unit)
        if table["mean"][table["measure"] == name].isna().all():
            axes.set(xticks=[], yticks=[])
            axes.text(
                0.5,
                0.6,
                "not measured in both" if unit else "no values",
                ha="center",
                transform=axes.transAxes,
            )
        event_legend = _mark_events(axes, drawn, data.events)
    if len(data.cells) > 1 or event_legend:
        marks = [Line2D([], [], color="0.3", marker=marker, linestyle="") for marker in event_legend]
        add_legend(
            figure,
            [*map(legend_handle, drawn), *marks],
            [*(line.label for line in drawn), *event_legend.values()],
        )
    return figure


def _mark_events(axes: Any, drawn: list[CellLine], events: pd.DataFrame) -> dict[str, str]:
    """Draw a triangle above the plot at each intervention's median time. Return each marker's meaning."""
    used = {}
    for line in drawn:
        own = events[events["cell"] == line.cell]
        occurrence = own.groupby(["replicate", "intervention", "action"]).cumcount().rename("turn")
        times = own.groupby(["action", "intervention", occurrence])["time"].median().reset_index()
        for action, rows in times.groupby("action"):
            marker, used[marker] = _ENDING_MARKS.get(str(action), _FIRING_MARK)
            top = {"transform": axes.get_xaxis_transform(), "color": line.colour}
            axes.plot(rows["time"], [0.985] * len(rows), marker, markersize=5, clip_on=False, **top)
            if len(times) * len(drawn) <= _MOST_MARKS:
                axes.vlines(rows["time"], 0, 1, linewidth=0.5, alpha=0.4, **top)
    return used
