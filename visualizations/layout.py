"""Layout that a study's figures share: the cells drawn, their line styles, the panels and the legend."""

import math
import textwrap
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from abm.analysis.folder import ResultFolder
from abm.visualizations.style import COLOURS

WIDTH = 9.0
_MOST_LINES = 12
_DASHES = ("-", "--", ":", "-.")


class CellLine(NamedTuple):
    cell: int
    label: str
    colour: Any
    dashes: Any


def evenly_spaced(items: list[int], most: int) -> list[int]:
    """At most `most` of `items`, evenly spaced from the first to the last."""
    return [items[round(place)] for place in np.linspace(0, len(items) - 1, min(most, len(items)))]


def cell_lines(data: ResultFolder) -> list[CellLine]:
    """The cells to draw, each with its line style.

    With few arms and sweep points, colour shows the arm and dashes show the point. Otherwise each cell has a
    colour of its own.
    """
    cells = data.cells
    drawn, points = (
        evenly_spaced(cells.distinct(data.outcomes.index), _MOST_LINES),
        len(cells) // len(cells.arms),
    )
    if 1 < len(cells.arms) <= len(COLOURS) and points <= len(_DASHES):
        return [CellLine(n, cells.label(n), COLOURS[n // points], _DASHES[n % points]) for n in drawn]
    ramp = mpl.colormaps["viridis"](np.linspace(0, 0.9, len(drawn)))
    colours = COLOURS if len(drawn) <= 4 else [tuple(colour) for colour in ramp]
    return [
        CellLine(n, cells.label(n), colour, "--" if n not in cells.controls and len(drawn) > 4 else "-")
        for n, colour in zip(drawn, colours, strict=False)
    ]


def panel_grid(titles: list[str], *, height: float = 2.5, **sharing: Any) -> tuple[Figure, list[Any]]:
    """A figure with one panel for each title, in rows of `height` inches, and those panels' axes."""
    columns = min(len(titles), 2 if len(titles) == 4 else 3)
    rows = math.ceil(len(titles) / columns)
    figure = Figure(figsize=(WIDTH, height * rows), layout="constrained")
    grid = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for axes in grid[len(titles) :]:
        axes.remove()
    for axes, title in zip(grid, titles, strict=False):
        axes.set_title(wrapped(title, 100 // columns), loc="left")
    return figure, grid[: len(titles)]


def add_legend(figure: Figure, handles: list[Any], labels: list[str]) -> None:
    """Put a legend under the figure.

    The labels are passed separately, because Matplotlib hides a handle whose own label starts with _.
    """
    labels = [wrapped(text, 60) for text in labels]
    columns = max(1, min(len(labels), 115 // (10 + min(60, max(map(len, labels))))))
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)
    figure.set_figheight(figure.get_figheight() + 0.2 * math.ceil(len(labels) / columns))


def shade_interval(axes: Any, x: Any, rows: Any, colour: Any) -> None:
    """Draw the band between the columns `low` and `high` of `rows`."""
    axes.fill_between(x, rows["low"], rows["high"], color=colour, alpha=0.18, linewidth=0)


def legend_handle(line: CellLine) -> Line2D:
    return Line2D([], [], color=line.colour, linestyle=line.dashes)


def wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, width, max_lines=2, placeholder="…")
