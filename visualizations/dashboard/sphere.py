"""Draws the users and creators on the unit sphere, projected onto a disc, as SVG."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np
from markupsafe import Markup

from abm.arrays import Floats
from abm.settings.scope import Side
from abm.simulation.catalogue import state_name
from abm.visualizations.dashboard.markup import (
    agent_marker,
    caption,
    card,
    legend_entry,
    svg,
    tag,
    text,
    vertical_text,
)
from abm.visualizations.dashboard.tracked_model import MOST_DRAWN, TrackedModel
from abm.visualizations.projection import AXES, dense_clusters
from abm.visualizations.style import COLOURS

_STATES = {
    "consensus": "Consensus: everybody has gathered at one point",
    "bi-polarized": "Two camps: everybody has gathered at two opposite points",
    "neither": "Agents who lie close together have similar tastes",
}
SYMBOLS = {"users": "●", "creators": "▲"}


class SpherePlot:
    def __init__(self, tracked: TrackedModel, width: int, height: int) -> None:
        self._tracked, self._size = tracked, (width, height)
        self._radius = min(width, height) / 2 - 24
        self._centre = np.array([width / 2 + 6, height / 2 - 8])

    def to_pixels(self, vectors: Floats) -> Floats:
        return self._plane_to_pixels(vectors @ self._tracked.plane.T)

    def draw(self, *above: Any, faint: bool = False) -> Markup:
        """The plot, with the elements in `above` on top. `faint` fades the agents into the background."""
        (x, y), radius = self._centre, self._radius
        cross = f"M{x - radius} {y}h{2 * radius}M{x} {y - radius}v{2 * radius}"
        parts = [
            tag("circle", cx=x, cy=y, r=radius, class_="disc"),
            tag("path", d=cross, class_="rule"),
            text(f"← {AXES[0]} →", x, y + radius + 28),
            vertical_text(f"← {AXES[1]} →", max(10, x - radius - 30), y),
        ]
        agents = tag("g", *self._agents(), opacity=0.22 if faint else 0.8)
        description = "Users and creators on the sphere"
        clusters = [] if faint else list(self._cluster_marks())
        rings, shares = ([cluster[part] for cluster in clusters] for part in (0, 1))
        return svg(*self._size, description, *parts, *rings, agents, *shares, *above)

    def _plane_to_pixels(self, places: Floats) -> Floats:
        return np.asarray(self._centre + places * [self._radius, -self._radius])

    def _agents(self) -> Iterator[Markup]:
        colours = palette(self._tracked)
        for side in MOST_DRAWN:
            rows = self._tracked.sample_rows(side)
            details = self._tracked.describe(side, rows)
            places = self.to_pixels(self._tracked.population(side).vectors[rows]).tolist()
            size = 1.0 if len(rows) <= 200 else 0.7
            for row, (x, y), name, group in zip(
                rows.tolist(), places, details["name"], details["group"], strict=True
            ):
                title, action = f"{side[:-1].title()} {name}", f"inspect {side}"
                yield agent_marker(
                    side, x, y, size, title, fill=colours[side, group], data_act=action, data_value=row
                )

    def _cluster_marks(self) -> Iterator[tuple[Markup, Markup]]:
        for place, share in dense_clusters(self._tracked.sample_vectors() @ self._tracked.plane.T):
            (x, y), radius = self._plane_to_pixels(place), 7 + 14 * share**0.5
            yield (
                tag("circle", cx=x, cy=y, r=radius, class_="pile"),
                text(f"{share:.0%}", x, y - radius - 3, class_="share"),
            )


def sphere(tracked: TrackedModel, title: str, width: int, height: int) -> Markup:
    state = state_name(tracked.latest_measures["consensus"], tracked.latest_measures["bipolarized"])
    users, creators = (len(tracked.population(side).present) for side in MOST_DRAWN)
    counts = tag("i", f"{users:,} user{'s' * (users != 1)}, {creators:,} creator{'s' * (creators != 1)}")
    return card(title, _STATES[state], SpherePlot(tracked, width, height).draw(), figure=counts)


def sphere_caption(tracked: TrackedModel) -> Markup:
    legend = [
        legend_entry(SYMBOLS[side], colour, side.title() + (f": {group}" if group else ""))
        for (side, group), colour in palette(tracked).items()
    ]
    note = "Click one to inspect it. A percentage counts the agents in one heap. "
    return caption(*legend, note, sample_note(tracked, MOST_DRAWN))


def palette(tracked: TrackedModel) -> dict[tuple[Side, str | None], str]:
    """A colour for each side, or for each group within it."""
    series = [
        (side, group)
        for side in MOST_DRAWN
        for group in sorted(
            set(tracked.describe(side, tracked.sample_rows(side))["group"]) or {None}, key=str
        )
    ]
    return dict(zip(series, cycle(COLOURS)))


def sample_note(tracked: TrackedModel, most: dict[Side, int]) -> Markup:
    """A note that only `most` agents of a side are drawn, or nothing if all of them are."""
    counts = {side: len(tracked.population(side).present) for side in most}
    parts = [f"{most[side]:,} of {count:,} {side}" for side, count in counts.items() if count > most[side]]
    return tag("strong", f"Drawn from a sample: {' and '.join(parts)}.") if parts else Markup()
