"""Measures of where the agents stand. `points` are coordinates, as abm/state/space.py describes them."""

import math

import numpy as np
from scipy.linalg.lapack import dsyev

from abm.arrays import Floats, Ints
from abm.kernels.geometry import fill_covariance, fits_in_ball, label_clusters, pair_sums
from abm.kernels.numeric.affinity import unfloored
from abm.kernels.numeric.vectors import in_blocks, padded
from abm.measures.window import Window
from abm.settings.scope import Side
from abm.state.space import Space

_SKETCHED = 5
_POLARIZATION = {"users": "user_polarization", "creators": "polarization"}


def spread(space: Space, side: Side, points: Floats, count: int) -> dict[str, float]:
    """Diversity and polarization of `count` agents, from all their points or, unbiased, from a sample.

    Polarization has no meaning in a flat space.
    """
    diversity, polarization = (0.0, 1.0) if count else (math.nan, math.nan)
    if count > 1:
        size = len(points)
        distance, alignment = pair_sums(_falloff(space), points, in_blocks(points), np.empty(padded(size)))
        pairs = size * (size - 1) / 2
        diversity = distance / pairs
        polarization = min(1.0, (1 + (count - 1) * alignment / pairs) / count)
    name = f"{side[:-1]}_diversity"
    if space.is_flat:
        return {name: diversity * math.sqrt(space.dimensions) * space.unit}
    return {name: diversity, _POLARIZATION[side]: polarization}


def division(space: Space, points: Floats) -> float:
    """The points' variance along their main line, as a share of the most that the space allows."""
    if not len(points):
        return math.nan
    covariance = np.zeros((points.shape[1] + 1, points.shape[1]))
    fill_covariance(points, covariance[-1], covariance[:-1])
    # LAPACK directly, since at the usual sizes NumPy's checks take longer than the work.
    largest = float(dsyev(covariance[:-1], compute_v=False, lower=True)[0][-1])
    return min(1.0, largest / space.dimensions if space.is_flat else largest)


def main_axis(points: Floats) -> Floats:
    """The line through the origin along which the points lie most."""
    return np.asarray(np.linalg.eigh(np.einsum("ij,ik->jk", points, points))[1][:, -1])


def creators(window: Window) -> dict[str, float]:
    context = window.context
    styles = window.coordinates("creators")
    columns = spread(context.space, "creators", styles, len(context.creators.present))
    if context.space.is_flat:
        return columns
    one_side = np.count_nonzero(np.einsum("ij,j->i", styles, main_axis(styles)) > 0)
    balance = 2 * min(one_side, len(styles) - one_side) / len(styles) if len(styles) else math.nan
    return columns | {"camp_balance": float(balance)}


def users(window: Window) -> dict[str, float]:
    context = window.context
    return spread(context.space, "users", window.coordinates("users"), len(context.users.present))


def divisions(window: Window) -> dict[str, float]:
    space = window.context.space
    return {
        "user_division": division(space, window.coordinates("users")),
        "creator_division": division(space, window.coordinates("creators")),
    }


def cluster_labels(space: Space, points: Floats, radius: float) -> Ints:
    size = len(points)
    labels, near = np.empty((2, size), np.int64)
    sketches = points
    if not space.is_flat:
        # The first coordinates and the length of the rest: by Cauchy and Schwarz, no inner product falls.
        rest = points[:, _SKETCHED:]
        sketches = np.concatenate(
            [points[:, :_SKETCHED], np.sqrt(np.einsum("ij,ij->i", rest, rest))[:, None]], 1
        )
    room = np.arange(size), np.empty(padded(size)), near
    label_clusters(_falloff(space), points, sketches, in_blocks(sketches), *room, 2 * radius, labels)
    return labels


def shape(window: Window) -> dict[str, float]:
    space = window.context.space
    radius = window.context.scenario.record.radius
    points = np.concatenate([window.coordinates("creators"), window.coordinates("users")])
    clusters = int(cluster_labels(space, points, radius).max(initial=-1)) + 1
    if space.is_flat:
        gathered = clusters == 1 and np.linalg.norm(points - points.mean(0), axis=1).max() <= radius
        return {"clusters": clusters, "consensus": int(gathered)}
    centre = np.empty(points.shape[1])
    consensus = clusters == 1 and fits_in_ball(points, centre, radius, False)
    bipolarized = not consensus and clusters in (1, 2) and fits_in_ball(points, centre, radius, True)
    return {"clusters": clusters, "consensus": int(consensus), "bipolarized": int(bipolarized)}


def _falloff(space: Space) -> float:
    """One under which every distance can be read from an affinity."""
    return unfloored(space.dimensions) if space.is_flat else 0.0
