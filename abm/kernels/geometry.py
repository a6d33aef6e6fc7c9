"""Distances and clusters of agents. `falloff` is that of affinity.py.

`points` is (n, d), `blocks` the same in blocks, `scores` padded.
"""

import math

from abm.arrays import Floats, Ints
from abm.kernels.compiling import kernel, reassociating
from abm.kernels.numeric.affinity import affinity_of, affinity_row
from abm.kernels.numeric.simd import LANES
from abm.kernels.numeric.vectors import dot, list_above


@kernel
def pair_sums(falloff: float, points: Floats, blocks: Floats, scores: Floats) -> tuple[float, float]:
    """Σ √(2 − 2a), which on the sphere is the distance, and Σ |a|, over the pairs i > k."""
    distance = alignment = 0.0
    for i in range(len(points)):
        affinity_row(falloff, points[i], blocks, i, scores)
        apart, aligned = _row_sums(scores[:i])
        distance, alignment = distance + apart, alignment + aligned
    return distance, alignment


@reassociating
def _row_sums(scores: Floats) -> tuple[float, float]:
    distance = alignment = 0.0
    for k in range(len(scores)):
        distance += math.sqrt(max(0.0, 2.0 - 2.0 * scores[k]))
        alignment += abs(scores[k])
    return distance, alignment


@kernel
def label_clusters(
    falloff: float,
    points: Floats,
    sketches: Floats,
    blocks: Floats,
    order: Ints,
    scores: Floats,
    near: Ints,
    reach: float,
    labels: Ints,
) -> None:
    """Number the connected components, joining points within `reach`. Shuffles `blocks` and `order`.

    Here `blocks` holds the `sketches`: shorter vectors whose affinities are at least the points' own.
    Points not yet reached stay at the front, so that a clustered population costs little.
    """
    clusters = 0
    unreached = len(points)
    least = 1.0 - (falloff or 0.5) * reach * reach
    for place in range(len(points) - 1, -1, -1):
        if place < unreached:
            clusters += 1
            unreached = place
        own = order[place]
        labels[own] = clusters - 1
        affinity_row(falloff, sketches[own], blocks, unreached, scores)
        for found in range(list_above(scores, unreached, least - 1e-12, near) - 1, -1, -1):
            i = near[found]
            if affinity_of(falloff, points[own], points[order[i]]) >= least:
                unreached -= 1
                order[i], order[unreached] = order[unreached], order[i]
                for k in range(sketches.shape[1]):
                    blocks[i // LANES, k, i % LANES] = sketches[order[i], k]


@kernel
def fits_in_ball(points: Floats, centre: Floats, radius: float, mirrored: bool) -> bool:
    """Whether some c has every point within `radius` of it or, if `mirrored`, of c or −c.

    For any weighted mean c of the points, 1 − ‖c‖² ≤ (smallest radius)² ≤ max ‖x − c‖². Moving c towards
    the furthest point (Frank-Wolfe) narrows the two until one decides.
    """
    for k in range(len(centre)):
        centre[k] = points[0, k]
    for _ in range(10_000):
        furthest = 0
        least = math.inf
        side = 1.0
        for i in range(len(points)):
            closeness = dot(points[i], centre)
            sign = -1.0 if mirrored and dot(points[i], points[0]) < 0 else 1.0
            if sign * closeness < least:
                furthest = i
                least = sign * closeness
                side = sign
        length = dot(centre, centre)
        lower = 1.0 - length
        upper = 1.0 - 2.0 * least + length
        if upper <= radius * radius or lower > radius * radius:
            break
        step = 0.5 * (1.0 - lower / upper)
        for k in range(len(centre)):
            centre[k] += step * (side * points[furthest, k] - centre[k])
    return lower <= radius * radius


@kernel
def fill_covariance(points: Floats, mean: Floats, covariance: Floats) -> None:
    """Add to the zeros in `mean` (d,) and `covariance` (d, d) those of `points` (n, d), divided by n."""
    count, width = points.shape
    for point in points:
        for k in range(width):
            mean[k] += point[k]
    for k in range(width):
        mean[k] /= count
    for point in points:
        for k in range(width):
            weight = (point[k] - mean[k]) / count
            row = covariance[k]
            for j in range(width):
                row[j] += weight * (point[j] - mean[j])


@kernel
def gini_of_sorted(ordered: Floats) -> float:
    """The mean absolute difference of two of these sorted amounts, over twice their mean. NaN if all are
    0."""
    count = len(ordered)
    weighted = 0.0
    total = 0.0
    for i, amount in enumerate(ordered):
        # Taking out the least changes nothing, except that equal amounts give exactly 0.
        weighted += (amount - ordered[0]) * (2 * i + 1 - count)
        total += amount
    return weighted / (count * total)
