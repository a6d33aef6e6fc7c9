"""Draws the users and creators on the unit sphere, projected onto a disc, as SVG."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from markupsafe import Markup

from abm.arrays import Floats
from abm.run.catalogue import state_name
from abm.settings.scope import SIDES
from abm.visualizations.dashboard.markup import caption, card, svg, tag, text, vertical_text
from abm.visualizations.dashboard.tracked_model import MOST_DRAWN, TrackedModel
from abm.visualizations.dashboard.views.agent_marks import agent_legend, sample_note, scatter
from abm.visualizations.figures.projection import AXES, dense_clusters
from abm.visualizations.words.prose import counted

_STATES = {
    "consensus": "Consensus: everybody has gathered at one point",
    "bi-polarized": "Two camps: everybody has gathered at two opposite points",
    "neither": "Agents who lie close together have similar tastes",
}
_CLUSTER_RADIUS = 0.1


class SpherePlot:
    def __init__(self, tracked: TrackedModel, width: int, height: int) -> None:
        self._tracked = tracked
        self._size = (width, height)
        self._radius = min(width, height) / 2 - 26
        self._centre = np.array([width / 2 + 6, height / 2 - 6])

    def to_pixels(self, vectors: Floats) -> Floats:
        return self._plane_to_pixels(vectors @ self._tracked.plane.T)

    def draw(self, *above: Any, below: Any = "", faint: bool = False) -> Markup:
        """The plot, with elements `above` and `below` the agents. `faint` fades the agents."""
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
        agents = scatter(self._tracked, self.to_pixels, faint)
        return svg(
            *self._size, "Users and creators on the sphere", *parts, *rings, below, agents, *shares, *above
        )

    def _plane_to_pixels(self, places: Floats) -> Floats:
        return np.asarray(self._centre + places * [self._radius, -self._radius])

    def _cluster_marks(self) -> Iterator[tuple[Markup, Markup]]:
        for place, share in cluster_shares(self._tracked):
            x, y = self._plane_to_pixels(place)
            radius = _CLUSTER_RADIUS * self._radius
            yield (
                tag("circle", cx=x, cy=y, r=radius, class_="cluster"),
                text(f"{share:.0%}", x, y - radius - 3, class_="share"),
            )


def cluster_shares(tracked: TrackedModel) -> list[tuple[Floats, float]]:
    """The centre of each cluster among the agents drawn, and the share of all agents who lie near it."""
    centres = [centre for centre, _ in dense_clusters(tracked.sample_vectors() @ tracked.plane.T)]
    if not centres:
        return []
    places = np.concatenate([tracked.present_vectors(side) @ tracked.plane.T for side in SIDES])
    distances = np.array([np.linalg.norm(places - centre, axis=1) for centre in centres])
    nearest = distances.argmin(0)[distances.min(0) <= _CLUSTER_RADIUS]
    return list(
        zip(centres, (np.bincount(nearest, minlength=len(centres)) / len(places)).tolist(), strict=True)
    )


def sphere(tracked: TrackedModel, title: str, width: int, height: int) -> Markup:
    measures = tracked.latest_measures
    state = state_name(measures["consensus"], measures["bipolarized"])
    meaning = _STATES[state]
    if measures["sampled"] and state != "neither":
        meaning += ", to judge by a sample"
    users, creators = (len(tracked.population(side).present) for side in SIDES)
    counts = tag("i", f"{counted(users, 'user')}, {counted(creators, 'creator')}")
    drawing = SpherePlot(tracked, width, height).draw()
    return card(title, meaning, sample_note(tracked, MOST_DRAWN), drawing, figure=counts)


def sphere_caption(tracked: TrackedModel) -> Markup:
    note = "Click one to inspect it. A percentage counts all the agents in a grey circle."
    return caption(*agent_legend(tracked), note)
