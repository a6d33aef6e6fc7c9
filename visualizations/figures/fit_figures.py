"""A fit's figures: how well each theory predicts the log's last part, and whether the order matters."""

import numpy as np
from matplotlib.figure import Figure

from abm.arrays import State
from abm.fitting.comparison import STILL_TASTES
from abm.visualizations.figures.style import COLOURS, styled
from abm.visualizations.words.names import theory_label

_WIDTH = 3.5


@styled
def future_figure(record: State) -> Figure:
    """Each theory's held-out loss, less that of still tastes."""
    differences = {
        name: record["held_out"]["differences"][name][STILL_TASTES] for name in record["held_out"]["rates"]
    }
    names = sorted(differences, key=lambda name: differences[name]["value"])
    figure = Figure((_WIDTH, 1.0 + 0.22 * len(names)), layout="constrained")
    axes = figure.subplots()
    value, low, high = ([differences[name][part] for name in names] for part in ("value", "low", "high"))
    labels = list(map(theory_label, names))
    axes.hlines(labels, low, high, color=COLOURS[0], linewidth=1.2)
    axes.plot(value, labels, "o", color=COLOURS[0], markersize=4)
    axes.axvline(0, color="#4d5862", linewidth=0.8)
    axes.locator_params(axis="x", nbins=3)
    axes.ticklabel_format(axis="x", style="plain")  # a factor such as 1e−5 would lie on the label
    axes.set(xlabel="Difference in loss from still tastes\n← predicts better", ylim=(len(names) - 0.5, -0.5))
    return figure


@styled
def shuffled_figure(record: State) -> Figure:
    """How much drift helps in the true order, and in each shuffled one."""
    figure = Figure((_WIDTH, 1.5), layout="constrained")
    axes, gains = figure.subplots(), record["shuffled"]["gains"]
    axes.plot(gains, np.linspace(0.7, 1.3, len(gains)), "o", color="#7b8792", markersize=3)
    axes.plot(record["shuffled"]["gain"], 0, "D", color=COLOURS[1], markersize=6)
    axes.set_yticks([0, 1], ["true order", "shuffled"])
    axes.locator_params(axis="x", nbins=5)
    axes.set(xlabel="How much drift helps to explain the log", ylim=(1.6, -0.5))
    return figure
