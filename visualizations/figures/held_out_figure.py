"""Predictions of real experiments against what was observed."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from abm.analysis.papers.held_out import DIETS, MUSIC_LAB, OPINIONS, by_weight
from abm.visualizations.figures.marks import dot
from abm.visualizations.figures.panels import PanelFigure
from abm.visualizations.figures.style import COLOURS, styled

_TITLES = {
    MUSIC_LAB: "Music Lab: the effect of showing downloads",
    OPINIONS: "YouTube: effects on opinions, from 0 to 1",
    DIETS: "YouTube: effects on the share of pro videos",
}


@styled
def held_out_figure(predictions: pd.DataFrame) -> PanelFigure:
    """In every panel "no effect" predicts 0, and a perfect prediction lies on the diagonal."""
    predicted = dot("o", COLOURS[0])
    single: dict[str, Any] = dot("_", COLOURS[1]) | {"mew": 1}
    nothing: dict[str, Any] = dot("x", "0.35") | {"mew": 1}
    legend = [
        (Line2D([], [], **predicted), "DualDrift, with the observation's 95% interval"),
        (Line2D([], [], **single), "a single theory of behaviour"),
        (Line2D([], [], **nothing), "“no effect”"),
    ]
    figure = PanelFigure(list(_TITLES.values()), legend=legend, height=2.3, left=0.8)
    for axes, score in zip(figure.axes, _TITLES, strict=True):
        rows = score.rows(predictions).copy()
        unit = rows["no_effect"] if score.is_relative else 1
        for column in ("predicted", "observed"):
            rows[column] = (rows[column] - rows["no_effect"]) / unit
        rows["error"] /= unit
        pooled = by_weight(rows)
        if len(rows) > len(pooled):
            axes.plot(rows["observed"], rows["predicted"], **single)
        axes.errorbar(
            pooled["observed"], pooled["predicted"], xerr=1.96 * pooled["error"], elinewidth=0.8, **predicted
        )
        axes.plot(pooled["observed"], np.zeros(len(pooled)), **nothing)
        ends = [*axes.get_xlim(), *axes.get_ylim()]
        limits = min(ends), max(ends)
        axes.plot(limits, limits, color="0.6", linewidth=0.7, zorder=0)
        axes.set(xlim=limits, ylim=limits, xlabel="observed", ylabel="predicted")
        if score.is_relative:
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure
