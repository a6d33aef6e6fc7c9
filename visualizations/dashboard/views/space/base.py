"""What every drawing of the space offers to the views."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from markupsafe import Markup

from abm.arrays import Floats, Ints
from abm.settings.scope import Side
from abm.visualizations.dashboard.tracked_model import TrackedModel


class SpacePlot(ABC):
    subject: str
    """What it shows, as a title."""
    hint: str
    """How to read it."""
    key: str
    """What its marks mean, for a caption."""

    def __init__(self, tracked: TrackedModel, width: int, height: int) -> None:
        self._tracked = tracked
        self._width = width
        self._height = height

    @abstractmethod
    def to_pixels(self, vectors: Floats) -> Floats:
        """(n, 2): where these tastes or styles lie."""

    @abstractmethod
    def draw(self, *above: Any, below: Any = "", faint: bool = False) -> Markup:
        """The plot, with elements `above` and `below` the agents. `faint` fades the agents."""

    @abstractmethod
    def journey(self, path: dict[float, Floats]) -> str:
        """A sentence that says how far an agent has come."""

    def trail(self, path: dict[float, Floats]) -> Floats:
        """(points, 2): the pixels of an agent's vectors by time."""
        return self.to_pixels(np.array([*path.values()]))

    def trail_guides(self) -> list[Markup]:
        """Whatever a reader needs beside a trail."""
        return []

    def tie(self, one: list[float], other: list[float]) -> str:
        """The path that joins two pixels."""
        return f"M{one[0]:.0f} {one[1]:.0f}L{other[0]:.0f} {other[1]:.0f}"

    def marker_places(self, side: Side, rows: Ints) -> Floats:
        """(rows, 2): where these agents' markers go, if they are all that is drawn of their side."""
        return self.to_pixels(self._tracked.population(side).vectors[rows])
