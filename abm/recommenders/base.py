"""The contract between the platform and a recommender that learns."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from abm.arrays import Bools, Ints, State
from abm.data.interactions import Interactions
from abm.errors import InputError

if TYPE_CHECKING:
    from abm.settings.recommender import RecommenderSettings


@dataclass(frozen=True)
class Feedback:
    """The log that a recommender trains on: who was shown whom, and whether they liked it, oldest first.

    The three arrays have one entry for each recommendation. Pairs may repeat, and a user or creator may have
    no entry at all.
    """

    users: Ints
    creators: Ints
    liked: Bools
    user_count: int
    creator_count: int

    def __post_init__(self) -> None:
        # Compiled code indexes with these numbers, unchecked.
        sides = ("user", self.users, self.user_count), ("creator", self.creators, self.creator_count)
        for side, rows, count in sides:
            if not isinstance(rows, np.ndarray) or rows.dtype.kind not in "iu" or rows.ndim != 1:
                raise InputError(f"Feedback.{side}s must be a flat NumPy array of integers.")
            if len(rows) and not 0 <= rows.min() <= rows.max() < count:
                raise InputError(
                    f"Feedback.{side}s runs from {rows.min()} to {rows.max()}, but {side}_count is {count}. "
                    f"Number the {side}s from 0."
                )
        if not isinstance(self.liked, np.ndarray) or self.liked.dtype != bool:
            raise InputError("Feedback.liked must be a NumPy array of booleans.")
        if not self.users.shape == self.creators.shape == self.liked.shape:
            raise InputError("Feedback.users, creators and liked must be of one length.")

    @classmethod
    def of(cls, interactions: Interactions) -> "Feedback":
        """An interaction file as a log, with its items as the creators."""
        counts = len(interactions.user_ids), len(interactions.item_ids)
        return cls(interactions.users, interactions.items, interactions.liked, *counts)


class Recommender(ABC):
    """Learns a vector for each user and each creator; the score of a pair is their inner product."""

    meaningful_zero: ClassVar[bool] = True
    """False if only the order of the scores means anything, so that a threshold on them is suspect."""

    def __init__(self, settings: "RecommenderSettings") -> None:
        self.settings = settings

    @abstractmethod
    def fit(self, feedback: Feedback, seed: int) -> None:
        """Train on the log. A later call continues from the last one, and may bring more users and creators.

        Take all randomness from `seed`, so that runs repeat and a study's arms draw the same numbers.
        """

    @abstractmethod
    def embeddings(self) -> tuple[Any, Any]:
        """The (users, width) and (creators, width) matrices, as arrays or tensors, at any scale."""

    def state(self) -> State:
        """Everything learned, as arrays and JSON values. By default, the instance's attributes."""
        return {name: value for name, value in vars(self).items() if name != "settings"}

    def restore(self, state: State) -> None:
        """Continue from `state`, a copy of what `state()` returned, which this instance may keep."""
        vars(self).update(state)


class StockRecommender(Recommender):
    """A built-in recommender. Its state has fixed keys, so renaming an attribute breaks no stored file."""

    _STORED_KEYS: ClassVar[dict[str, str]]
    """For each attribute, its key in checkpoints and saved recommenders. These keys must never change."""

    def state(self) -> State:
        # An attribute that a user's subclass adds is stored under its own name.
        return {self._STORED_KEYS.get(name, name): value for name, value in super().state().items()}

    def restore(self, state: State) -> None:
        attributes = {key: name for name, key in self._STORED_KEYS.items()}
        super().restore({attributes.get(key, key): value for key, value in state.items()})
