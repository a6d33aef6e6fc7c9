"""How the agents of a flat space stand: in one heap, in two camps, in several clusters, or scattered.

Distances are shares of the scale, so the answer is the same in any unit.
"""

import numpy as np
from scipy.spatial.distance import cdist

from abm.arrays import Floats

RADII = (0.05, 0.1)
"""Of a heap. The second is tried where heaps of the first leave the agents scattered."""
RADII_APART = 4
"""The least distance between the centres of two heaps, so that an even spread is not cut into heaps."""
SMALLEST_HEAP = 0.1
HELD_BY_HEAPS = 0.8
"""Both are shares of the agents."""
MOST_AGENTS = 500
_ROUNDING = 1e-9


def shape(points: Floats) -> str:
    """`points` is (agents, axes), from 0 to 1."""
    if len(points) > MOST_AGENTS:
        points = np.random.default_rng(0).choice(points, MOST_AGENTS, replace=False)
    distances = cdist(points, points)
    for radius in RADII:
        sizes = _heap_sizes(distances, radius)
        if sum(sizes) >= HELD_BY_HEAPS * len(points):
            return {1: "one heap", 2: "two heaps"}.get(len(sizes), "several heaps")
    return "scattered"


def _heap_sizes(distances: Floats, radius: float) -> list[int]:
    """Each heap is centred on the agent with the most neighbours, of those far from the earlier heaps."""
    neighbours = np.count_nonzero(distances <= radius + _ROUNDING, axis=1)
    sizes = []
    while neighbours.max() >= SMALLEST_HEAP * len(distances):
        centre = neighbours.argmax()
        sizes.append(int(neighbours[centre]))
        neighbours[distances[centre] < RADII_APART * radius - _ROUNDING] = 0
    return sizes
