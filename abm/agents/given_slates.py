"""Checking the slates that a researcher's own platform returns, since the kernels do not check bounds."""

from typing import Any

import numpy as np

from abm.arrays import Ints
from abm.errors import InputError
from abm.kernels.layout import NO_CREATOR
from abm.state.items import Items
from abm.state.population import Population


def checked_slates(slates: Any, users: Ints, width: int, items: Items, creators: Population) -> Ints:
    """(users, at most `width`) items' rows, with any −1 moved to the end of its slate."""
    shown = np.asarray(slates)
    count = len(users)
    kind = "post" if items.are_posts else "creator"
    slots = shown.shape[1] if shown.ndim == 2 else 1
    if (
        shown.shape not in ((count,), (count, slots))
        or not 1 <= slots <= width
        or (count and shown.dtype.kind not in "iu")
    ):
        advice = " For longer slates, raise policy.slate." if slots > width else ""
        raise InputError(
            f"recommend must return a slate of {kind}s' rows for each of its {count} users, as whole "
            f"numbers of shape ({count}, {width}) or ({count},), and not {shown.dtype.name} of shape "
            f"{shown.shape}.{advice}"
        )
    chosen = shown[shown != NO_CREATOR]
    if items.are_posts and len(chosen) and not 0 <= chosen.min() <= chosen.max() < len(items):
        raise InputError(f"The rows of the posts run from 0 to {len(items) - 1}, unlike {chosen!r}.")
    rows = items.authors[chosen] if items.are_posts else creators.checked(chosen)
    wrong = rows[~creators.is_present[rows]]
    if not len(wrong):
        wrong = rows[creators.setting("creators.banned", rows) > 0]
    if len(wrong):
        raise InputError(
            f"recommend chose the creator in row {wrong[0]}, who is banned or has left. Choose among "
            "self.available, or return −1 to show nothing."
        )
    shown = shown.reshape(count, slots).astype(np.int64)
    if slots == 1:
        return shown
    ordered = np.sort(shown, 1)
    twice = (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] != NO_CREATOR)
    if twice.any():
        raise InputError(f"recommend put the {kind} in row {ordered[:, 1:][twice][0]} twice in one slate.")
    return np.take_along_axis(shown, (shown == NO_CREATOR).argsort(1, kind="stable"), 1)
