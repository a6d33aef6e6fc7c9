"""A search's figures: the trade-off curve, and where in the ranges the trials lay."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from abm.analysis.search_folder import CONTROL, SearchFolder
from abm.analysis.search_goals import Goal
from abm.visualizations.figures.marks import GREY, dot, widen_flat_axis
from abm.visualizations.figures.panels import PanelFigure, wrapped
from abm.visualizations.figures.style import COLOURS, styled
from abm.visualizations.words.key_phrases import value_words
from abm.visualizations.words.prose import capitalized
from abm.visualizations.words.search_names import SearchNames

_FAINT = "#a9b0b7"
_FEASIBLE, _INFEASIBLE = dot("o", _FAINT) | {"ms": 2.5}, dot("x", _FAINT) | {"ms": 2.5, "mew": 0.6}
_BEST: dict[str, Any] = dot("*", COLOURS[1]) | {"ms": 10}
_CONTROL = dot("s", "black")
_CURVE = dot("o", COLOURS[0]) | {"ms": 3.5}
_BOUND: dict[str, Any] = {"color": GREY, "ls": "--", "lw": 0.8}


@styled
def trade_off_figure(data: SearchFolder) -> Figure:
    """The first objective against each measure that it is traded for."""
    trials, first = data.trials, data.trials.objectives[0]
    single = data.winners if len(data.winners) == 1 else []
    curve = [trial for trial in trials.front if trial in data.fresh_trials]
    bounded = [goal for goal in trials.constraints if goal.measure in {x.measure for x in trials.traded}]
    legend = [(_CONTROL, "control")]
    if single:
        legend.append((_BEST, _best_name(data)))
    if curve:
        legend.append((_CURVE, "trade-off curve"))
    legend += _trial_legend(data)
    if any(x.relative == y.relative for x in bounded for y in trials.traded):
        legend.append((_BOUND, "bound"))
    figure = _panels(data, len(trials.traded), legend, height=2.2)
    for axes, goal in zip(figure.axes, trials.traded, strict=True):
        scale = 100 if goal.relative else 1
        _scatter_trials(axes, data, scale * trials.worst(goal))
        for each in (x for x in bounded if (x.measure, x.relative) == (goal.measure, goal.relative)):
            axes.axvline(scale * (each.bound or 0), **_BOUND)
        joined = {"ls": "-", "lw": 1} if len(trials.traded) == 1 else {}
        for shown, style in ((curve, _CURVE | joined), ([CONTROL], _CONTROL), (single, _BEST)):
            if shown:
                (x, across), (y, upwards) = _fresh(data, shown, goal), _fresh(data, shown, first)
                axes.errorbar(scale * x, y, upwards, scale * across, elinewidth=0.8, **style)
        axes.set_xlabel(wrapped(SearchNames(data).goal(goal), 44))
        widen_flat_axis(axes)
    return figure


@styled
def ranges_figure(data: SearchFolder) -> Figure:
    """The first objective against each searched key, on the search's own seeds."""
    trials, ranges, names = data.trials, data.record["ranges"], SearchNames(data)
    figure = _panels(data, len(ranges), [(_BEST, _best_name(data)), *_trial_legend(data)])
    for axes, given in zip(figure.axes, ranges, strict=True):
        values = [entry["settings"][given["key"]] for entry in trials.entries]
        if choices := given["choices"]:
            values = list(map(choices.index, values))
            axes.set_xticks(range(len(choices)), [wrapped(value_words(each), 12, 1) for each in choices])
            axes.set_xlim(-0.5, len(choices) - 0.5)
        elif given["log"]:
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter("{x:g}" if given["high"] < 10 * given["low"] else "")
        _scatter_trials(axes, data, np.array(values, float))
        axes.plot(values[data.best - 1], trials.worst(trials.objectives[0])[data.best - 1], **_BEST)
        axes.set_xlabel(wrapped(names.key(given["key"]), 44))
        widen_flat_axis(axes)
    return figure


def _panels(data: SearchFolder, count: int, legend: list[tuple[Any, str]], height: float = 1.65) -> Figure:
    first = data.trials.objectives[0]
    title = capitalized(SearchNames(data).goal(first))
    if data.record["theories"]:
        title += " in the worst case"
    handles = [(Line2D([], [], **style), label) for style, label in legend]
    return PanelFigure(
        [f"{title} ({first.better} is better)"] * count, legend=handles, height=height, below=0.55
    )


def _best_name(data: SearchFolder) -> str:
    if not data.feasible:
        return "closest policy"
    return "best policy" if len(data.winners) == 1 else "best trial"


def _trial_legend(data: SearchFolder) -> list[tuple[Any, str]]:
    legend = [(_FEASIBLE, "trial")] if data.feasible else []
    if (data.trials.measured & ~data.trials.feasible).any():
        legend.append((_INFEASIBLE, "out of bounds"))
    return legend


def _scatter_trials(axes: Any, data: SearchFolder, x: Any) -> None:
    trials = data.trials
    y = trials.worst(trials.objectives[0])
    for rows, style in ((trials.measured & ~trials.feasible, _INFEASIBLE), (trials.feasible, _FEASIBLE)):
        axes.plot(x[rows], y[rows], zorder=1, **style)


def _fresh(data: SearchFolder, shown: list[int], goal: Goal) -> tuple[Any, Any]:
    """The means on fresh seeds, and how far their intervals reach below and above them."""
    mean, low, high = np.array([data.worst(trial, goal)[1] for trial in shown]).T
    return mean, np.nan_to_num([mean - low, high - mean], posinf=0).clip(min=0)
