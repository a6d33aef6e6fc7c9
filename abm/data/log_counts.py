"""What a log says of each user and creator, counted over all its rows, repeated ones too."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from abm.arrays import Bools, Ints

MOST_STRAY_REPEATS = 0.02
"""Up to this share of the rows, repeats are taken for corrections of a rating."""


@dataclass(frozen=True)
class LogCounts:
    of_users: Ints
    of_creators: Ints
    """How many rows each has."""
    likes: Ints
    """Of each creator."""
    repeat_share: float | None
    """The share of the rows that repeat a pair. None where people repeat themselves, but the rows do not say
    how often, as in a file of play counts."""
    are_impressions: bool = False
    """Whether a row is all that was shown, and not only what was consumed."""

    @classmethod
    def of(cls, users: Ints, creators: Ints, liked: Bools, user_count: int, creator_count: int) -> Self:
        pairs = len(pd.unique(users.astype(np.int64) * creator_count + creators))
        return cls(
            np.bincount(users, minlength=user_count),
            np.bincount(creators, minlength=creator_count),
            np.bincount(creators[liked], minlength=creator_count),
            1 - pairs / len(users),
        )

    @property
    def like_rate(self) -> float:
        return float(self.likes.sum() / self.of_creators.sum())

    @property
    def has_dislikes(self) -> bool:
        return self.like_rate < 1

    @property
    def is_once_only(self) -> bool:
        """Whether people meet a creator only once, as they rate a film."""
        return self.repeat_share is not None and self.repeat_share <= MOST_STRAY_REPEATS
