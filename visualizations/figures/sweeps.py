"""Figures of a sweep: each measure against a swept setting, and the trade-offs between measures."""

import math
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from abm.analysis.folder import ResultFolder
from abm.analysis.tradeoffs import GAINS
from abm.visualizations.figures.marks import (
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
from abm.visualizations.figures.panels import PanelFigure, wrapped
from abm.visualizations.figures.style import styled
from abm.visualizations.words.names import Names
from abm.visualizations.words.prose import evenly_spaced

_MOST_SERIES = 8


@styled
def sweep_figure(data: ResultFolder, summaries: dict[str, str]) -> PanelFigure:
    """Each measure, by its summary, against the first swept key, with a line for each arm and value of the
    other keys."""
    panels = panels_by_theory(data, list(summaries))
    data = panels[0][0]
    cells, names = data.cells, Names(data)
    key, *others = cells.keys
    values = cells.tried(key)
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
        words = [f"{names.symbol(k)} = {names.value(v)}" for k, v in zip(others, rest, strict=True)]
        order = positions[members.index].sort_values().index
        series.append((order, style, ", ".join([str(arm), *words] if len(cells.arms) > 1 else words)))
    figure = PanelFigure(
        [
            f"{names.measures.label(name)} {names.when(name, summaries[name])}{theory}"
            for _, name, theory in panels
        ],
        legend=[(Line2D([], [], **style), label) for _, style, label in series] if len(series) > 1 else (),
    )
    for axes, (own, name, _) in zip(figure.axes, panels, strict=True):
        wanted = (own.means["measure"] == name) & (own.means["summary"] == summaries[name])
        means = own.means[wanted].set_index("cell")
        for order, style, _ in series:
            axes.plot(positions[order], means["mean"].reindex(order), **style)
            shade_interval(axes, positions[order], means.reindex(order), style["color"])
        if not to_scale:
            words = list(map(names.value, values))
            ticks = evenly_spaced(list(range(len(values))), max(3, 32 // (1 + max(map(len, words)))))
            axes.set_xticks(ticks, [wrapped(words[tick], min(14, 34 // len(ticks)), 1) for tick in ticks])
            axes.set_xlim(-0.3, len(values) - 0.7)
        elif values[0] > values[-1]:
            axes.invert_xaxis()  # in the order of the sentence about it
        axes.set_xlabel(wrapped(names.key(key), 42, 1))
        widen_flat_axis(axes)
    share_y_axis(figure.axes, [name for _, name, _ in panels])
    return figure


def sweep_caption(data: ResultFolder) -> str:
    table, (key, *others) = data.cells.table, data.cells.keys
    values, series = table[key].unique().tolist(), table.groupby(["arm", *others]).ngroups
    uneven = len(values) > 2 and table[key].dtype.kind in "if" and not _fits_a_scale(values)
    caption = " The values tried are evenly spaced, whatever their size." if uneven else ""
    if series > _MOST_SERIES:
        caption += f" Only the first {_MOST_SERIES} of {series:,} lines are drawn."
    return caption


def _fits_a_scale(values: list[Any]) -> bool:
    """Whether the values suit a linear axis. Infinity, "off" and very unequal steps do not."""
    if len(values) < 3 or not all(type(value) in (int, float) and math.isfinite(value) for value in values):
        return False
    steps = np.diff(sorted(values))
    return bool(steps.max() <= 10 * steps.min())


@styled
def frontier_figure(data: ResultFolder, frontier: pd.DataFrame) -> PanelFigure:
    """Polarization against each gain, from `tradeoffs.frontier`. Lower and further right is better."""
    cost = data.polarization_measure
    drawn = cell_lines(data)
    styles = [dot(marker, line.colour) for line, marker in zip(drawn, cycle(MARKERS))]
    ring: dict[str, Any] = {
        "marker": "o",
        "color": "0.6",
        "linewidth": 1,
        "markersize": 10,
        "markeredgewidth": 0,
        "alpha": 0.4,
    }
    legend = [(Line2D([], [], **style), line.label) for style, line in zip(styles, drawn, strict=True)]
    figure = PanelFigure(
        [f"{Names(data).measures.label(cost)} at the end"] * len(GAINS),
        legend=[*legend, (Line2D([], [], **ring), "on the frontier")],
        height=2.4,
    )
    for axes, gain in zip(figure.axes, GAINS, strict=True):
        best = frontier[frontier[f"{gain.removeprefix('recommendation_')}_frontier"]].sort_values(gain)
        axes.plot(best[gain], best[cost], **ring)
        axes.plot(frontier[gain], frontier[cost], ".", color="0.6")
        for line, style in zip(drawn, styles, strict=True):
            axes.plot(frontier[gain][line.cell], frontier[cost][line.cell], **style)
        axes.set_xlabel(f"{Names(data).measures.in_sentence(gain)} at the end")
        axes.margins(0.08)
    return figure
