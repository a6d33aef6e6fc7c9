"""A trained recommender's scores, with or without embeddings, and a scaling that depends on them alone."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abm.arrays import Floats, Ints
from abm.errors import InputError
from abm.recommenders.embeddings import as_floats, checked_embeddings
from abm.recommenders.recommender import Recommender, has_embeddings
from abm.recommenders.recommender_kinds import scoring

ScoreFunction = Callable[[Ints], NDArray[Any]]
"""From the numbers of some accounts to a new (accounts, creators) array of scores."""

_SCORES_IN_A_BLOCK, _SCORES_KEPT = 1 << 16, 1 << 23


def score_function(recommender: Recommender, user_count: int, creator_count: int) -> ScoreFunction:
    """The counts are those of the log that it was last fitted to."""
    if has_embeddings(recommender):
        users, creators = checked_embeddings(recommender, user_count, creator_count)
        return lambda accounts: users[accounts] @ creators.T

    def scores(accounts: Ints) -> NDArray[Any]:
        name = f"{type(recommender).__name__}.scores"
        shape = (len(accounts), creator_count)
        with scoring():
            returned = recommender.scores(accounts.astype(np.int64))
        try:
            matrix = as_floats(returned)
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"{name} must return a dense array or tensor of real numbers: {error}") from None
        if matrix.shape != shape:
            raise InputError(f"{name} must return the shape (users, creators), {shape}, not {matrix.shape}.")
        if not matrix.max(initial=0) < np.inf:
            raise InputError(f"{name} returned NaN or +∞. Give −∞ to a creator that must not be shown.")
        return matrix

    return scores


def gives_cosines(kind: type[Recommender]) -> bool:
    """Whether its embeddings are those of the two-tower model, whose scores need no scaling."""
    owner = next((each for each in kind.__mro__ if "embeddings" in vars(each)), Recommender)
    return has_embeddings(kind) and vars(owner).get("_UNIT_EMBEDDINGS", False)


def scales_by_scores(recommender: Recommender) -> bool:
    """Whether the platform takes its scores as `scaled_by_scores` gives them."""
    scaling = recommender.settings.scaling
    if scaling == "auto":
        return not gives_cosines(type(recommender))
    return scaling == "scores" or not has_embeddings(recommender)


def scaled_by_scores(scores: NDArray[Any]) -> Floats:
    """Each row less its mean, over its largest distance from that mean. −∞ stays, and is not counted."""
    finite = np.isfinite(scores)
    values = np.where(finite, scores, 0).astype(float)
    values /= np.maximum(abs(values).max(1, keepdims=True, initial=0), 1e-300)  # so that no sum overflows
    values -= values.sum(1, keepdims=True) / np.maximum(1, finite.sum(1, keepdims=True))
    values *= finite
    largest = abs(values).max(1, keepdims=True, initial=0)
    # Equal scores differ from their mean by rounding alone.
    return np.where(finite, values / np.where(largest > 1e-13, largest, np.inf), -np.inf)


class ScaledScores:
    """The scores of one fit, by users' rows. `accounts` has the account of each user that the fit knew.

    Users are scored in fixed blocks, since a network's rounding can depend on who else is in a batch.
    """

    def __init__(self, scores: ScoreFunction, accounts: Ints, creator_count: int) -> None:
        self._scores = scores
        self._accounts = accounts
        self._known = creator_count
        self._size = max(1, _SCORES_IN_A_BLOCK // max(1, creator_count))
        self._blocks: dict[int, Floats] = {}
        self._mean: Floats | None = None

    def __call__(self, users: Ints, creator_count: int) -> Floats:
        """(users, creator_count). Until the next fit a new user is the mean user, and a new creator has 0."""
        scores = np.zeros((len(users), creator_count))
        numbers = np.where(users < len(self._accounts), users // self._size, -1)
        for number in np.unique(numbers).tolist():
            own = numbers == number
            found = self._mean_user() if number < 0 else self._block(number)[users[own] % self._size]
            scores[own, : self._known] = found
        return scores

    def _block(self, number: int) -> Floats:
        block = self._blocks.get(number)
        if block is None:
            block = scaled_by_scores(self._scores(self._accounts[number * self._size :][: self._size]))
            if len(self._blocks) * block.size < _SCORES_KEPT:
                self._blocks[number] = block
        return block

    def _mean_user(self) -> Floats:
        if self._mean is None:
            total, counts = np.zeros((2, self._known))
            for number in range(-(-len(self._accounts) // self._size)):
                block = self._block(number)
                finite = np.isfinite(block)
                total = total + np.where(finite, block, 0).sum(0)
                counts = counts + finite.sum(0)
            self._mean = np.where(counts > 0, total / np.maximum(1, counts), -np.inf)
        return self._mean
