"""What a study's figures share: which cells they draw, in what colours, on what grid."""

import math
import textwrap
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from abm.analysis.folder import Folder
from abm.visualizations.style import COLOURS

WIDTH = 9.0
_MOST_LINES = 12
_DASHES = ("-", "--", ":", "-.")


class Line(NamedTuple):
    cell: int
    label: str
    colour: Any
    dashes: Any


def spread_over(items: list[int], most: int) -> list[int]:
    """At most so many, from the first to the last."""
    return [items[round(place)] for place in np.linspace(0, len(items) - 1, min(most, len(items)))]


def lines(data: Folder) -> list[Line]:
    """Arms differ by colour and sweep points by dashes, as long as both are few."""
    cells = data.cells
    drawn, points = (
        spread_over(cells.distinct(data.outcomes.index), _MOST_LINES),
        len(cells) // len(cells.arms),
    )
    if 1 < len(cells.arms) <= len(COLOURS) and points <= len(_DASHES):
        return [Line(n, cells.label(n), COLOURS[n // points], _DASHES[n % points]) for n in drawn]
    ramp = mpl.colormaps["viridis"](np.linspace(0, 0.9, len(drawn)))
    colours = COLOURS if len(drawn) <= 4 else [tuple(colour) for colour in ramp]
    return [
        Line(n, cells.label(n), colour, "--" if n not in cells.controls and len(drawn) > 4 else "-")
        for n, colour in zip(drawn, colours, strict=False)
    ]


def panels(
    titles: list[str], *, height: float = 2.5, extra: float = 0.0, **sharing: Any
) -> tuple[Figure, list[Any]]:
    columns = min(len(titles), 2 if len(titles) == 4 else 3)
    rows = math.ceil(len(titles) / columns)
    figure = Figure(figsize=(WIDTH, height * rows + extra), layout="constrained")
    grid = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for axes in grid[len(titles) :]:
        axes.remove()
    for axes, title in zip(grid, titles, strict=False):
        axes.set_title(wrapped(title, 100 // columns), loc="left")
    return figure, grid[: len(titles)]


def add_key(figure: Figure, handles: list[Any], labels: list[str]) -> None:
    """Labels are passed apart, since Matplotlib would hide a handle's own label that starts with _."""
    labels = [wrapped(text, 60) for text in labels]
    columns = max(1, min(len(labels), 115 // (10 + min(60, max(map(len, labels))))))
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)
    figure.set_figheight(figure.get_figheight() + 0.2 * math.ceil(len(labels) / columns))


def handle(line: Line) -> Line2D:
    return Line2D([], [], color=line.colour, linestyle=line.dashes)


def wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, width, max_lines=2, placeholder="…")
