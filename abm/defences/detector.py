"""A detector of fake accounts by principal components (Mehta and Nejdl, 2009)."""

import numpy as np

from abm.arrays import Bools, Floats
from abm.defences.defence_contract import Defence
from abm.recommenders.recommender import Feedback
from abm.recommenders.stock.pair_counts import like_matrix

_COMPONENTS = 3
_SPARE_COMPONENTS = 7
_ITERATIONS = 30


class Detector(Defence):
    """Leaves out the accounts with the smallest loadings on the first three principal components.

    Genuine users follow the main patterns of taste, and a profile filled at random does not. It always
    suspects `defence.share` of the accounts that have likes, so without an attack it hits genuine users.
    """

    def weights(self, feedback: Feedback, seed: int) -> Bools:
        loadings = squared_loadings(feedback, np.random.default_rng(seed))
        count = int(self.settings.share * np.isfinite(loadings).sum() + 0.5)
        return ~np.isin(feedback.users, np.argsort(loadings, kind="stable")[:count])


def squared_loadings(feedback: Feedback, rng: np.random.Generator) -> Floats:
    """By account, with ∞ for one that liked nobody or everybody. Each account's likes are z-scored."""
    likes = like_matrix(feedback).astype(float)
    means = likes.sum(axis=1) / feedback.creator_count
    varies = (means > 0) & (means < 1)
    likes = likes[varies]
    means = means[varies, None]
    spreads = np.sqrt(means * (1 - means))
    # Subspace iteration, since the z-scored matrix itself would be dense.
    basis = rng.normal(size=(len(means), _COMPONENTS + _SPARE_COMPONENTS))
    for _ in range(_ITERATIONS):
        basis = np.linalg.qr(basis).Q
        projected = likes.T @ (basis / spreads) - (means / spreads * basis).sum(0)
        axes = basis
        basis = (likes @ projected - means * projected.sum(0)) / spreads
    loadings = np.full(feedback.user_count, np.inf)
    rotation = np.linalg.eigh(projected.T @ projected).eigenvectors[:, -_COMPONENTS:]
    loadings[varies] = np.square(axes @ rotation).sum(1)
    return loadings
