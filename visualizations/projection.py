"""A flat view of the sphere that does not flip from one frame to the next."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from abm.arrays import Floats

AXES = ("Main axis of taste", "Second axis of taste")

_TOUCHING, _TIGHT = 0.06, 0.045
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
    """The centre and the share of each tight heap of (n, 2) places, which would pass for a few agents."""
    touching = KDTree(places).query_pairs(_TOUCHING, output_type="ndarray")
    links = coo_array((np.ones(len(touching)), tuple(touching.T)), shape=(len(places), len(places)))
    heaps = connected_components(links, directed=False)[1]
    for heap in np.flatnonzero(np.bincount(heaps) >= max(4, 0.05 * len(places))):
        members = places[heaps == heap]
        if np.linalg.norm(members.std(0)) < _TIGHT:
            yield members.mean(0), len(members) / len(places)
