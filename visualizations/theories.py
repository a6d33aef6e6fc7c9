"""Figures with a row for each theory: the forest plot of an effect, and how the untouched platform ends."""

from itertools import cycle

from matplotlib.lines import Line2D

from abm.analysis.changes import WHEN
from abm.analysis.folder import ResultFolder
from abm.analysis.theories import MOST_VERDICTS, untouched_cell
from abm.analysis.verdicts import Verdict, judged
from abm.analysis.wording import evenly_spaced
from abm.visualizations.comparisons import endings_figure, mark_zero, rows_figure
from abm.visualizations.layout import GREY, MARKERS, cell_colour, dot
from abm.visualizations.panels import PanelFigure
from abm.visualizations.style import styled

_MOST_SERIES = len(MARKERS)


@styled
def forest_figure(data: ResultFolder, names: list[str]) -> PanelFigure:
    """For each measure, the effect under each theory with its 95% interval."""
    found, theories = [judged(data, name) for name in names], data.cells.theories
    first, series = next(iter(data.by_theory.values())), _series(found[0][1])
    styles, legend = [], []
    for (number, place), marker in zip(series, cycle(MARKERS)):
        verdict = found[0][1][number]
        styles.append((marker, GREY if verdict.cell is None else cell_colour(first, verdict.cell)))
        label = ", ".join(filter(None, [verdict.label, verdict.settings[place]]))
        legend.append((Line2D([], [], **dot(*styles[-1])), label))
    legend.append((Line2D([], [], **dot("o", hollow=True)), "hollow: no clear change"))
    titles = [f"{data.labels.label(name)} {WHEN[each[0]]}" for name, each in zip(names, found, strict=True)]
    figure = rows_figure(titles, theories, legend, row_height=0.3 + 0.045 * len(series))
    for axes, (_, verdicts) in zip(figure.axes, found, strict=True):
        for turn, ((number, place), style) in enumerate(zip(series, styles, strict=True)):
            for row, theory in enumerate(theories):
                change = verdicts[number].changes[theory][place]
                height = row + 0.52 * (turn + 0.5) / len(series) - 0.2
                axes.plot([change.low, change.high], [height, height], color=style[1], linewidth=1.2)
                axes.plot(change.effect, height, **dot(*style, hollow=not change.direction))
        mark_zero(axes, "difference" if data.cells.controls else "change since the start")
    return figure


def forest_caption(data: ResultFolder, measure: str) -> str:
    found = judged(data, measure)[1]
    drawn, total = len(_series(found)), sum(len(each.settings) for each in found)
    several: bool = data.manifest["replicates"] > 1
    return (
        "Each comparison is made within one theory, on the same random draws."
        + " Lines are 95% intervals." * several
        + f" {drawn} of the {total:,} comparisons are drawn." * (drawn < total)
    )


def untouched_figure(data: ResultFolder) -> PanelFigure:
    size, cell = len(data.cells) // len(data.cells.theories), untouched_cell(data)
    cells = {number * size + cell: theory for number, theory in enumerate(data.cells.theories)}
    return endings_figure(data, {n: theory for n, theory in cells.items() if n in data.outcomes.index})


def _series(found: list[Verdict]) -> list[tuple[int, int]]:
    """The verdicts and their settings that are drawn, by number."""
    told = found[:MOST_VERDICTS]
    return [
        (number, place)
        for number, verdict in enumerate(told)
        for place in evenly_spaced(list(range(len(verdict.settings))), _MOST_SERIES // len(told))
    ]
