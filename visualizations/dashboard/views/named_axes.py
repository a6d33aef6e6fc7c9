"""The Axes view: the population on two axes, and its distribution along the first."""

import numpy as np
from markupsafe import Markup

from abm.arrays import Floats
from abm.settings.position_keys import position_scale
from abm.settings.scope import SIDES, Side
from abm.visualizations.dashboard.colours import palette
from abm.visualizations.dashboard.live_run import LiveRun
from abm.visualizations.dashboard.markup import caption, card, equal_grid, svg, tag, vertical_text
from abm.visualizations.dashboard.tracked_model import MOST_DRAWN, TrackedModel
from abm.visualizations.dashboard.views.agent_marks import agent_legend, sample_note, scatter
from abm.visualizations.dashboard.views.charts import Axes, format_value, ticks
from abm.visualizations.figures.projection import AXES

_BINS = 20


def axis_names(tracked: TrackedModel) -> list[str]:
    """The scenario's named axes, and then the two directions in which the agents spread most."""
    return list(dict.fromkeys([*tracked.model.scenario.axes, *AXES]))


def chosen_axes(tracked: TrackedModel, across: str, upward: str) -> tuple[str, str]:
    """The wanted axes, with others in place of those that this run lacks."""
    names = axis_names(tracked)
    across = across if across in names else names[0]
    if upward in names:
        return across, upward
    # The main axis often lies along the first named one, which would put everybody on a diagonal.
    return across, next(name for name in (*names[:-2], *AXES[::-1]) if name != across)


def positions(tracked: TrackedModel, axis: str, vectors: Floats) -> Floats:
    """Where these vectors lie on an axis. A named axis has the scale of `data.position_range`."""
    scenario = tracked.model.scenario
    if axis not in scenario.axes:
        return np.asarray(vectors @ tracked.plane[AXES.index(axis)])
    middle, unit = position_scale(scenario)
    return middle + unit * vectors[:, scenario.axes.index(axis)]


def distribution(tracked: TrackedModel, side: Side, axis: str) -> Floats:
    """(groups, bins): the share of all the side's agents who are in each group and each bin."""
    population = tracked.population(side)
    low, high = _limits(tracked, axis)
    places = (positions(tracked, axis, tracked.present_vectors(side)) - low) / (high - low)
    bins = np.clip(places * _BINS, 0, _BINS - 1).astype(int)
    groups = len(population.group_names) or 1
    cells = population.groups[population.present].astype(int) * _BINS + bins
    return np.bincount(cells, minlength=groups * _BINS).reshape(groups, _BINS) / max(1, len(cells))


def axes_view(run: LiveRun, across: str, upward: str) -> list[Markup]:
    across, upward = chosen_axes(run.main, across, upward)
    height = 240 if run.twin else 480
    shares = {side: [distribution(each, side, across) for each in run.tracked_models] for side in SIDES}
    tops = {side: max(own.sum(0).max() for own in shares[side]) for side in SIDES}
    maps = [_map(each, across, upward, height) for each in run.tracked_models]
    bars = [
        _histogram(each, side, across, 100 * own, tops[side], 105 if run.twin else 210)
        for side in SIDES
        for each, own in zip(run.tracked_models, shares[side], strict=True)
    ]
    panels = equal_grid(2, *maps, *bars) if run.twin else equal_grid(2, *maps, equal_grid(1, *bars))
    unnamed = 'This scenario names no axes. Give it some, such as axes = ["left_right"], or open “parties”.'
    return [panels, caption(*agent_legend(run.main), "" if run.model.scenario.axes else unnamed)]


def _limits(tracked: TrackedModel, axis: str) -> tuple[float, float]:
    scenario = tracked.model.scenario
    middle, unit = position_scale(scenario) if axis in scenario.axes else (0, 1)
    return middle - unit, middle + unit


def _map(tracked: TrackedModel, across: str, upward: str, height: int) -> Markup:
    x_ticks, y_ticks = (ticks(*_limits(tracked, each), 5) for each in (across, upward))
    axes = Axes(500, height, x_ticks, y_ticks, left=54, right=16)

    def to_pixels(vectors: Floats) -> Floats:
        return axes.to_pixels(
            np.column_stack([positions(tracked, each, vectors) for each in (across, upward)])
        )

    parts = *axes.draw(across), vertical_text(upward, 12, height / 2 - 8), scatter(tracked, to_pixels)
    drawing = svg(500, height, f"Users and creators on {across} and {upward}", *parts)
    return card(
        tracked.title, "Where users and creators stand now", sample_note(tracked, MOST_DRAWN), drawing
    )


def _histogram(
    tracked: TrackedModel, side: Side, axis: str, shares: Floats, top: float, height: int
) -> Markup:
    limits = _limits(tracked, axis)
    places = positions(tracked, axis, tracked.present_vectors(side))
    axes = Axes(500, height, ticks(*limits, 5), ticks(0, 100 * top, 3), left=54, right=16)
    edges = np.linspace(*limits, _BINS + 1)
    colours = [colour for (of, _), colour in palette(tracked).items() if of == side]
    parts = [*axes.draw(axis), vertical_text(f"% of {side}", 12, height / 2 - 8)]
    for colour, own, tops in zip(colours, shares, shares.cumsum(0), strict=True):
        for n in np.flatnonzero(own).tolist():
            corners = np.array([[edges[n], tops[n]], [edges[n + 1], tops[n] - own[n]]])
            (left, upper), (right, lower) = axes.to_pixels(corners)
            parts.append(
                tag("rect", x=left + 0.5, y=upper, width=right - left - 1, height=lower - upper, fill=colour)
            )
    summary = (
        f"mean {format_value(places.mean())}, spread {format_value(places.std())}" if len(places) else ""
    )
    drawing = svg(500, height, f"The distribution of the {side} along {axis}", *parts)
    title = f"All {len(places):,} {side}"
    if tracked.is_twin:
        title += ", in the twin"
    return card(title, "", drawing, figure=tag("i", summary), data_side=side)
