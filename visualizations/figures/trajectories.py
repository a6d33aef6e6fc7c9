"""Figures of measures over time."""

from collections import Counter
from typing import Any

import pandas as pd
from matplotlib.lines import Line2D

from abm.analysis import intervals
from abm.analysis.folder import ResultFolder
from abm.visualizations.figures.marks import (
    GREY,
    CellLine,
    cell_lines,
    dot,
    legend_entry,
    panels_by_theory,
    shade_interval,
    share_y_axis,
    time_label,
    widen_flat_axis,
)
from abm.visualizations.figures.panels import PanelFigure
from abm.visualizations.figures.style import styled
from abm.visualizations.words.names import Names

_MOST_MARKS = 40
_MARKS = {"v": "a change begins", "X": "a change ends"}
EventMarks = list[tuple[CellLine, str, pd.Series]]
"""A line, a marker, and the times at which to draw it."""


@styled
def measures_figure(data: ResultFolder, names: list[str]) -> PanelFigure:
    """Means over the replicates, with their 95% intervals as bands."""
    panels = panels_by_theory(data, names)
    first = panels[0][0]
    figure = PanelFigure(
        [Names(data).measures.label(name) + theory for _, name, theory in panels],
        legend=_legend(first, cell_lines(first), _event_marks(cell_lines(first), first.events)),
    )
    for axes, (own, name, _) in zip(figure.axes, panels, strict=True):
        drawn, values = cell_lines(own), own.over_time([name])
        values = values[values.index.isin([line.cell for line in drawn], level="cell")]
        table = intervals.within_range(
            intervals.intervals(values, ["cell", "time"], data.doubt), data.columns.range
        )
        _draw_over_time(axes, own, table, drawn, "no values")
    share_y_axis(figure.axes, [name for _, name, _ in panels])
    return figure


@styled
def curves_figure(data: ResultFolder, names: list[str]) -> PanelFigure:
    """Paired differences from the control, with their 95% intervals as bands."""
    controls = data.cells.controls
    drawn = [line for line in cell_lines(data) if line.cell in controls]
    paired = intervals.differences(data.over_time(names), {line.cell: controls[line.cell] for line in drawn})
    table = intervals.intervals(paired, ["cell", "time"], data.doubt)
    figure = PanelFigure(
        [f"{Names(data).measures.label(name)}: difference" for name in names],
        legend=_legend(data, drawn, _event_marks(drawn, data.events)),
    )
    for axes, name in zip(figure.axes, names, strict=True):
        _draw_over_time(axes, data, table[table["measure"] == name], drawn, "not measured in both")
        axes.axhline(0, color="0.5", linewidth=0.6, zorder=0)
    return figure


@styled
def networks_figure(data: ResultFolder, history: pd.DataFrame, labels: dict[str, str]) -> PanelFigure:
    """A panel for each statistic in `labels`, from the table of `network_history`."""
    drawn = [line for line in cell_lines(data) if line.cell in set(history["cell"])]
    marks = _event_marks(drawn, data.events[data.events["replicate"] == 0])
    sampled = " (from a sample)" if history["network_sampled"].any() else ""
    chance: dict[str, Any] = {"linewidth": 4, "alpha": 0.25}
    legend = [*_legend(data, drawn, marks), (Line2D([], [], color=GREY, **chance), "modularity by chance")]
    figure = PanelFigure([label + sampled for label in labels.values()], legend=legend)
    for axes, name in zip(figure.axes, labels, strict=True):
        for line in drawn:
            rows = history[history["cell"] == line.cell]
            axes.plot(
                rows["end"], rows[name], color=line.colour, linestyle=line.dashes, marker="o", markersize=3
            )
            if name == "modularity":
                axes.plot(rows["end"], rows["chance_modularity"], color=line.colour, marker=".", **chance)
        axes.set(xlabel="end of the window", xlim=(0, None))
        widen_flat_axis(axes)
        _draw_marks(axes, marks)
    return figure


def _draw_over_time(
    axes: Any, data: ResultFolder, table: pd.DataFrame, drawn: list[CellLine], if_empty: str
) -> None:
    """`table` has one measure's intervals by cell and time."""
    for line in drawn:
        rows = table[table["cell"] == line.cell].sort_values("time")
        marker = "o" if len(rows) == 1 else ""
        axes.plot(rows["time"], rows["mean"], color=line.colour, linestyle=line.dashes, marker=marker)
        shade_interval(axes, rows["time"], rows, line.colour)
    axes.set_xlabel(time_label(data))
    widen_flat_axis(axes)
    if table["mean"].isna().all():
        axes.set(xticks=[], yticks=[])
        axes.text(0.5, 0.6, if_empty, ha="center", transform=axes.transAxes)
    _draw_marks(axes, _event_marks(drawn, data.events))


def _legend(data: ResultFolder, drawn: list[CellLine], marks: EventMarks) -> list[tuple[Any, str]]:
    used = dict.fromkeys(marker for _, marker, _ in marks)
    lines = list(map(legend_entry, drawn)) if len(data.cells) > 1 else []
    return [*lines, *((Line2D([], [], **dot(marker)), _MARKS[marker]) for marker in used)]


def _event_marks(drawn: list[CellLine], events: pd.DataFrame) -> EventMarks:
    """Each intervention's median time."""
    marks = []
    for line in drawn:
        own = events[events["cell"] == line.cell]
        occurrence = own.groupby(["replicate", "intervention", "action"]).cumcount().rename("turn")
        times = own.groupby(["action", "intervention", occurrence])["time"].median().reset_index()
        for action, rows in times.groupby("action"):
            marks.append((line, "X" if action in ("revert", "end") else "v", rows["time"]))
    return marks


def _draw_marks(axes: Any, marks: EventMarks) -> None:
    few = sum(len(times) for *_, times in marks) <= _MOST_MARKS
    same = Counter((marker, *times) for _, marker, times in marks)
    for line, marker, times in marks:
        is_shared = same[marker, *times] > 1  # one line's colour would hide the others'
        top = {"transform": axes.get_xaxis_transform(), "color": GREY if is_shared else line.colour}
        axes.plot(times, [1.02 for _ in times], marker, markersize=5, clip_on=False, **top)
        if few:
            axes.vlines(times, 0, 1, linewidth=0.5, alpha=0.4, **top)
