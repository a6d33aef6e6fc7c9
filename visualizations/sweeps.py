"""Figures of a sweep: each measure against a swept setting, and the trade-offs between measures."""

import math
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from abm.analysis.changes import WHEN, summaries_in_order
from abm.analysis.folder import ResultFolder
from abm.analysis.setting_words import value_words
from abm.analysis.tradeoffs import GAINS
from abm.analysis.versions import key_name
from abm.analysis.wording import evenly_spaced
from abm.visualizations.layout import (
    DASHES,
    GREY,
    MARKERS,
    cell_colour,
    cell_lines,
    dot,
    panels_by_theory,
    shade_interval,
    share_y_axis,
    widen_flat_axis,
)
from abm.visualizations.panels import PanelFigure, wrapped
from abm.visualizations.style import styled

_MOST_SERIES = 8


@styled
def sweep_figure(data: ResultFolder, names: list[str], lead_summary: str | None = None) -> PanelFigure:
    """Each measure against the first swept key, with a line for each arm and value of the other keys.

    A measure is drawn by the summary that judges it, or the first one by `lead_summary`.
    """
    panels = panels_by_theory(data, names)
    data = panels[0][0]
    cells, (key, *others) = data.cells, data.cells.keys
    values = list(cells.table[key].unique().tolist())
    if cells.table[key].dtype.kind in "if" and values != sorted(values, reverse=True):
        values.sort()
    to_scale = _fits_a_scale(values)
    positions = cells.table[key] if to_scale else cells.table[key].map(values.index)
    series: list[tuple[Any, dict[str, Any], str]] = []
    turns: dict[tuple[Any, ...], int] = {}
    for (arm, *rest), members in list(cells.table.groupby(["arm", *others], sort=False))[:_MOST_SERIES]:
        turn = turns.setdefault(tuple(rest), len(turns))
        style: dict[str, Any] = {
            "color": cell_colour(data, members.index[0]) if len(cells.arms) > 1 else GREY,
            "linestyle": DASHES[turn % len(DASHES)],
            "marker": MARKERS[len(series) % len(MARKERS)],
            "markersize": 4,
        }
        words = [f"{cells.symbol(k)} = {value_words(v)}" for k, v in zip(others, rest, strict=True)]
        order = positions[members.index].sort_values().index
        series.append((order, style, ", ".join([str(arm)] * (len(cells.arms) > 1) + words)))
    summaries = {name: summaries_in_order(name)[0] for name in names}
    summaries[names[0]] = lead_summary or summaries[names[0]]
    figure = PanelFigure(
        [f"{data.labels.label(name)} {WHEN[summaries[name]]}{theory}" for _, name, theory in panels],
        legend=[(Line2D([], [], **style), label) for _, style, label in series] if len(series) > 1 else (),
    )
    for axes, (own, name, _) in zip(figure.axes, panels, strict=True):
        wanted = (own.means["measure"] == name) & (own.means["summary"] == summaries[name])
        means = own.means[wanted].set_index("cell")
        for order, style, _ in series:
            axes.plot(positions[order], means["mean"].reindex(order), **style)
            shade_interval(axes, positions[order], means.reindex(order), style["color"])
        if not to_scale:
            words = list(map(value_words, values))
            ticks = evenly_spaced(list(range(len(values))), max(3, 32 // (1 + max(map(len, words)))))
            axes.set_xticks(ticks, [wrapped(words[tick], min(14, 34 // len(ticks)), 1) for tick in ticks])
            axes.set_xlim(-0.3, len(values) - 0.7)
        elif values[0] > values[-1]:
            axes.invert_xaxis()  # in the order of the sentence about it
        axes.set_xlabel(wrapped(key_name(data, key), 42, 1))
        widen_flat_axis(axes)
    share_y_axis(figure.axes, [name for _, name, _ in panels])
    return figure


def sweep_caption(data: ResultFolder) -> str:
    table, (key, *others) = data.cells.table, data.cells.keys
    values, series = table[key].unique().tolist(), table.groupby(["arm", *others]).ngroups
    uneven = len(values) > 2 and table[key].dtype.kind in "if" and not _fits_a_scale(values)
    return (
        " The values tried are evenly spaced, whatever their size." * uneven
        + f" Only the first {_MOST_SERIES} of {series:,} lines are drawn." * (series > _MOST_SERIES)
    )


def _fits_a_scale(values: list[Any]) -> bool:
    """Whether the values suit a linear axis. Infinity, "off" and very unequal steps do not."""
    if len(values) < 3 or not all(type(value) in (int, float) and math.isfinite(value) for value in values):
        return False
    steps = np.diff(sorted(values))
    return bool(steps.max() <= 10 * steps.min())


@styled
def frontier_figure(data: ResultFolder, frontier: pd.DataFrame) -> PanelFigure:
    """Lin et al.'s measure against each gain, from `tradeoffs.frontier`. Lower and further right is
    better."""
    drawn = cell_lines(data)
    styles = [dot(marker, line.colour) for line, marker in zip(drawn, cycle(MARKERS))]
    ring: dict[str, Any] = {
        "marker": "o",
        "color": "0.6",
        "linewidth": 1,
        "markersize": 10,
        "fillstyle": "none",
    }
    legend = [(Line2D([], [], **style), line.label) for style, line in zip(styles, drawn, strict=True)]
    figure = PanelFigure(
        [f"{data.labels.label('polarization')} at the end"] * len(GAINS),
        legend=[*legend, (Line2D([], [], **ring), "on the frontier")],
        height=2.4,
    )
    for axes, gain in zip(figure.axes, GAINS, strict=True):
        best = frontier[frontier[f"{gain.removeprefix('recommendation_')}_frontier"]].sort_values(gain)
        axes.plot(best[gain], best["polarization"], **ring)
        axes.plot(frontier[gain], frontier["polarization"], ".", color="0.6")
        for line, style in zip(drawn, styles, strict=True):
            axes.plot(frontier[gain][line.cell], frontier["polarization"][line.cell], **style)
        axes.set_xlabel(f"{data.labels.in_sentence(gain)} at the end")
        axes.margins(0.08)
    return figure
