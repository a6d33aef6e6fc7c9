"""Draws the users and creators on the unit sphere, projected onto a disc, as SVG."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from markupsafe import Markup

from abm.arrays import Floats
from abm.settings.scope import SIDES
from abm.visualizations.dashboard.markup import svg, tag, text, vertical_text
from abm.visualizations.dashboard.tracked_model import TrackedModel
from abm.visualizations.dashboard.views.agent_marks import scatter
from abm.visualizations.dashboard.views.space.base import SpacePlot
from abm.visualizations.dashboard.views.space.clusters import CLUSTER_RADIUS, shares_of_clusters
from abm.visualizations.figures.projection import AXES


class SpherePlot(SpacePlot):
    subject = "Users and creators on the sphere"
    hint = "Agents who lie close together have similar tastes"
    key = "A percentage counts all the agents in a grey circle."

    def __init__(self, tracked: TrackedModel, width: int, height: int) -> None:
        super().__init__(tracked, width, height)
        self._radius = min(width, height) / 2 - 26
        self._centre = np.array([width / 2 + 6, height / 2 - 6])

    def to_pixels(self, vectors: Floats) -> Floats:
        return self._plane_to_pixels(vectors @ self._tracked.plane.T)

    def draw(self, *above: Any, below: Any = "", faint: bool = False) -> Markup:
        x, y = self._centre
        radius = self._radius
        cross = f"M{x - radius} {y}h{2 * radius}M{x} {y - radius}v{2 * radius}"
        parts = [
            tag("circle", cx=x, cy=y, r=radius, class_="disc"),
            tag("path", d=cross, class_="rule"),
            text(f"← {AXES[0]} →", x, y + radius + 28),
            vertical_text(f"← {AXES[1]} →", max(10, x - radius - 30), y),
        ]
        clusters = [] if faint else list(self._cluster_marks())
        rings, shares = ([cluster[part] for cluster in clusters] for part in (0, 1))
        agents = scatter(self._tracked, self.marker_places, faint)
        return svg(self._width, self._height, self.subject, *parts, *rings, below, agents, *shares, *above)

    def journey(self, path: dict[float, Floats]) -> str:
        times = list(path)
        angle = np.degrees(np.arccos(np.clip(path[times[0]] @ path[times[-1]], -1, 1)))
        return f"It is {angle:.0f}° from where it was at time {times[0]:g}"

    def _plane_to_pixels(self, places: Floats) -> Floats:
        return np.asarray(self._centre + places * [self._radius, -self._radius])

    def _cluster_marks(self) -> Iterator[tuple[Markup, Markup]]:
        for place, share in cluster_shares(self._tracked):
            x, y = self._plane_to_pixels(place)
            radius = CLUSTER_RADIUS * self._radius
            yield (
                tag("circle", cx=x, cy=y, r=radius, class_="cluster"),
                text(f"{share:.0%}", x, y - radius - 3, class_="share"),
            )


def cluster_shares(tracked: TrackedModel) -> list[tuple[Floats, float]]:
    """The centre of each cluster among the agents drawn, and the share of all agents who lie near it."""
    everybody = np.concatenate([tracked.present_vectors(side) @ tracked.plane.T for side in SIDES])
    return shares_of_clusters(tracked.sample_vectors() @ tracked.plane.T, everybody)
