"""Measures along the named axes, which are the leading dimensions of a taste or a style.

In a flat space they are on its scale.
"""

import math

import numpy as np

from abm.arrays import Floats, Ints
from abm.measures.window import Window, ratio
from abm.platform.agent import feed_chances, states_probabilities
from abm.state.population import Population
from abm.state.space import Space

_ROUNDING = 1e-9
"""A spread or a coordinate smaller than this is taken for 0."""


def describe_positions(space: Space, coordinates: Floats) -> dict[str, float]:
    """Bimodality is Sarle's coefficient, (skewness² + 1) / kurtosis. A single point has none."""
    if not len(coordinates):
        return dict.fromkeys(("mean", "spread", "extremity", "bimodality"), math.nan)
    mean = float(coordinates.mean())
    centred = coordinates - mean
    squares = centred * centred
    second, third, fourth = (float(each.mean()) for each in (squares, squares * centred, squares * squares))
    spread = math.sqrt(second)
    return {
        "mean": space.middle + space.unit * mean,
        "spread": space.unit * spread,
        "extremity": space.unit * float(abs(coordinates).mean()),
        "bimodality": min(1.0, (third**2 / second + second**2) / fourth) if spread > _ROUNDING else math.nan,
    }


def gap_between_groups(space: Space, groups: Ints, coordinates: Floats) -> float:
    """The distance between the two groups whose means are furthest apart."""
    sizes = np.bincount(groups)
    sums = np.bincount(groups, coordinates)[sizes > 0]
    return space.unit * float(np.ptp(sums / sizes[sizes > 0])) if len(sums) > 1 else math.nan


def axes(window: Window) -> dict[str, float]:
    context, columns = window.context, dict[str, float]()
    if context.scenario.axes:
        for population in (context.users, context.creators):
            columns |= _along_axes(window, population, None)
            rows = population.present
            for number, axis in enumerate(context.scenario.axes if len(population.group_names) > 1 else ()):
                gap = gap_between_groups(
                    context.space, population.groups[rows], population.coordinates[rows, number]
                )
                columns[f"{population.side[:-1]}_gap[{axis}]"] = gap
    return columns


def axes_of_group(window: Window, population: Population, group: int) -> dict[str, float]:
    return _along_axes(window, population, group) if window.context.scenario.axes else {}


def _along_axes(window: Window, population: Population, group: int | None) -> dict[str, float]:
    names, rows = window.context.scenario.axes, population.present
    rows = rows if group is None else rows[population.groups[rows] == group]
    columns = {
        f"{population.side[:-1]}_{name}[{axis}]": value
        for number, axis in enumerate(names)
        for name, value in describe_positions(population.space, population.coordinates[rows, number]).items()
    }
    if population.side == "users":
        shares = _cross_cutting(window, population.sample(window.most_feeds, group))
        columns |= {
            f"cross_cutting_exposure[{axis}]": share for axis, share in zip(names, shares, strict=True)
        }
    return columns


def _cross_cutting(window: Window, users: Ints) -> list[float]:
    """For each axis, the mean over the users who have a side and a feed."""
    known = (shares[np.isfinite(shares)] for shares in cross_cutting_shares(window, users).T)
    return [ratio(shares.sum(), len(shares)) for shares in known]


def cross_cutting_shares(window: Window, users: Ints) -> Floats:
    """(users, axes): the share of each feed that is from the other side. The exact middle is on no side."""
    context, count = window.context, len(window.context.scenario.axes)
    found = np.full((len(users), count), np.nan)
    if not states_probabilities(window.platform):
        return found
    theirs = _sides(context.items.coordinates[context.items.pool, :count])
    own = _sides(context.users.coordinates[users, :count])
    for block, padded in feed_chances(window.platform, users):
        chances = padded[:, : len(theirs)]
        below, above = (np.einsum("ij,jk->ik", chances, 1.0 * (theirs == side)) for side in (-1, 1))
        shown = chances.sum(1, keepdims=True)
        counted = (own[block] != 0) & (shown > 0)
        np.divide(np.where(own[block] > 0, below, above), shown, out=found[block], where=counted)
    return found


def _sides(coordinates: Floats) -> Floats:
    return np.where(abs(coordinates) > _ROUNDING, np.sign(coordinates), 0.0)
