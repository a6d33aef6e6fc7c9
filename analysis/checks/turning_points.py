"""Which one assumption best tells the settings that keep an effect's direction from those that do not."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from abm.arrays import Bools, Floats

_SHUFFLES = 4999
_FEWEST_ON_A_SIDE = 3


class Cut(NamedTuple):
    key: str
    at: Any
    """A number between two values that were tried or, for a key with choices, one choice."""
    above: Bools
    """Which settings lie above that number, or have that choice."""
    p: float = 1.0
    """How often shuffled outcomes are told apart as well, by their own best cut of any key."""


def best_cut(values: Mapping[str, list[Any]], keeps: Bools) -> Cut | None:
    """`values` has each key's value in each setting. It is None if there is nothing to tell apart."""
    count = len(keeps)
    cuts = [cut for key, column in values.items() for cut in _cuts(key, column)]
    cuts = [cut for cut in cuts if _FEWEST_ON_A_SIDE <= cut.above.sum() <= count - _FEWEST_ON_A_SIDE]
    if not cuts or keeps.all() or not keeps.any():
        return None
    sides = np.array([cut.above for cut in cuts], float)
    observed = _separation(sides, keeps[None].astype(float))[0]
    shuffled = np.random.default_rng(0).permuted(np.tile(keeps.astype(float), (_SHUFFLES, 1)), axis=1)
    best = np.concatenate([_separation(sides, part).max(1) for part in np.array_split(shuffled, 20)])
    as_good = np.count_nonzero(best >= observed.max() - 1e-9)
    return cuts[int(observed.argmax())]._replace(p=(1 + as_good) / (1 + _SHUFFLES))


def _cuts(key: str, column: list[Any]) -> list[Cut]:
    if not all(type(value) in (int, float) for value in column):
        return [Cut(key, x, np.array([each == x for each in column])) for x in dict.fromkeys(column)]
    tried = np.unique(column)
    return [Cut(key, at, np.array(column) > at) for at in ((tried[1:] + tried[:-1]) / 2).tolist()]


def _separation(sides: Floats, outcomes: Floats) -> Floats:
    """(rows of outcomes, cuts): the sum of squares between a cut's two sides."""
    count = sides.shape[1]
    above = sides.sum(1)
    surplus = outcomes @ sides.T - outcomes.mean(1, keepdims=True) * above
    return np.asarray(surplus**2 * count / (above * (count - above)))
