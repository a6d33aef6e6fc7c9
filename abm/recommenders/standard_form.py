"""Embeddings in a form that depends on their scores alone, whichever way the recommender factorized them."""

import numpy as np
from threadpoolctl import threadpool_limits

from abm.arrays import Floats
from abm.kernels.numeric.affinity import affinity_rows
from abm.kernels.numeric.vectors import in_blocks, padded

_SCORES_IN_A_BLOCK = 1 << 18
_ROUNDING = 1e-13
_USERS_LOOKED_AT = 64


def standard_form(users: Floats, creators: Floats) -> tuple[Floats, Floats]:
    """Matrices whose inner products are those of the given ones, `scaled_by_scores`.

    If those scores have the singular value decomposition AΣBᵀ, the matrices are A√Σ and B√Σ, with a factor
    moved from one to the other so that the longest creator has length 1. So the similarities that policies
    read from them follow from the scores too.
    """
    with threadpool_limits(1):  # the order of sums must not depend on the cores
        mean = creators.mean(0)
        creators = creators - mean
        largest = _largest_scores(users, creators)
        # Equal scores differ from their mean by rounding alone.
        users = users / np.where(largest > _ROUNDING * (abs(users) @ abs(mean)), largest, np.inf)[:, None]
        of_users = np.asarray(np.linalg.qr(users, mode="r"))
        of_creators = np.asarray(np.linalg.qr(creators, mode="r"))
        left, values, right = np.linalg.svd(of_users @ of_creators.T, full_matrices=False)
        kept = values > _ROUNDING * values[0]
        if not kept.any():
            return np.zeros((len(users), 1)), np.zeros((len(creators), 1))
        roots = np.sqrt(values[kept])[:, None]
        users = users @ (right[kept] @ of_creators / roots).T
        creators = _scores(creators, left.T[kept] @ of_users / roots)
    longest = np.sqrt((creators * creators).sum(1).max())
    signs = np.sign(creators[abs(creators).argmax(0), np.arange(creators.shape[1])])
    return users * (signs * longest), creators * (signs / longest)


def has_ties(users: Floats, creators: Floats) -> bool:
    """Whether one of the first users gives the same score to two creators with different vectors.

    Counts do, and learned vectors do not. Rounding in the standard form would break such ties.
    """
    some = users[:_USERS_LOOKED_AT]
    scores = _scores(some[some.any(1)], np.unique(creators, axis=0))
    return bool((np.diff(np.sort(scores)) == 0).any())


def _scores(rows: Floats, columns: Floats) -> Floats:
    """rows @ columnsᵀ, in which equal vectors give equal bits."""
    scores = np.empty((len(rows), padded(len(columns))))
    affinity_rows(0.0, np.ascontiguousarray(rows), in_blocks(columns), scores)
    return scores[:, : len(columns)]


def _largest_scores(users: Floats, creators: Floats) -> Floats:
    """(users,): each one's largest absolute score, without a users × creators matrix."""
    step = max(16, _SCORES_IN_A_BLOCK // len(creators))
    blocks = (users[first : first + step] @ creators.T for first in range(0, len(users), step))
    return np.concatenate([np.maximum(block.max(1), -block.min(1)) for block in blocks])
