"""The contract between the platform and a recommender that learns."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from abm.arrays import Bools, Floats, Ints, State
from abm.data.interactions import Interactions
from abm.errors import InputError
from abm.settings.plugin_keys import HasOptions
from abm.storage.objects import without_empty_hooks

if TYPE_CHECKING:
    from abm.settings.recommender_keys import RecommenderSettings


_OF_ENTRIES = ("users", "creators", "liked", "weights", "times", "positions", "propensities")


class LoggedPosts(NamedTuple):
    items: Ints
    """The item of each entry of the log."""
    ids: Ints
    """Each post's number, in rising order. Unlike its place among the items, it is the same in every fit."""
    authors: Ints
    ages: Floats


@dataclass(frozen=True)
class Feedback:
    """The log that a recommender trains on: who was shown whom, and whether they liked it, oldest first.

    The arrays have one entry for each recommendation, except those of the items. Pairs may repeat, and a user
    or creator may have no entry at all. The first *items* are the creators, and any posts follow them.
    """

    users: Ints
    """The user of each entry, numbered from 0. Fake accounts count as users."""
    creators: Ints
    """The creator of each entry, numbered from 0."""
    liked: Bools
    """True for a like, and false for a dislike."""
    user_count: int
    """How many users there are, including those with no entry."""
    creator_count: int
    """How many creators there are, including those with no entry."""
    weights: Floats | None = None
    """How much each entry counts, above 0 and at most 1, if a defence has weighted the log."""
    times: Floats | None = None
    """When each entry was made. It is None only for a file without times."""
    positions: Ints | None = None
    """The slot in which each entry was shown, from 0 at the top. None for a file."""
    propensities: Floats | None = None
    """The chance that each entry's slot had of showing its item, for a recommender with `uses_propensities`.
    It is NaN where the feed drew nothing, as for a fake account's likes or a file's rows."""
    posts: LoggedPosts | None = None
    """With posts, those that are in the log or live. The members below tell of them."""
    creator_ages: Floats | None = None
    """The time since each creator arrived or, in a file with times, since its first row."""
    quick_rounding: bool = False
    """Whether a stock recommender may train in a quicker way that rounds otherwise, and so changes a run."""

    @property
    def items(self) -> Ints:
        """The item of each entry.

        One from before there were posts, or from a fake account, has its creator.
        """
        return self.creators if self.posts is None else self.posts.items

    @property
    def item_count(self) -> int:
        """How many items there are."""
        return self.creator_count + (len(self.posts.ids) if self.posts else 0)

    @property
    def authors(self) -> Ints:
        """For each item, its creator."""
        own = np.arange(self.creator_count)
        return own if self.posts is None else np.concatenate([own, self.posts.authors])

    @property
    def ages(self) -> Floats:
        """For each item, the time since it was published, or since the creator arrived. NaN if unknown."""
        own = np.full(self.creator_count, np.nan) if self.creator_ages is None else self.creator_ages
        return own if self.posts is None else np.concatenate([own, self.posts.ages])

    def entries(self, kept: Bools) -> "Feedback":
        """The log with only these entries."""
        columns = {name: getattr(self, name) for name in _OF_ENTRIES}
        chosen = {name: values[kept] for name, values in columns.items() if values is not None}
        return replace(self, **chosen, posts=self.posts and self.posts._replace(items=self.posts.items[kept]))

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
        for name in _OF_ENTRIES:
            if getattr(self, name) is not None and np.shape(getattr(self, name)) != self.users.shape:
                raise InputError(f"Feedback.{name} must have one number for each entry.")

    @classmethod
    def of(cls, interactions: Interactions) -> "Feedback":
        """An interaction file as a log, with its items as the creators."""
        counts = len(interactions.user_ids), len(interactions.item_ids)
        return cls(
            interactions.users, interactions.items, interactions.liked, *counts, times=interactions.times
        )


class Recommender(HasOptions, ABC):
    """Learns from the log to score each pair of a user and a creator.

    A subclass defines `fit`, and either `scores` or `embeddings`.
    """

    plugin_role: ClassVar[str] = "recommender"
    uses_weights: ClassVar[bool] = False
    """True if `fit` reads `feedback.weights`. Otherwise each entry is kept with a chance of its weight."""
    uses_propensities: ClassVar[bool] = False
    """True if `fit` reads `feedback.propensities`. Working them out scores every item on every visit."""
    scores_items: ClassVar[bool] = False
    """True if `scores` or `embeddings` has the items of the last `feedback` in place of its creators. A later
    post gets the mean of its author's items. Otherwise every post gets its author's score."""
    meaningful_zero: ClassVar[bool] = True
    """False if only the order of the scores means anything, so that a threshold on them is suspect."""

    def __init__(self, settings: "RecommenderSettings") -> None:
        super().__init__()  # it may be an nn.Module too
        self.settings = settings

    @abstractmethod
    def fit(self, feedback: Feedback, seed: int) -> None:
        """Train on the log. A later call continues from the last one, and may bring more users and creators.

        Take all randomness from `seed`, so that runs repeat and a study's arms draw the same numbers.
        """

    def scores(self, users: Ints) -> Any:
        """(users, creators): an array or a tensor, at any scale. −∞ rules a creator out."""
        user_vectors, creator_vectors = self.embeddings()
        return user_vectors[users] @ creator_vectors.T

    def embeddings(self) -> tuple[Any, Any]:
        """The (users, width) and (creators, width) matrices whose inner products are the scores.

        They are arrays or tensors, at any scale. A platform ranks by them much faster than by `scores`.
        """
        raise InputError(f"{type(self).__name__} has no embeddings. It gives scores(users).")

    def state(self) -> State:
        """Everything learned. By default its attributes, which may hold modules and optimizers."""
        return attributes_of(self)

    def restore(self, state: State) -> None:
        """Continue from `state`, a copy of what `state()` returned, which this instance may keep."""
        vars(self).update(state)


def attributes_of(plugin: object) -> State:
    return {name: value for name, value in without_empty_hooks(vars(plugin)).items() if name != "settings"}


def has_embeddings(recommender: Recommender | type[Recommender]) -> bool:
    """Whether to rank by `embeddings`. Of that and `scores`, the later subclass's counts."""
    kind = recommender if isinstance(recommender, type) else type(recommender)
    for each in (each for each in kind.__mro__ if each is not Recommender):
        if "embeddings" in vars(each) or "scores" in vars(each):
            return "embeddings" in vars(each)
    raise InputError(f"{kind.__name__} needs a method scores(users), or a method embeddings().")


class StockRecommender(Recommender):
    """A built-in recommender. Its state has fixed keys, so renaming an attribute breaks no stored file."""

    uses_weights = True
    _STORED_KEYS: ClassVar[dict[str, str]]
    """For each attribute, its key in checkpoints and saved recommenders. These keys must never change."""

    def state(self) -> State:
        # An attribute that a user's subclass adds is stored under its own name.
        return {self._STORED_KEYS.get(name, name): value for name, value in super().state().items()}

    def restore(self, state: State) -> None:
        attributes = {key: name for name, key in self._STORED_KEYS.items()}
        super().restore({attributes.get(key, key): value for key, value in state.items()})
