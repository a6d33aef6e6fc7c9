"""Whether a log's propensities are those of a feed that draws uniformly from its whole catalogue.

Equal propensities are not enough, since a feed that draws from each user's own top ten has those too.
"""

import numpy as np
import pandas as pd

from abm.arrays import Bools, Floats, Ints
from abm.data.interactions import Slots

_ROUNDING = 1.05
_STEADY_SHARE = 0.9
"""A catalogue may change, but it has the same size in this share of the pairs of consecutive rows."""
_LEAST_SHOWN_SHARE = 0.5
"""A log that shows less of the catalogue cannot tell it from a list for each user."""


def is_uniform(propensities: Floats, users: Ints, items: Ints, times: Floats, slots: Slots | None) -> bool:
    """Each way of drawing implies a size of the catalogue for each row. One of them must fit the log."""
    if not propensities.all():
        return False
    moments = np.unique(times, return_inverse=True)[1]
    of_items = pd.Series(moments).groupby(items)
    firsts, lasts = of_items.min().to_numpy(), of_items.max().to_numpy()
    in_use = np.sort(firsts).searchsorted(moments, "right") - np.sort(lasts).searchsorted(moments)
    sizes = [1 / propensities]
    consumed = np.ones(len(users), bool) if slots is None or slots.consumed is None else slots.consumed
    if slots is not None:
        sizes.append(np.bincount(slots.visits)[slots.visits] / propensities)  # the chance of any slot
        if slots.positions is not None:
            sizes.append(1 / propensities + slots.positions)  # without the items in the slots above
    withheld = _consumed_and_in_use(users, moments, lasts[items], consumed)
    order = moments.argsort(kind="stable")
    return any(
        _fits((size + more)[order], in_use[order], len(firsts)) for size in sizes for more in (0, withheld)
    )


def _consumed_and_in_use(users: Ints, moments: Ints, lasts: Ints, consumed: Bools) -> Ints:
    """For each row, how many items a feed withholds from its user if nothing is consumed twice."""
    offsets = users.astype(np.int64) * (moments.max() + 1)
    begun, ended = (
        np.sort((offsets + each)[consumed]).searchsorted(offsets + moments) for each in (moments, lasts)
    )
    return np.asarray(begun - ended)


def _fits(sizes: Floats, in_use: Ints, item_count: int) -> bool:
    """`in_use` counts the items that are shown both by a row's time and from then on."""
    is_steady = np.abs(np.diff(np.log(sizes))) <= np.log(_ROUNDING)
    size = np.median(sizes)
    expected_items = -size * np.expm1(-len(sizes) / size)
    return bool(
        (in_use <= _ROUNDING * sizes).all()
        and expected_items <= _ROUNDING * item_count
        and np.median(in_use / sizes) >= _LEAST_SHOWN_SHARE
        and is_steady.sum() >= _STEADY_SHARE * len(is_steady)
    )
