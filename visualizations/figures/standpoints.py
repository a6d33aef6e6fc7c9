"""Where the agents stand: their distribution along an axis over time, and a map that is the same in every
arm."""

from itertools import cycle, product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke

from abm.analysis.folder import ResultFolder
from abm.visualizations.figures.marks import GREY, cell_colour, dot, example_cells, time_label
from abm.visualizations.figures.panels import PanelFigure, wrapped
from abm.visualizations.figures.projection import dense_clusters, principal_plane
from abm.visualizations.figures.sphere import drawn_sample
from abm.visualizations.figures.style import styled
from abm.visualizations.words.names import Names, theory_label
from abm.visualizations.words.prose import capitalized, evenly_spaced

MOST_AXES = 3
_MOST_RUNS, _MOST_AGENTS, _MOST_TIMES, _MOST_GROUPS, _BINS = 20, 100_000, 6, 4, 30
_GROUP_FILLS = ((0.55, ""), (0.0, "/////"), (0.0, "....."), (0.0, ""))
"""Groups differ in opacity and pattern, since a colour means an arm."""
_GROUP_MARKERS = "oxs+"
_CREATOR_MARKS = {"s": 20, "marker": "^", "facecolors": "none", "edgecolors": "black", "linewidths": 0.5}
_REST = "all others"
_PEAK = 0.88
"""The height of a histogram, in rows."""


@styled
def positions_figure(data: ResultFolder, kind: str) -> PanelFigure:
    """For each named axis and a few cells, histograms of the users or the creators at up to six times."""
    axes_names, cells = data.manifest["axes"][:MOST_AXES], example_cells(data)
    tables = {cell: _pooled(data, cell, kind, axes_names) for cell in cells}
    everybody = pd.concat(tables.values())
    groups, times = _group_names(everybody), sorted(everybody["time"].unique().tolist())
    times = [times[n] for n in evenly_spaced(list(range(len(times))), _MOST_TIMES)]
    seen = everybody[axes_names].to_numpy()
    edges = _bin_edges(data, seen)
    legend = _legend_of_fills(groups)
    titles = [f"{capitalized(kind)}s: {Names(data).label(cell)}" for _, cell in product(axes_names, cells)]
    figure = PanelFigure(
        titles, legend=legend, height=0.4 * max(3, len(times)), columns=2 if len(cells) % 2 == 0 else 3
    )
    panels = iter(figure.axes)
    for axis in axes_names:
        shares = np.array([[_shares(tables[n], time, axis, groups, edges) for time in times] for n in cells])
        shares /= np.maximum(shares.sum(2).max((0, 2)), 1e-12)[None, :, None, None] / _PEAK
        for cell, own, panel in zip(cells, shares, panels, strict=False):
            for row, layers in enumerate(own):
                _draw_histogram(panel, row, layers, edges, cell_colour(data, cell))
            panel.set_yticks(range(len(times)), [f"{time:g}" for time in times])
            panel.set(xlim=(edges[0], edges[-1]), ylim=(len(times) - 0.9, -1), xlabel=wrapped(axis, 42, 1))
            panel.set_ylabel(time_label(data), labelpad=1)
    return figure


@styled
def distributions_figure(data: ResultFolder) -> PanelFigure:
    """For each axis and theory of a flat study, histograms of the users at the start and at the end."""
    axes_names = data.manifest["axes"][:MOST_AXES]
    rows_by_theory = {theory: _start_and_ends(own, axes_names) for theory, own in data.parts.items()}
    groups = _group_names(pd.concat(table for rows in rows_by_theory.values() for *_, table in rows))
    edges = _bin_edges(data, np.empty(0))
    panels = list(product(axes_names, rows_by_theory))
    figure = PanelFigure(
        [f"Users: {theory_label(theory)}" for _, theory in panels],
        legend=_legend_of_fills(groups),
        height=0.5 * max(map(len, rows_by_theory.values())),
        left=1.0,
    )
    for panel, (axis, theory) in zip(figure.axes, panels, strict=True):
        rows = rows_by_theory[theory]
        for row, (_, colour, table) in enumerate(rows):
            layers = np.array(_shares(table, table["time"].max(), axis, groups, edges))
            _draw_histogram(panel, row, _PEAK * layers / max(layers.sum(0).max(), 1e-12), edges, colour)
        panel.set_yticks(range(len(rows)), [wrapped(label, 13) for label, *_ in rows])
        panel.set(xlim=(edges[0], edges[-1]), ylim=(len(rows) - 0.9, -1), xlabel=wrapped(axis, 36, 1))
    return figure


