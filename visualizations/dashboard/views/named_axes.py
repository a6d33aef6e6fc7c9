"""The Axes view: the population on two axes, and its distribution along the first."""

import numpy as np
from markupsafe import Markup

from abm.arrays import Floats, Ints
from abm.settings.position_keys import position_scale
from abm.settings.scope import SIDES, Side
from abm.visualizations.dashboard.colours import palette
from abm.visualizations.dashboard.live_run import LiveRun
from abm.visualizations.dashboard.markup import caption, card, equal_grid, svg, tag, vertical_text
from abm.visualizations.dashboard.tracked_model import MOST_DRAWN, TrackedModel
from abm.visualizations.dashboard.views.agent_marks import agent_legend, sample_note, scatter
from abm.visualizations.dashboard.views.charts import Axes, format_value, scale_ticks, ticks
from abm.visualizations.dashboard.views.space.plot_choice import WantedAxes, chosen_axes, space_plot
from abm.visualizations.figures.projection import AXES

_BINS = 20
_HALF_A_BAR = 12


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
    edges = _bin_edges(tracked, axis)
    count = len(edges) - 1
    places = (positions(tracked, axis, tracked.present_vectors(side)) - edges[0]) / (edges[-1] - edges[0])
    bins = np.clip(places * count, 0, count - 1).astype(int)
    groups = len(population.group_names) or 1
    cells = population.groups[population.present].astype(int) * count + bins
    return np.bincount(cells, minlength=groups * count).reshape(groups, count) / max(1, len(cells))


def axes_view(run: LiveRun, wanted: WantedAxes) -> list[Markup]:
    across, upward = chosen_axes(run.main, wanted)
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
    note = "" if run.model.scenario.axes else unnamed
    if run.main.is_flat:
        note = space_plot(run.main, wanted, 500, height).key
    return [panels, caption(*agent_legend(run.main), note)]


def _limits(tracked: TrackedModel, axis: str) -> tuple[float, float]:
    scenario = tracked.model.scenario
    if tracked.is_flat:
        return scenario.data.position_range
    middle, unit = position_scale(scenario) if axis in scenario.axes else (0, 1)
    return middle - unit, middle + unit


def _axis_ticks(tracked: TrackedModel, axis: str) -> Floats:
    limits = _limits(tracked, axis)
    return scale_ticks(*limits) if tracked.is_flat else ticks(*limits, 5)


def _bin_edges(tracked: TrackedModel, axis: str) -> Floats:
    """In a flat space each tick is the middle of a bin, since a survey's answers lie on the ticks."""
    low, high = _limits(tracked, axis)
    if not tracked.is_flat:
        return np.linspace(low, high, _BINS + 1)
    steps = len(_axis_ticks(tracked, axis)) - 1
    count = steps * round(_BINS / steps)
    half = (high - low) / count / 2
    return np.linspace(low - half, high + half, count + 2)


def _map(tracked: TrackedModel, across: str, upward: str, height: int) -> Markup:
    if tracked.is_flat:
        drawing = space_plot(tracked, (across, upward), 500, height).draw()
    else:
        drawing = _sphere_on_axes(tracked, across, upward, height)
    return card(
        tracked.title, "Where users and creators stand now", sample_note(tracked, MOST_DRAWN), drawing
    )


def _sphere_on_axes(tracked: TrackedModel, across: str, upward: str, height: int) -> Markup:
    axes = Axes(500, height, _axis_ticks(tracked, across), _axis_ticks(tracked, upward), left=54, right=16)

    def place(side: Side, rows: Ints) -> Floats:
        vectors = tracked.population(side).vectors[rows]
        return axes.to_pixels(
            np.column_stack([positions(tracked, each, vectors) for each in (across, upward)])
        )

    parts = *axes.draw(across), vertical_text(upward, 12, height / 2 - 8), scatter(tracked, place)
    return svg(500, height, f"Users and creators on {across} and {upward}", *parts)


def _histogram(
    tracked: TrackedModel, side: Side, axis: str, shares: Floats, top: float, height: int
) -> Markup:
    places = positions(tracked, axis, tracked.present_vectors(side))
    inset = (_HALF_A_BAR if tracked.is_flat else 0, 0)
    axes = Axes(500, height, _axis_ticks(tracked, axis), ticks(0, 100 * top, 3), 54, 16, inset)
    edges = _bin_edges(tracked, axis)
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
