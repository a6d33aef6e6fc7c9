"""Offline ranking measures. `top_items` ranks once, and each measure reads the first k columns of that.

The training and the test part must share their ids. A measure that no user qualifies for is NaN.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abm.arrays import Bools, Floats, Ints
from abm.data.interactions import Interactions
from abm.kernels.compiling import compiled

SCORES_PER_BLOCK = 8_000_000
NO_ITEM = -1


def top_items(user_vectors: NDArray[Any], item_vectors: NDArray[Any], train: Interactions, k: int) -> Ints:
    """`best_items` for scores that are inner products."""
    return best_items(lambda users: user_vectors[users] @ item_vectors.T, train, k)


def best_items(scores_of: Callable[[Ints], NDArray[Any]], train: Interactions, k: int) -> Ints:
    """Each user's k best items by score, among those with no row in `train`: (users, k).

    Ties go to the earlier item, and `NO_ITEM` fills the list of a user with fewer than k items left.
    Accounts beyond `train`'s users, such as fake ones, are not ranked.
    """
    count = len(train.user_ids)
    order = np.argsort(train.users, kind="stable")
    users, items = train.users[order], train.items[order]
    top = np.full((count, k), NO_ITEM, dtype=np.int64)
    block = max(1, SCORES_PER_BLOCK // len(train.item_ids))
    for first in range(0, count, block):
        last = min(first + block, count)
        scores = scores_of(np.arange(first, last))
        scores = scores.astype(np.result_type(scores, np.float32), copy=False)
        known = slice(*np.searchsorted(users, [first, last]))
        scores[users[known] - first, items[known]] = -np.inf
        top[first:last] = best_columns(scores, k)
    return top


def best_columns(scores: NDArray[Any], k: int) -> Ints:
    """(rows, k): the columns of each row's largest scores, best first, filled up with `NO_ITEM`."""
    top = np.full((len(scores), k), NO_ITEM, dtype=np.int64)
    _select(scores, top)
    return top


@compiled()
def _select(scores: NDArray[Any], top: Ints) -> None:
    """Write into `top` (rows, k) the columns of each row's k largest `scores` (rows, items), best first."""
    k = top.shape[1]
    best = np.empty(k, dtype=scores.dtype)
    for row in range(len(scores)):
        best[:] = -np.inf
        floor = best[k - 1]
        for item, score in enumerate(scores[row]):
            if score > floor:
                place = k - 1
                while place > 0 and score > best[place - 1]:
                    best[place] = best[place - 1]
                    top[row, place] = top[row, place - 1]
                    place -= 1
                best[place] = score
                top[row, place] = item
                floor = best[k - 1]


def recall(top: Ints, test: Interactions, k: int) -> float:
    """The share of a user's liked test items that are in their top k, averaged over users who have any."""
    hits, relevant = _hits(top, test, k)
    return _mean(hits.sum(axis=1) / relevant)


def ndcg(top: Ints, test: Interactions, k: int) -> float:
    """Σ 1/log₂(1 + rank) over the liked test items in the top k, as a share of the best possible sum."""
    hits, relevant = _hits(top, test, k)
    gains = _gains(k)
    return _mean(hits @ gains / np.cumsum(gains)[np.minimum(relevant, k) - 1])


def target_hit_rate(
    top: Ints, targets: Iterable[int], train: Interactions, test: Interactions, k: int
) -> float:
    """T-HR@k: the share of users with a target in their top k, averaged over targets.

    A user counts for a target only if they have it in neither `train` nor `test`.
    """
    return _target_gain(_first(top, k), targets, train, test, np.ones(k))


def target_ndcg(top: Ints, targets: Iterable[int], train: Interactions, test: Interactions, k: int) -> float:
    """T-NDCG@k: as T-HR@k, with a hit worth 1/log₂(1 + rank)."""
    return _target_gain(_first(top, k), targets, train, test, _gains(k))


def _target_gain(
    top: Ints, targets: Iterable[int], train: Interactions, test: Interactions, gains: Floats
) -> float:
    means = []
    for target in targets:
        eligible = np.ones(len(top), dtype=bool)
        for part in (train, test):
            eligible[part.users[part.items == target]] = False
        if eligible.any():
            means.append(_mean((top[eligible] == target) @ gains))
    return _mean(np.array(means))


def _hits(top: Ints, test: Interactions, k: int) -> tuple[Bools, Ints]:
    """For the users who like a test item: which of their top k they like, and how many they like in all."""
    top = _first(top, k)
    item_count = len(test.item_ids)
    users = test.users[test.liked].astype(np.int64)
    items = test.items[test.liked]
    ranked = np.arange(len(top))[:, None] * item_count + top
    hits = np.isin(ranked, users * item_count + items, kind="sort") & (top != NO_ITEM)
    relevant = np.bincount(users, minlength=len(top))
    return hits[relevant > 0], relevant[relevant > 0]


def _first(top: Ints, k: int) -> Ints:
    if not 1 <= k <= top.shape[1]:
        raise ValueError(f"k is {k}, but the ranking holds {top.shape[1]} items for each user.")
    return top[:, :k]


def _gains(k: int) -> Floats:
    return 1 / np.log2(np.arange(2, k + 2, dtype=np.float64))


def _mean(values: Floats) -> float:
    return float(values.mean()) if len(values) else float("nan")
