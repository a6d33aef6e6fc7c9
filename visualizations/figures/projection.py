"""Projects the unit sphere onto a plane that stays steady from one frame to the next."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from abm.arrays import Floats

AXES = ("Main axis of taste", "Second axis of taste")

_LINK_DISTANCE, _MAX_SPREAD = 0.06, 0.045
_INERTIA = 0.08
"""How much more of the spread a new direction must hold before an axis turns to it."""
_ALONG = 0.75
"""The cosine above which an axis lies along a coordinate. It cannot lie so along two."""


def principal_plane(points: Floats, previous: Floats | None = None, named: int = 0) -> Floats:
    """The (2, d) plane in which `points` (n, d) spread most, turned as little as possible from `previous`.

    Each axis is the top eigenvector of the points' second moments plus a small pull towards its previous
    direction. Without the pull, axes swap whenever two directions tie, and the second axis is noise once
    camps have formed.

    An axis starts out pointing up the coordinate that it follows most, so that negative values lie to the
    left or below. If the first `named` coordinates have names, only they count, and an axis that comes to
    point down one of them is turned round.
    """
    dimensions = points.shape[1]
    moments = points.T @ points / max(1, len(points))
    plane = np.zeros((2, dimensions))
    for number in range(min(2, dimensions)):
        old = np.zeros(dimensions) if previous is None else previous[number]
        taken = plane.T @ plane
        free = np.eye(dimensions) - taken
        axis = np.linalg.eigh(free @ (moments + _INERTIA * np.outer(old, old)) @ free - taken)[1][:, -1]
        leading = max(axis[: named or dimensions], key=abs)
        follows_a_name = named > 0 and abs(leading) > _ALONG
        direction = leading if previous is None or follows_a_name else axis @ old
        plane[number] = -axis if direction < 0 else axis
    return plane


def dense_clusters(points: Floats) -> Iterator[tuple[Floats, float]]:
    """The centre of each tight cluster of `points` (n, 2), and the share of the points in it.

    Figures label these clusters, because overlapping markers look like just a few agents.
    """
    touching = KDTree(points).query_pairs(_LINK_DISTANCE, output_type="ndarray")
    links = coo_array((np.ones(len(touching)), tuple(touching.T)), shape=(len(points), len(points)))
    cluster_of = connected_components(links, directed=False)[1]
    for cluster in np.flatnonzero(np.bincount(cluster_of) >= max(4, 0.05 * len(points))):
        members = points[cluster_of == cluster]
        if np.linalg.norm(members.std(0)) < _MAX_SPREAD:
            yield members.mean(0), len(members) / len(points)
