"""Draws two axes of a flat space as a square, so that a distance looks the same in every direction."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from markupsafe import Markup

from abm.arrays import Floats, Ints
from abm.settings.scope import Side
from abm.visualizations.dashboard.markup import svg, tag, text, vertical_text
from abm.visualizations.dashboard.tracked_model import TrackedModel
from abm.visualizations.dashboard.views.agent_marks import scatter
from abm.visualizations.dashboard.views.charts import Axes
from abm.visualizations.dashboard.views.space.clusters import CLUSTER_RADIUS
from abm.visualizations.dashboard.views.space.flat_plot import FlatPlot

_MARGINS = 48
"""What the labels take of the height, and at least of the width."""
_INSET = 12
_FAN_SPACING = 3.0
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


class PlanePlot(FlatPlot):
    subject = "Users and creators in the plane"
    key = "Agents at one point are fanned out. A percentage counts all the users in a grey circle."

    def __init__(self, tracked: TrackedModel, width: int, height: int, names: tuple[str, str]) -> None:
        super().__init__(tracked, width, height, names)
        count = len(tracked.model.scenario.axes)
        self.hint = "Agents who lie close together have similar positions"
        if count > 2:
            self.hint = f"Two of the {count} axes. Agents who lie close together may differ on the others"
        side = min(width, height) - _MARGINS
        right = max(0, (width - side) // 2 - _MARGINS // 2)
        inset = _INSET, _INSET + (height - _MARGINS - side) // 2
        ticks = self._ticks
        self._axes = Axes(width, height, ticks, ticks, width - side - right, right, inset)
        self._cluster_radius = CLUSTER_RADIUS * (side / 2 - _INSET)

    def to_pixels(self, vectors: Floats) -> Floats:
        return self._axes.to_pixels(vectors[:, self._columns])

    def draw(self, *above: Any, below: Any = "", faint: bool = False) -> Markup:
        clusters = [] if faint else list(self._cluster_marks())
        rings, shares = ([cluster[part] for cluster in clusters] for part in (0, 1))
        agents = scatter(self._tracked, self.marker_places, faint)
        parts = *self._scale(), *rings, below, agents, *shares, *above
        return svg(self._width, self._height, self.subject, *parts)

    def marker_places(self, side: Side, rows: Ints) -> Floats:
        places = super().marker_places(side, rows)
        return places + fan_offsets(places, 0.7 * self._cluster_radius)

    def _scale(self) -> Iterator[Markup]:
        axes = self._axes
        across, upward = self._names
        yield from axes.draw(across)
        for x in axes.to_pixels(np.column_stack([self._ticks, self._ticks]))[:, 0]:
            yield tag("path", d=f"M{x:.1f} 16V{self._height - 32}", class_="rule")
        yield vertical_text(upward, axes.left - 36, self._height / 2 - 8)

    def _cluster_marks(self) -> Iterator[tuple[Markup, Markup]]:
        radius = self._cluster_radius
        for place, share in self.user_clusters():
            x, y = self._axes.to_pixels(place)
            yield (
                tag("circle", cx=x, cy=y, r=radius, class_="cluster"),
                text(f"{share:.0%}", x, y - radius - 3, class_="share"),
            )


def fan_offsets(places: Floats, most: float) -> Floats:
    """Moves of at most `most` pixels that set the markers of one pixel apart, like a sunflower's seeds.

    A survey's answers are whole numbers, so that many people start at the very same point.
    """
    _, heaps, sizes = np.unique(places.round(), axis=0, return_inverse=True, return_counts=True)
    heaps = heaps.ravel()
    ranks = np.empty(len(places))
    ranks[np.argsort(heaps, kind="stable")] = np.arange(len(places)) - (sizes.cumsum() - sizes).repeat(sizes)
    radii = np.sqrt(ranks) * np.minimum(_FAN_SPACING, most / np.sqrt(sizes[heaps]))
    angles = _GOLDEN_ANGLE * ranks
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])
