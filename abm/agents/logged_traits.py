"""The activities and qualities with which agents behave as they did in an interaction file."""

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from abm.arrays import Floats
from abm.data.log_counts import LogCounts

BUSIEST = 0.99
"""The quantile of the users that has `users.activity`. In rounds nobody can visit more than once in a round,
so an average user must visit less often."""
_USERS_ASKED = 1000
_CREATORS_AT_ONCE = 256
_HALVINGS = 20
_FEWEST_PRIOR_ROWS = 2


def activities(counts: LogCounts) -> Floats:
    """Each user's multiple of `users.activity`."""
    return np.asarray(counts.of_users / np.quantile(counts.of_users, BUSIEST, method="higher"))


def like_rates(counts: LogCounts) -> Floats:
    """Each creator's share of likes, drawn towards the overall one as far as chance explains the spread.

    This is the mean under a beta prior, whose variance is found by the method of moments.
    """
    rows = counts.of_creators[counts.of_creators > 0]
    rates = counts.likes[counts.of_creators > 0] / rows
    mean = counts.like_rate
    excess = rows @ (rates - mean) ** 2 / (mean * (1 - mean)) - (len(rows) - 1)
    room = rows.sum() - rows @ rows / rows.sum() - (len(rows) - 1)
    if excess <= 0 or room <= 0:
        return np.full(len(counts.likes), mean)
    prior_rows = max(_FEWEST_PRIOR_ROWS, room / excess - 1)
    return np.asarray((counts.likes + prior_rows * mean) / (counts.of_creators + prior_rows))


def qualities(
    counts: LogCounts, met: sparse.csr_array, tastes: Floats, styles: Floats, sharpness: float
) -> Floats:
    """Those at which each creator gets its like rate from the audience that the default feed brings it.

    `met` marks the pairs of a user and a creator in the file.

    The file's own audiences would not do, since the vectors were fitted to just their likes. And the run's
    feed would not, since a better feed must bring more likes.
    """
    if not counts.has_dislikes:
        return np.zeros(len(styles))
    asked = np.linspace(0, len(tastes) - 1, min(len(tastes), _USERS_ASKED)).astype(int)
    met_by = met[asked].T.tocsr()
    wanted = like_rates(counts)
    found = []
    for first in range(0, len(styles), _CREATORS_AT_ONCE):
        own = slice(first, first + _CREATORS_AT_ONCE)
        affinities = np.einsum("ik,jk->ij", styles[own], tastes[asked])
        audiences = counts.of_users[asked] * np.exp(affinities)
        if counts.is_once_only:
            is_new = ~met_by[own].toarray()
            audiences *= is_new | ~is_new.any(1, keepdims=True)
        audiences /= audiences.sum(1, keepdims=True)
        found.append(_offsets(sharpness * affinities, audiences, wanted[own]))
    return np.concatenate(found)


def _offsets(log_odds: Floats, weights: Floats, wanted: Floats) -> Floats:
    """What to add to each row of log-odds so that its weighted mean chance is the wanted one."""
    low = logit(wanted) - log_odds.max(1)
    high = logit(wanted) - log_odds.min(1)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        is_too_low = (weights * expit(log_odds + middle[:, None])).sum(1) < wanted
        low = np.where(is_too_low, middle, low)
        high = np.where(is_too_low, high, middle)
    return np.asarray((low + high) / 2)
