"""An effect against each of the assumptions that were varied."""

from typing import Any

import numpy as np
from matplotlib.lines import Line2D

from abm.analysis.checks.robust_effects import Repeated, Robustness
from abm.arrays import Floats
from abm.visualizations.figures.calibration_figures import scale_to_range
from abm.visualizations.figures.marks import DASHES
from abm.visualizations.figures.panels import PanelFigure
from abm.visualizations.figures.style import COLOURS, styled
from abm.visualizations.words.names import Names
from abm.visualizations.words.prose import capitalized

MOST_EFFECTS = 7
_STRETCHES = 5


@styled
def robustness_figure(robustness: Robustness) -> PanelFigure:
    """A panel for each assumption, with those that turn an effect first."""
    names = Names(robustness.data)
    drawn = robustness.repeated[:MOST_EFFECTS]
    turning = [each.turn.key for each in drawn if each.turn]
    keys = sorted(robustness.ranges, key=lambda key: -turning.count(key))
    styles: list[dict[str, Any]] = [
        {"color": COLOURS[number], "ls": DASHES[number % len(DASHES)]} for number in range(len(drawn))
    ]
    labels = [names.full_label(each.own.cell) for each in drawn]
    legend = [(Line2D([], [], **style), label) for style, label in zip(styles, labels, strict=True)]
    figure = PanelFigure([capitalized(names.key(key)) for key in keys], legend=legend, left=0.7, below=0.3)
    for axes, key in zip(figure.axes, keys, strict=True):
        given = robustness.ranges[key]
        for each, style in zip(drawn, styles, strict=True):
            values = robustness.values(each)[key]
            places = np.array([given["choices"].index(x) for x in values] if "choices" in given else values)
            axes.scatter(places, each.effects, s=7, color=style["color"], alpha=0.4, linewidths=0)
            axes.plot(*_medians(places, each), linewidth=1.3, **style)
            if each.turn and each.turn.key == key and "choices" not in given:
                axes.plot(each.turn.at, 0, marker="^", ms=8, mec="white", color=style["color"], zorder=4)
        axes.axhline(0, color="0.3", linewidth=0.7, zorder=0)
        axes.set(ylabel="effect")
        scale_to_range(axes.xaxis, given)
    return figure


def _medians(places: Floats, repeated: Repeated) -> tuple[list[float], list[float]]:
    """Of the places and of the effects, in a few stretches of the assumption's values."""
    tried = np.unique(places)
    stretches = [np.isin(places, part) for part in np.array_split(tried, min(_STRETCHES, len(tried)))]
    return [np.median(places[x]) for x in stretches], [np.median(repeated.effects[x]) for x in stretches]
