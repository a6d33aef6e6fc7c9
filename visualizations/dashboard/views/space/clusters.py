"""The clusters that a drawing labels, since markers that overlap look like just a few agents."""

import numpy as np

from abm.arrays import Floats
from abm.visualizations.figures.projection import dense_clusters

CLUSTER_RADIUS = 0.1


def shares_of_clusters(drawn: Floats, everybody: Floats) -> list[tuple[Floats, float]]:
    """The centre of each cluster among those `drawn`, and the share of `everybody` who lies near it.

    Both are places in a drawing that runs from −1 to 1.
    """
    centres = [centre for centre, _ in dense_clusters(drawn)]
    if not centres:
        return []
    distances = np.array([np.linalg.norm(everybody - centre, axis=1) for centre in centres])
    nearest = distances.argmin(0)[distances.min(0) <= CLUSTER_RADIUS]
    shares = np.bincount(nearest, minlength=len(centres)) / len(everybody)
    return list(zip(centres, shares.tolist(), strict=True))
