"""Figures with time along the bottom."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from abm.analysis import effects
from abm.analysis.folder import Folder
from abm.visualizations.layout import Line, add_key, handle, lines, panels
from abm.visualizations.style import styled

_MOST_MARKS = 40
_MARKS = {"revert": ("^", "a change reverts"), "end": ("^", "a change reverts")}
_FIRES = ("v", "an intervention fires (median time)")


@styled
def measures_figure(data: Folder, names: list[str]) -> Figure:
    """Means over the replicates, with their 95% intervals as bands."""
    drawn, values = lines(data), data.over_time(names)
    values = values[values.index.isin([line.cell for line in drawn], level="cell")]
    return _over_time(data, effects.intervals(values, ["cell", "time"]), drawn, names, "")


@styled
def curves_figure(data: Folder, names: list[str]) -> Figure:
    """Paired differences from the control, with their 95% intervals as bands."""
    controls = data.cells.controls
    drawn = [line for line in lines(data) if line.cell in controls]
    paired = effects.differences(data.over_time(names), {line.cell: controls[line.cell] for line in drawn})
    figure = _over_time(
        data, effects.intervals(paired, ["cell", "time"]), drawn, names, "difference from control"
    )
    for axes in figure.axes:
        axes.axhline(0, color="0.5", linewidth=0.6, zorder=0)
    return figure


@styled
def networks_figure(data: Folder, history: pd.DataFrame, labels: dict[str, str]) -> Figure:
    """From `network_history`, for the statistics in `labels`."""
    figure, grid = panels(list(labels.values()))
    drawn = [line for line in lines(data) if line.cell in set(history["cell"])]
    for axes, name in zip(grid, labels, strict=True):
        for line in drawn:
            rows = history[history["cell"] == line.cell]
            axes.plot(
                rows["end"], rows[name], color=line.colour, linestyle=line.dashes, marker="o", markersize=3
            )
        axes.set(xlabel="end of the window", xlim=(0, None))
        _mark_events(axes, drawn, data.events[data.events["replicate"] == 0])
    add_key(figure, list(map(handle, drawn)), [line.label for line in drawn])
    return figure


def _over_time(data: Folder, table: pd.DataFrame, drawn: list[Line], names: list[str], unit: str) -> Figure:
    figure, grid = panels(list(map(data.labels.label, names)))
    key: dict[str, str] = {}
    for axes, name in zip(grid, names, strict=True):
        for line in drawn:
            rows = table[(table["cell"] == line.cell) & (table["measure"] == name)].sort_values("time")
            dot = "o" if len(rows) == 1 else ""
            axes.plot(rows["time"], rows["mean"], color=line.colour, linestyle=line.dashes, marker=dot)
            axes.fill_between(
                rows["time"], rows["low"], rows["high"], color=line.colour, alpha=0.18, linewidth=0
            )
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
        key = _mark_events(axes, drawn, data.events)
    if len(data.cells) > 1 or key:
        marks = [Line2D([], [], color="0.3", marker=marker, linestyle="") for marker in key]
        add_key(figure, [*map(handle, drawn), *marks], [*(line.label for line in drawn), *key.values()])
    return figure


def _mark_events(axes: Any, drawn: list[Line], events: pd.DataFrame) -> dict[str, str]:
    """A triangle above the plot for each firing. Returns the markers used, and their meanings."""
    used = {}
    for line in drawn:
        own = events[events["cell"] == line.cell]
        turn = own.groupby(["replicate", "intervention", "action"]).cumcount().rename("turn")
        times = own.groupby(["action", "intervention", turn])["time"].median().reset_index()
        for action, rows in times.groupby("action"):
            marker, used[marker] = _MARKS.get(str(action), _FIRES)
            top = {"transform": axes.get_xaxis_transform(), "color": line.colour}
            axes.plot(rows["time"], [0.985] * len(rows), marker, markersize=5, clip_on=False, **top)
            if len(times) * len(drawn) <= _MOST_MARKS:
                axes.vlines(rows["time"], 0, 1, linewidth=0.5, alpha=0.4, **top)
    return used
