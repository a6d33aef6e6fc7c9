"""The shape of a cloud of unit vectors. `points` is (n, d) and `columns` its transpose."""

import math

from abm.arrays import Floats, Ints
from abm.kernels.compiling import kernel
from abm.kernels.vectors import dot, score_row


@kernel
def pair_sums(points: Floats, columns: Floats, scores: Floats) -> tuple[float, float]:
    """Σ ‖x_i − x_k‖ and Σ |⟨x_i, x_k⟩| over the pairs i > k."""
    distance = alignment = 0.0
    for i in range(len(points)):
        score_row(points[i], columns, i, scores)
        for k in range(i):
            distance += math.sqrt(max(0.0, 2.0 - 2.0 * scores[k]))
            alignment += abs(scores[k])
    return distance, alignment


@kernel
def label_clusters(
    points: Floats, columns: Floats, order: Ints, scores: Floats, reach: float, labels: Ints
) -> None:
    """Number the connected components, joining points within `reach`. Shuffles `columns` and `order`.

    Points not yet reached stay at the front, so that a clustered cloud costs little.
    """
    clusters, unreached = 0, len(points)
    for place in range(len(points) - 1, -1, -1):
        if place < unreached:
            clusters, unreached = clusters + 1, place
        labels[order[place]] = clusters - 1
        score_row(points[order[place]], columns, unreached, scores)
        for i in range(unreached - 1, -1, -1):
            if scores[i] >= 1.0 - 0.5 * reach * reach:
                unreached -= 1
                order[i], order[unreached] = order[unreached], order[i]
                for k in range(len(columns)):
                    columns[k, i] = columns[k, unreached]


@kernel
def fits_in_ball(points: Floats, centre: Floats, radius: float, mirrored: bool) -> bool:
    """Whether some c has every point within `radius` of it or, if `mirrored`, of c or −c.

    For any weighted mean c of the points, 1 − ‖c‖² ≤ (smallest radius)² ≤ max ‖x − c‖². Moving c towards
    the furthest point (Frank-Wolfe) narrows the two until one decides.
    """
    for k in range(len(centre)):
        centre[k] = points[0, k]
    for _ in range(10_000):
        furthest, least, side = 0, math.inf, 1.0
        for i in range(len(points)):
            closeness = dot(points[i], centre)
            sign = -1.0 if mirrored and dot(points[i], points[0]) < 0 else 1.0
            if sign * closeness < least:
                furthest, least, side = i, sign * closeness, sign
        length = dot(centre, centre)
        lower, upper = 1.0 - length, 1.0 - 2.0 * least + length
        if upper <= radius * radius or lower > radius * radius:
            break
        step = 0.5 * (1.0 - lower / upper)
        for k in range(len(centre)):
            centre[k] += step * (side * points[furthest, k] - centre[k])
    return lower <= radius * radius
