"""The forest plot: a row for each comparison, with its 95% interval."""

from matplotlib.lines import Line2D

from abm.analysis import contrasts
from abm.analysis.comparisons import Comparison
from abm.analysis.findings import Findings
from abm.visualizations.figures.marks import GREY, cell_colour, dot
from abm.visualizations.figures.panels import PanelFigure
from abm.visualizations.figures.row_plots import mark_zero, rows_figure
from abm.visualizations.figures.style import styled
from abm.visualizations.words.names import Names, theory_label

MOST_ROWS = 42


def forest_rows(findings: Findings, measure: str, theory: str | None = None) -> list[Comparison]:
    """The measure's comparisons, under one theory or all, the largest first."""
    rows = findings.rows(findings.main_kind, measure, findings.summary_shown(measure))
    rows = [row for row in rows if row.pairs and theory in (None, findings.data.cells.theory(row.cell))]
    return sorted(rows, key=lambda row: -abs(row.effect))


@styled
def forest_figure(findings: Findings, measures: list[str], theory: str | None = None) -> PanelFigure:
    """A panel for each measure. All have the rows of the first."""
    data, names = findings.data, Names(findings.data)
    by_measure = [{row.cell: row for row in forest_rows(findings, name, theory)} for name in measures]
    cells = list(dict.fromkeys(cell for rows in by_measure for cell in rows))[:MOST_ROWS]
    versions = {names.label(cell) for cell in cells}
    labels = []
    for cell in cells:
        parts = [names.label(cell)] if len(versions) > 1 or not data.cells.theories else []
        if data.cells.theories:
            parts.append(theory_label(data.cells.theory(cell)))
        labels.append(", ".join(parts))
    titles = [
        f"{names.measures.label(name)} {names.when(name, findings.summary_shown(name))}" for name in measures
    ]
    legend = [
        (Line2D([], [], **dot("o", GREY)), "a clear change"),
        (Line2D([], [], **dot("o", GREY, hollow=True)), "no clear change"),
    ]
    figure = rows_figure(titles, labels or ["no values"], legend, row_height=0.3)
    for axes, rows in zip(figure.axes, by_measure, strict=True):
        for place, cell in enumerate(cells):
            if cell in rows:
                row, colour = rows[cell], cell_colour(data, cell)
                axes.plot([row.low, row.high], [place, place], color=colour, linewidth=1.2)
                axes.plot(row.effect, place, **dot("o", colour, hollow=not row.clear))
        mark_zero(axes, _axis_label(findings, names, cells))
    return figure


def _axis_label(findings: Findings, names: Names, cells: list[int]) -> str:
    if findings.main_kind == contrasts.COURSE:
        return "change since the start"
    controls = {names.side(findings.data.cells.controls[cell]) for cell in cells}
    label = f"difference from {controls.pop()}" if len(controls) == 1 else ""
    return label if 0 < len(label) < 45 else "difference from the version compared with"
