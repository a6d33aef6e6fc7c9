"""Where more exposure lies under a platform's policy, for creators with the strategy `gradient`."""

import numpy as np

from abm.arrays import Floats
from abm.kernels.numeric.simd import LANES
from abm.kernels.numeric.vectors import aligned_zeros
from abm.kernels.visits.gradients import add_gradients
from abm.kernels.visits.plain_gradients import (
    AXES_AT_ONCE,
    USERS_AT_ONCE,
    add_plain_gradients,
    has_plain_gradients,
)
from abm.platform.agent import Platform, feed_chances, overrides, parts_of, ranks_by_scores
from abm.platform.policy import Policy

_USERS_IN_A_CALL = 4096


def exposure_gradients(platform: Platform) -> Floats:
    """(d, padded pool): Σ_j p_j (1 − p_j) · u_j for each item. If flat, the sum without u_j follows."""
    policy = parts_of(platform).policy
    feed = policy.feed
    own = overrides(platform, "recommend", "probabilities") or ranks_by_scores(platform)
    if not own and not policy.rerankers and has_plain_gradients(feed):
        return _plain_gradients(platform, policy)
    users = platform.users
    space = users.space
    sums = np.zeros((space.dimensions + space.is_flat, len(feed.mask)))
    for block, chances in feed_chances(platform, users.present):
        tastes = users.coordinates[users.present[block]]
        if space.is_flat:
            tastes = np.column_stack([tastes, np.ones(len(tastes))])
        add_gradients(space.falloff, tastes, feed.blocks, chances, np.empty((len(tastes), LANES)), sums)
    return sums


def _plain_gradients(platform: Platform, policy: Policy) -> Floats:
    feed, scratch = policy.feed, policy.scratch[0]
    users = platform.users.present
    dimensions = feed.tastes.shape[1]
    sums: Floats = aligned_zeros((dimensions + -dimensions % AXES_AT_ONCE, len(feed.mask)))
    weights = aligned_zeros((USERS_AT_ONCE, len(feed.mask)), np.float32)
    for first in range(0, len(users), _USERS_IN_A_CALL):
        some = users[first : first + _USERS_IN_A_CALL]
        tastes = np.zeros((len(some), len(sums)), np.float32)
        tastes[:, :dimensions] = feed.tastes[some]
        add_plain_gradients(feed, some, scratch, tastes, weights, sums)
    return sums[:dimensions]
