"""A calibration's figures: how well the targets are met, and where the accepted settings lie."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator

from abm.analysis.calibration.calibration_tables import dependences
from abm.arrays import State
from abm.visualizations.figures.marks import DASHES, dot
from abm.visualizations.figures.panels import PanelFigure, wrapped
from abm.visualizations.figures.row_plots import rows_figure
from abm.visualizations.figures.style import COLOURS, styled
from abm.visualizations.words.calibration_names import quantity_name
from abm.visualizations.words.key_phrases import value_words
from abm.visualizations.words.names import theory_label
from abm.visualizations.words.prose import capitalized

_BINS = 40
_MOST_PAIRS = 3


@styled
def targets_figure(record: State) -> PanelFigure:
    """A panel for each target, with a row for each theory."""
    theories = record["theories"]
    titles = [capitalized(quantity_name(record, each)) for each in record["targets"]]
    figure = rows_figure(titles, [theory_label(each["name"]) for each in theories], [], row_height=0.3)
    for number, (axes, target) in enumerate(zip(figure.axes, record["targets"], strict=True)):
        value, margin = target["value"], 2 * target["error"]
        axes.axvspan(value - margin, value + margin, color="0.88", linewidth=0, zorder=0)
        axes.axvline(value, color="0.4", linewidth=0.8, zorder=1)
        for place, theory in enumerate(theories):
            found = theory["targets"][number]
            if found["value"] is not None:
                axes.plot([found["low"], found["high"]], [place, place], color=COLOURS[0], linewidth=1.2)
                axes.plot(found["value"], place, **dot("o", COLOURS[0], hollow=not theory["allowed"]))
        axes.locator_params(axis="x", nbins=4)
    return figure


@styled
def accepted_figure(record: State) -> PanelFigure:
    """A panel for each key, with a line for each allowed theory."""
    allowed = [each for each in record["theories"] if each["allowed"]]
    styles: list[dict[str, Any]] = [
        {"color": colour, "ls": dashes}
        for _, colour, dashes in zip(allowed, cycle(COLOURS[:-1]), cycle(DASHES))
    ]
    legend = [
        (Line2D([], [], **style), theory_label(x["name"])) for x, style in zip(allowed, styles, strict=True)
    ]
    figure = PanelFigure(list(record["ranges"]), legend=legend if allowed[0]["name"] else (), height=1.3)
    for axes, (key, given) in zip(figure.axes, record["ranges"].items(), strict=True):
        edges = _edges(given)
        for theory, style in zip(allowed, styles, strict=True):
            values = theory["accepted"][key]
            if "choices" in given:
                values = [given["choices"].index(each) for each in values]
            axes.stairs(100 * np.histogram(values, edges)[0] / len(values), edges, linewidth=1.2, **style)
        scale_to_range(axes.xaxis, given)
        axes.set(xlim=edges[[0, -1]], ylim=(0, None), ylabel="% of the accepted")
    return figure


@styled
def pairs_figure(record: State, theory: State) -> PanelFigure:
    pairs = dependences(record, theory)[:_MOST_PAIRS]
    figure = PanelFigure([other for _, other, _ in pairs], below=0.55)
    for axes, (one, other, _) in zip(figure.axes, pairs, strict=True):
        accepted = theory["accepted"]
        axes.scatter(accepted[one], accepted[other], s=6, color=COLOURS[0], alpha=0.4, linewidths=0)
        for axis, key in ((axes.xaxis, one), (axes.yaxis, other)):
            scale_to_range(axis, record["ranges"][key])
        limits = {
            "xlim": _edges(record["ranges"][one])[[0, -1]],
            "ylim": _edges(record["ranges"][other])[[0, -1]],
        }
        axes.set(xlabel=wrapped(one, 44), **limits)
    return figure


def _edges(given: State) -> Any:
    if "choices" in given:
        return np.arange(len(given["choices"]) + 1) - 0.5
    spaced = np.geomspace if given["log"] else np.linspace
    if given["whole"]:
        return np.unique(spaced(given["low"], given["high"] + 1, _BINS + 1).round()) - 0.5
    return spaced(given["low"], given["high"], _BINS + 1)


def scale_to_range(axis: Any, given: State) -> None:
    if "choices" in given:
        axis.set_ticks(
            range(len(given["choices"])), [wrapped(value_words(x), 12, 1) for x in given["choices"]]
        )
    elif given["log"]:
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("")
        if given["high"] <= 30 * given["low"]:
            axis.set_major_locator(LogLocator(subs=(1, 2, 3, 5)))
        elif given["high"] < 1000 * given["low"]:
            axis.set_major_locator(LogLocator(subs=(1, 3)))
