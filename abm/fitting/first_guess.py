"""Where a fit's chain starts: at the main patterns in who was shown whom, and who liked whom."""

import numpy as np
from scipy.sparse import coo_array
from scipy.special import logit

from abm.arrays import Floats
from abm.fitting.fitted_log import Log
from abm.fitting.parameters import CHOICE_SHARPNESS, FOLLOWS, MEAN, RATES, SHARPNESS, Layout

_WEIGHT_OF_AN_EXPOSURE = 0.3


def first_guess(log: Log, layout: Layout, rng: np.random.Generator) -> Floats:
    start = np.zeros(layout.size)
    start[list(RATES)] = 0.3
    start[SHARPNESS] = np.log(3)
    start[MEAN] = logit(np.clip(log.liked.sum() / max(1, log.consumed.sum()), 0.01, 0.7))
    start[CHOICE_SHARPNESS] = start[FOLLOWS] = 1
    layout.part(start, "feed")[:2] = 1
    layout.part(start, "attention")[:] = -1
    layout.part(start, "spreads")[:] = 0.1
    start[layout.all_effects] = rng.normal(size=layout.effect_sizes.sum())
    layout.part(start, "starts")[:] = _main_patterns(log, layout.dimensions, rng)
    return start


def _main_patterns(log: Log, dimensions: int, rng: np.random.Generator) -> Floats:
    """A unit vector for each agent, from leading singular vectors, by the power method."""
    surprises = log.liked.copy()
    for side in (log.creators, log.users):
        means = np.bincount(side, surprises) / (np.bincount(side, log.consumed) + 5)
        surprises -= means[side] * log.consumed
    if log.responses in ("cascade", "logit"):
        surprises = surprises + log.consumed - log.consumed.mean()
    shape = log.user_count, log.creator_count
    of_users, of_creators = (
        np.bincount(side, minlength=size) for side, size in zip((log.users, log.creators), shape, strict=True)
    )
    scales = np.sqrt((1.0 + of_users[log.users]) * (1 + of_creators[log.creators]))
    matrix = coo_array(
        ((surprises + _WEIGHT_OF_AN_EXPOSURE) / scales, (log.users, log.creators)), shape
    ).tocsr()
    # Activity and popularity alone would be the leading pattern.
    popular = np.sqrt(of_creators / of_creators.sum())[:, None]
    styles = rng.normal(size=(log.creator_count, dimensions))
    for _ in range(20):
        styles = matrix.T @ (matrix @ styles)
        styles = _whitened(styles - popular * (popular.T @ styles))
    vectors = np.concatenate([_whitened(matrix @ styles), styles])
    vectors += 1e-9 * rng.normal(size=vectors.shape)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def _whitened(vectors: Floats) -> Floats:
    """The nearest matrix whose columns are orthonormal, as far as its rank allows."""
    values, axes = np.linalg.eigh(vectors.T @ vectors)
    return np.asarray(vectors @ (axes / np.sqrt(np.abs(values) + 1e-9 * values[-1] + 1e-300)) @ axes.T)
