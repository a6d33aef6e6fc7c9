"""The sphere, seen as a disc."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np
from markupsafe import Markup

from abm.arrays import Floats
from abm.settings.scope import Side
from abm.simulation.catalogue import state_name
from abm.visualizations.dashboard.markup import caption, card, key, mark, picture, tag, text, upright
from abm.visualizations.dashboard.track import MOST_DRAWN, Track
from abm.visualizations.projection import AXES, piles
from abm.visualizations.style import COLOURS

_STATES = {
    "consensus": "Consensus: everybody has gathered at one point",
    "bi-polarized": "Two camps: everybody has gathered at two opposite points",
    "neither": "Agents who lie close together have similar tastes",
}
SYMBOLS = {"users": "●", "creators": "▲"}


class Disc:
    def __init__(self, track: Track, width: int, height: int) -> None:
        self._track, self._size = track, (width, height)
        self._radius = min(width, height) / 2 - 24
        self._centre = np.array([width / 2 + 6, height / 2 - 8])

    def place(self, vectors: Floats) -> Floats:
        return self._on_page(vectors @ self._track.plane.T)

    def drawn(self, *above: Any, faint: bool = False) -> Markup:
        (x, y), radius = self._centre, self._radius
        cross = f"M{x - radius} {y}h{2 * radius}M{x} {y - radius}v{2 * radius}"
        parts = [
            tag("circle", cx=x, cy=y, r=radius, class_="disc"),
            tag("path", d=cross, class_="rule"),
            text(f"← {AXES[0]} →", x, y + radius + 28),
            upright(f"← {AXES[1]} →", max(10, x - radius - 30), y),
        ]
        agents = tag("g", *self._agents(), opacity=0.22 if faint else 0.8)
        description = "Users and creators on the sphere"
        heaps = [] if faint else list(self._piles())
        rings, shares = ([pile[part] for pile in heaps] for part in (0, 1))
        return picture(*self._size, description, *parts, *rings, agents, *shares, *above)

    def _on_page(self, places: Floats) -> Floats:
        return np.asarray(self._centre + places * [self._radius, -self._radius])

    def _agents(self) -> Iterator[Markup]:
        colours = palette(self._track)
        for side in MOST_DRAWN:
            rows = self._track.drawn(side)
            facts = self._track.described(side, rows)
            places = self.place(self._track.population(side).vectors[rows]).tolist()
            size = 1.0 if len(rows) <= 200 else 0.7
            for row, (x, y), name, group in zip(
                rows.tolist(), places, facts["name"], facts["group"], strict=True
            ):
                title, action = f"{side[:-1].title()} {name}", f"inspect {side}"
                yield mark(
                    side, x, y, size, title, fill=colours[side, group], data_act=action, data_value=row
                )

    def _piles(self) -> Iterator[tuple[Markup, Markup]]:
        track = self._track
        vectors = np.concatenate([track.population(side).vectors[track.drawn(side)] for side in MOST_DRAWN])
        for place, share in piles(vectors @ track.plane.T):
            (x, y), radius = self._on_page(place), 7 + 14 * share**0.5
            yield (
                tag("circle", cx=x, cy=y, r=radius, class_="pile"),
                text(f"{share:.0%}", x, y - radius - 3, class_="share"),
            )


def sphere(track: Track, title: str, width: int, height: int) -> Markup:
    state = state_name(track.now["consensus"], track.now["bipolarized"])
    users, creators = (len(track.population(side).present) for side in MOST_DRAWN)
    counts = tag("i", f"{users:,} user{'s' * (users != 1)}, {creators:,} creator{'s' * (creators != 1)}")
    return card(title, _STATES[state], Disc(track, width, height).drawn(), figure=counts)


def sphere_caption(track: Track) -> Markup:
    keys = [
        key(SYMBOLS[side], colour, side.title() + (f": {group}" if group else ""))
        for (side, group), colour in palette(track).items()
    ]
    note = "Click one to inspect it. A percentage counts the agents in one heap. "
    return caption(*keys, note, sample_note(track, MOST_DRAWN))


def palette(track: Track) -> dict[tuple[Side, str | None], str]:
    """A colour for each side, or for each group within it."""
    series = [
        (side, group)
        for side in MOST_DRAWN
        for group in sorted(set(track.described(side, track.drawn(side))["group"]) or {None}, key=str)
    ]
    return dict(zip(series, cycle(COLOURS)))


def sample_note(track: Track, most: dict[Side, int]) -> Markup:
    counts = {side: len(track.population(side).present) for side in most}
    parts = [f"{most[side]:,} of {count:,} {side}" for side, count in counts.items() if count > most[side]]
    return tag("strong", f"Drawn from a sample: {' and '.join(parts)}.") if parts else Markup()
