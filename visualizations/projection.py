"""A flat view of the sphere that does not flip from one frame to the next."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from abm.arrays import Floats

AXES = ("Main axis of taste", "Second axis of taste")

_PILE_RADIUS = 0.03
_INERTIA = 0.08
"""How much more of the spread a new direction must hold before an axis turns to it."""


def facing(points: Floats, before: Floats | None = None) -> Floats:
    """The (2, d) plane in which `points` spread most, turned as little as possible from the plane `before`.

    Each axis is the top eigenvector of the points' second moments plus a small pull towards its former self.
    Without the pull, axes swap whenever two directions tie, and the second is noise once camps have formed.
    """
    dimensions = points.shape[1]
    moments = points.T @ points / max(1, len(points))
    plane = np.zeros((2, dimensions))
    for number in range(min(2, dimensions)):
        old = np.zeros(dimensions) if before is None else before[number]
        taken = plane.T @ plane
        free = np.eye(dimensions) - taken
        axis = np.linalg.eigh(free @ (moments + _INERTIA * np.outer(old, old)) @ free - taken)[1][:, -1]
        plane[number] = -axis if axis @ old < 0 else axis
    return plane


def piles(places: Floats) -> Iterator[tuple[Floats, float]]:
    """The centre and the share of each heap of (n, 2) places, which would otherwise pass for one agent."""
    near = np.asarray(cdist(places, places) < _PILE_RADIUS)
    while near.size and (heap := near[near.sum(1).argmax()].copy()).sum() >= max(4, 0.05 * len(places)):
        yield places[heap].mean(0), float(heap.mean())
        near[heap], near[:, heap] = False, False
        near[cdist(places, places[heap]).min(1) < 3 * _PILE_RADIUS] = False  # labels need room
