"""What a study's figures share: the cells drawn, their colours, and the drawing of an interval."""

from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.lines import Line2D

from abm.analysis.folder import ResultFolder
from abm.visualizations.figures.style import COLOURS
from abm.visualizations.words.key_phrases import time_name
from abm.visualizations.words.names import Names, theory_label
from abm.visualizations.words.prose import evenly_spaced

DASHES = ("-", "--", ":", "-.")
MARKERS = "osDPph"
"""For telling series apart. A triangle is a creator or a change, and a hollow dot is no clear change."""
GREY = "#555555"
"""For whatever belongs to no one arm."""
_MOST_LINES, _MOST_EXAMPLES = 12, 4
_ARM_COLOURS = (*COLOURS[:-1], "#8C564B", "#6A3D9A", "#999933", "#882255", "#117777")
"""Okabe and Ito's, without the yellow that a thin line loses on white, and five more."""


class CellLine(NamedTuple):
    cell: int
    label: str
    colour: Any
    dashes: Any


def cell_colour(data: ResultFolder, cell: int) -> Any:
    """The colour of the cell's arm. If the only arm is swept, each point has its own, from dark to light."""
    cells = data.cells
    if len(cells.arms) > 1 or cells.per_theory == 1:
        return _ARM_COLOURS[cells.arms.index(cells.arm(cell)) % len(_ARM_COLOURS)]
    return mpl.colormaps["viridis"](0.85 * (cell % cells.per_theory) / (cells.per_theory - 1))


def cell_lines(data: ResultFolder) -> list[CellLine]:
    """The cells to draw, each with its line style. With several arms, dashes show the point of the sweep."""
    cells = data.cells
    finished, points = set(cells.distinct(data.outcomes.index)), len(cells) // len(cells.arms)
    if len(cells.arms) == 1:
        drawn = dict.fromkeys(evenly_spaced(sorted(finished), _MOST_LINES), "-")
    else:
        arms = range(min(len(cells.arms), _MOST_LINES))
        places = evenly_spaced(list(range(points)), min(len(DASHES), _MOST_LINES // len(arms)))
        wanted = {arm * points + place: DASHES[n] for arm in arms for n, place in enumerate(places)}
        drawn = {cell: dashes for cell, dashes in wanted.items() if cell in finished} or {min(finished): "-"}
    return [CellLine(n, Names(data).label(n), cell_colour(data, n), dashes) for n, dashes in drawn.items()]


def example_cells(data: ResultFolder) -> list[int]:
    """A few cells whose first run has finished. With several arms, all at one point of the sweep."""
    cells, points = data.cells, len(data.cells) // len(data.cells.arms)
    chosen = [line.cell for line in cell_lines(data) if (line.cell, 0) in data.run_records]
    firsts = [cell for cell in chosen if cell % points == 0]
    if len(cells.arms) > 2 and firsts:
        chosen = firsts
    return evenly_spaced(chosen, _MOST_EXAMPLES)


def shade_interval(axes: Any, x: Any, rows: Any, colour: Any) -> None:
    """Draw the band between the columns `low` and `high` of `rows`."""
    axes.fill_between(x, rows["low"], rows["high"], color=colour, alpha=0.18, linewidth=0)


def widen_flat_axis(axes: Any) -> None:
    """Keep the y axis from magnifying the last digits of a measure that hardly moves."""
    low, high = axes.get_ylim()
    middle = (low + high) / 2
    least = max(0.002, 0.04 * abs(middle))
    if high - low < least:
        axes.set_ylim(middle - least / 2, middle + least / 2)


def panels_by_theory(data: ResultFolder, names: list[str]) -> list[tuple[ResultFolder, str, str]]:
    """A panel for each measure and theory: its data, its measure, and what its title ends in."""
    return [
        (own, name, theory and f": {theory_label(theory)}")
        for name in names
        for theory, own in data.parts.items()
    ]


def share_y_axis(panels: list[Any], names: list[str]) -> None:
    """Give the panels that show the same measure the same scale."""
    for name in set(names):
        same = [axes for axes, own in zip(panels, names, strict=True) if own == name]
        ends = [end for axes in same for end in axes.get_ylim()]
        if same[1:]:
            for axes in same:
                axes.set_ylim(min(ends), max(ends))


def legend_entry(line: CellLine) -> tuple[Line2D, str]:
    return Line2D([], [], color=line.colour, linestyle=line.dashes), line.label


def dot(marker: Any, colour: Any = GREY, *, hollow: bool = False) -> dict[str, Any]:
    """The arguments of `plot` or `Line2D` for markers without a line."""
    return {"marker": marker, "color": colour, "ls": "", "ms": 4.5, "mfc": "white" if hollow else colour}


def time_label(data: ResultFolder) -> str:
    return time_name(data.settings.shared)