def _start_and_ends(data: ResultFolder, axes: list[str]) -> list[tuple[str, Any, pd.DataFrame]]:
    """A label, a colour and the users: at the first cell's first snapshot, and at each cell's last."""
    rows: list[tuple[str, Any, pd.DataFrame]] = []
    for cell in example_cells(data):
        users = _pooled(data, cell, "user", axes)
        first, last = users["time"].min(), users["time"].max()
        if not rows and first < last:
            rows.append((f"{time_label(data)} {first:g}", GREY, users[users["time"] == first]))
        rows.append((Names(data).label(cell), cell_colour(data, cell), users[users["time"] == last]))
    return rows


def _draw_histogram(panel: Any, row: int, layers: Any, edges: Any, colour: Any) -> None:
    """`layers` is (groups, bins)."""
    for n, top in enumerate(row - np.cumsum(layers, axis=0)):
        panel.stairs(top, edges, baseline=top + layers[n], fill=True, **_fill(colour, n))


def _legend_of_fills(groups: list[str]) -> list[tuple[Patch, str]]:
    return [(Patch(**_fill(GREY, n)), name) for n, name in enumerate(groups)] if groups[1:] else []


@styled
def population_figure(data: ResultFolder) -> PanelFigure:
    """The first run of a few cells at its first and last snapshot, on the same two axes in every panel."""
    tables = {
        cell: drawn_sample(data.read_part(cell, 0, "agents").to_pandas()) for cell in example_cells(data)
    }
    tables = {cell: table for cell, table in tables.items() if len(table)}
    labels = _add_coordinates(data, list(tables.values()))
    starts, ends = (
        {n: t[t["time"] == t["time"].agg(end)] for n, t in tables.items()} for end in ("min", "max")
    )
    shown = [(Names(data).label(cell), cell_colour(data, cell), table) for cell, table in ends.items()]
    first = next(iter(starts.values()))
    if len(first) < len(next(iter(tables.values()))):
        same = all(np.array_equal(each[["x", "y"]], first[["x", "y"]]) for each in starts.values())
        shown.insert(
            0, ("every version", GREY, first) if same and len(tables) > 1 else (*shown[0][:2], first)
        )
    groups = _group_names(pd.concat(tables.values()).query("kind == 'user'"))
    titles = [f"{name}, {time_label(data)} {table['time'].iloc[0]:g}" for name, _, table in shown]
    if data.scale and len(data.manifest["axes"]) == 1:
        figure = PanelFigure(titles, height=0.4 * (len(groups) + 1), left=1.0)
        for panel, (_, colour, table) in zip(figure.axes, shown, strict=True):
            _draw_line(panel, table, colour, groups, data.scale)
            panel.set_xlabel(wrapped(labels[0][0], 36, 1))
        return figure
    legend = [
        (Line2D([], [], **dot(marker)), f"users: {name}" if groups[1:] else "users")
        for name, marker in zip(groups, _GROUP_MARKERS, strict=False)
    ]
    figure = PanelFigure(
        titles,
        legend=[*legend, (Line2D([], [], **dot("^", "black", hollow=True)), "creators")],
        height=2.6, left=0.72,
    )  # fmt: skip
    everybody = pd.concat(tables.values())
    limits = [
        _limits(data, everybody[n].to_numpy()) if label[1] else (-1, 1)
        for n, label in zip("xy", labels, strict=True)
    ]
    for panel, (_, colour, table) in zip(figure.axes, shown, strict=True):
        _draw_population(panel, table, colour, groups, np.array(limits))
        panel.set(xlabel=wrapped(labels[0][0], 40, 1), ylabel=wrapped(labels[1][0], 38, 1))
    return figure


def _add_coordinates(data: ResultFolder, tables: list[pd.DataFrame]) -> list[tuple[str, bool]]:
    """Add `x` and `y`: named axes if there are any, and else the directions in which all runs end most
    spread.

    Returns each one's label, and whether it is a named axis.
    """
    named = data.manifest.get("axes", [])[:2]
    vectors = [np.stack(table["vector"].tolist())[:, len(named) :] for table in tables]
    width = max(2, *(each.shape[1] for each in vectors))
    vectors = [np.pad(each, ((0, 0), (0, width - each.shape[1]))) for each in vectors]
    last = [each[table["time"] == table["time"].max()] for each, table in zip(vectors, tables, strict=True)]
    plane = principal_plane(np.concatenate(last))
    for table, each in zip(tables, vectors, strict=True):
        table["x"], table["y"] = [*(table[axis] for axis in named), *(plane @ each.T)][:2]
    others = (
        ["main other direction of taste"]
        if named
        else ["main direction of taste", "second direction of taste"]
    )
    return [*((axis, True) for axis in named), *((text, False) for text in others)][:2]


