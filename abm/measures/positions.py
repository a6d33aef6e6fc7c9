"""Measures of where the agents stand."""

import math

import numpy as np
from scipy.linalg.lapack import dsyev

from abm.arrays import Floats, Ints
from abm.kernels.geometry import fill_covariance, fits_in_ball, label_clusters, pair_sums
from abm.kernels.numeric.vectors import in_blocks, padded
from abm.measures.window import Window

_SKETCHED = 5


def spread(points: Floats, count: int) -> tuple[float, float]:
    """Diversity and polarization of `count` agents, from all their vectors or, unbiased, from a sample."""
    if count < 2:
        return (0.0, 1.0) if count else (math.nan, math.nan)
    size = len(points)
    distance, alignment = pair_sums(points, in_blocks(points), np.empty(padded(size)))
    pairs = size * (size - 1) / 2
    return distance / pairs, min(1.0, (1 + (count - 1) * alignment / pairs) / count)


def division(points: Floats) -> float:
    """The largest eigenvalue of the points' covariance: their variance along their main line."""
    if not len(points):
        return math.nan
    covariance = np.zeros((points.shape[1] + 1, points.shape[1]))
    fill_covariance(points, covariance[-1], covariance[:-1])
    # LAPACK directly, since at the usual sizes NumPy's checks take longer than the work.
    return min(1.0, float(dsyev(covariance[:-1], compute_v=False, lower=True)[0][-1]))


def main_axis(points: Floats) -> Floats:
    """The line through the origin along which the points lie most."""
    return np.asarray(np.linalg.eigh(np.einsum("ij,ik->jk", points, points))[1][:, -1])


def creators(window: Window) -> dict[str, float]:
    styles = window.styles
    diversity, polarization = spread(styles, len(window.context.creators.present))
    one_side = np.count_nonzero(np.einsum("ij,j->i", styles, main_axis(styles)) > 0)
    balance = 2 * min(one_side, len(styles) - one_side) / len(styles) if len(styles) else math.nan
    return {"creator_diversity": diversity, "polarization": polarization, "camp_balance": float(balance)}


def users(window: Window) -> dict[str, float]:
    diversity, polarization = spread(window.tastes, len(window.context.users.present))
    return {"user_diversity": diversity, "user_polarization": polarization}


def divisions(window: Window) -> dict[str, float]:
    return {"user_division": division(window.tastes), "creator_division": division(window.styles)}


def cluster_labels(points: Floats, radius: float) -> Ints:
    size, rest = len(points), points[:, _SKETCHED:]
    labels, near = np.empty((2, size), np.int64)
    # The first coordinates and the length of the rest: by Cauchy and Schwarz, no inner product falls.
    sketches = np.concatenate([points[:, :_SKETCHED], np.sqrt(np.einsum("ij,ij->i", rest, rest))[:, None]], 1)
    room = np.arange(size), np.empty(padded(size)), near
    label_clusters(points, sketches, in_blocks(sketches), *room, 2 * radius, labels)
    return labels


def shape(window: Window) -> dict[str, float]:
    points, radius = np.concatenate([window.styles, window.tastes]), window.context.scenario.record.radius
    clusters, centre = int(cluster_labels(points, radius).max(initial=-1)) + 1, np.empty(points.shape[1])
    consensus = clusters == 1 and fits_in_ball(points, centre, radius, False)
    bipolarized = not consensus and clusters in (1, 2) and fits_in_ball(points, centre, radius, True)
    return {"clusters": clusters, "consensus": int(consensus), "bipolarized": int(bipolarized)}
