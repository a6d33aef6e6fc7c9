"""What each trial would report, beside what the launch does."""

from collections import defaultdict

from matplotlib.lines import Line2D

from abm.analysis.checks.trials import MISLEADS, Trials
from abm.visualizations.figures.marks import GREY, dot
from abm.visualizations.figures.panels import PanelFigure
from abm.visualizations.figures.row_plots import mark_zero, rows_figure
from abm.visualizations.figures.style import COLOURS, styled
from abm.visualizations.words.prose import capitalized
from abm.visualizations.words.trial_names import case_of, outcome_words

MOST_PANELS = 24


@styled
def trial_figure(trials: Trials) -> PanelFigure:
    """A panel for each outcome, theory and point."""
    data = trials.data
    panels = defaultdict(list)
    for trial in sorted(trials.all, key=lambda each: trials.outcomes.index(each.outcome)):
        parts = [capitalized(outcome_words(data, trial.outcome)), case_of(data, trial.cell)]
        panels[": ".join(filter(None, parts))].append(trial)
    titles = list(panels)[:MOST_PANELS]
    labels = ["the launch", *(f"a trial on {data.cells.arm(each.cell)}" for each in panels[titles[0]])]
    styles = {False: dot("o", COLOURS[0]), True: dot("s", COLOURS[1])}
    legend = [
        (Line2D([], [], **styles[True]), "misleads"),
        (Line2D([], [], **styles[False]), "does not clearly mislead"),
    ]
    figure = rows_figure(titles, labels, legend, row_height=0.34)
    for axes, title in zip(figure.axes, titles, strict=True):
        launch = panels[title][0].quantities["launch"]
        if launch.runs > 1:
            axes.axvspan(launch.low, launch.high, color="0.9", linewidth=0, zorder=0)
        rows = [(each.quantities["estimate"], styles[each.verdict == MISLEADS]) for each in panels[title]]
        for place, (quantity, style) in enumerate([(launch, dot("D", GREY)), *rows]):
            axes.plot([quantity.low, quantity.high], [place, place], color=style["color"], linewidth=1.2)
            axes.plot(quantity.value, place, **style)
        mark_zero(axes, "effect")
    return figure