def _draw_line(
    panel: Any, table: pd.DataFrame, colour: Any, groups: list[str], scale: tuple[float, float]
) -> None:
    """A row for each group of users, and one for the creators."""
    users, creators = (table[table["kind"] == kind] for kind in ("user", "creator"))
    member_of = _group_of(users, groups)
    for row, name in enumerate(groups):
        own = users["x"][member_of == name]
        panel.scatter(
            own, row + np.linspace(-0.3, 0.3, len(own)), s=12, color=colour, alpha=0.6, linewidths=0
        )
    heights = len(groups) + np.linspace(-0.3, 0.3, len(creators))
    panel.scatter(creators["x"], heights, **_CREATOR_MARKS)
    names = groups if groups[1:] else ["users"]
    panel.set_yticks(range(len(groups) + 1), [wrapped(name, 13) for name in (*names, "creators")])
    margin = 0.04 * (scale[1] - scale[0])
    panel.set(xlim=(scale[0] - margin, scale[1] + margin), ylim=(len(groups) + 0.5, -0.5))


def _draw_population(panel: Any, table: pd.DataFrame, colour: Any, groups: list[str], limits: Any) -> None:
    users, creators = (table[table["kind"] == kind] for kind in ("user", "creator"))
    member_of = _group_of(users, groups)
    for name, marker in zip(groups, cycle(_GROUP_MARKERS)):
        own = users[member_of == name]
        panel.scatter(
            own["x"],
            own["y"],
            s=16,
            color=colour,
            marker=marker,
            alpha=0.6,
            linewidths=0.8 * (marker in "x+"),
        )
    panel.scatter(creators["x"], creators["y"], **_CREATOR_MARKS)
    middle, half = limits.mean(1), np.ptp(limits, axis=1) / 2
    labelled: list[Any] = []
    for centre, share in sorted(
        dense_clusters((users[["x", "y"]].to_numpy() - middle) / half), key=lambda c: -c[1]
    ):
        place, area = centre * half + middle, 60 + 700 * share
        panel.scatter(*place, s=area, color=colour, alpha=0.3, linewidths=0, zorder=0.5)
        if share >= 0.1 and all(abs(centre - other).max() > 0.3 for other in labelled):
            labelled.append(centre)
            offset = (0, 1.5 + area**0.5 / 2) if centre[1] < 0.85 else (0, -8 - area**0.5 / 2)
            panel.annotate(
                f"{share:.0%}",
                place,
                offset,
                textcoords="offset points",
                ha="center",
                size=8,
                path_effects=[withStroke(linewidth=2, foreground="white")],
            )
    panel.set(
        xlim=middle[0] + 1.15 * half[0] * np.array([-1, 1]),
        ylim=middle[1] + 1.15 * half[1] * np.array([-1, 1]),
    )


def _pooled(data: ResultFolder, cell: int, kind: str, axes: list[str]) -> pd.DataFrame:
    """The snapshots of a cell's first runs."""
    parts: list[pd.DataFrame] = []
    for replicate in range(min(_MOST_RUNS, data.manifest["replicates"])):
        if (cell, replicate) in data.run_records and sum(map(len, parts)) < _MOST_AGENTS:
            table = (
                data.read_part(cell, replicate, "agents").select(["time", "kind", "group", *axes]).to_pandas()
            )
            parts.append(table[table["kind"] == kind])
    return pd.concat(parts)


def _group_names(agents: pd.DataFrame) -> list[str]:
    """The largest groups by name, and one for the rest if there are too many."""
    names = agents["group"].astype("string").fillna(_REST).value_counts().index.tolist()
    return (
        sorted(names)
        if len(names) <= _MOST_GROUPS
        else [*sorted(set(names[: _MOST_GROUPS - 1]) - {_REST}), _REST]
    )


def _group_of(agents: pd.DataFrame, groups: list[str]) -> Any:
    return agents["group"].astype("string").where(agents["group"].isin(groups), _REST).to_numpy()


def _shares(agents: pd.DataFrame, time: float, axis: str, groups: list[str], edges: Any) -> list[Any]:
    now = agents[agents["time"] == time]
    positions, member_of = now[axis].to_numpy(), _group_of(now, groups)
    return [np.histogram(positions[member_of == name], edges)[0] / max(1, len(now)) for name in groups]


def _bin_edges(data: ResultFolder, positions: Any) -> Any:
    """In a flat space bins are centred on the scale's ends, so that whole answers do not fall on edges."""
    if not data.scale:
        return np.linspace(*_limits(data, positions), _BINS + 1)
    low, high = data.scale
    half = (high - low) / _BINS / 2
    return np.linspace(low - half, high + half, _BINS + 2)


def _limits(data: ResultFolder, positions: Any) -> tuple[float, float]:
    """The scale of the positions. With several axes an agent can drift beyond it, and it is then widened."""
    low, high = data.manifest["position_range"]
    return float(positions.min(initial=low)), float(positions.max(initial=high))


def _fill(colour: Any, group: int) -> dict[str, Any]:
    opacity, hatch = _GROUP_FILLS[group]
    return {"facecolor": to_rgba(colour, opacity), "edgecolor": colour, "hatch": hatch, "linewidth": 0.6}
