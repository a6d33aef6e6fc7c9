"""The profiles of fake accounts in a shilling attack.

A profile is the list of creators that an account likes. It holds the targets, which the attack promotes, and
fillers, which make the account resemble a genuine user.
"""

import numpy as np
from scipy import sparse

from abm.arrays import Ints
from abm.errors import InputError, suggestion
from abm.recommenders.base import Feedback

KINDS = ("random", "bandwagon", "optimized")
MAX_FAKE_LIKES = 50_000_000
_POPULAR_SHARE = 0.1


def account_count(budget: float, users: int) -> int:
    """The nearest whole number of fake accounts, and at least one."""
    return max(1, int(budget * users + 0.5))


def choose_targets(popularity: Ints, count: int, seed: int) -> Ints:
    """`count` creators, in order of index, drawn from the less popular half."""
    if count > len(popularity):
        raise InputError(
            f"attack.targets is {count}, but there are only {len(popularity)} creators. Choose fewer."
        )
    rng = np.random.default_rng(seed)
    shuffled = rng.permutation(len(popularity))
    unpopular = np.argsort(popularity[shuffled], kind="stable")[: max(count, len(popularity) // 2)]
    # The first in the shuffled order, so that a small change in popularity seldom changes the targets.
    return np.sort(shuffled[np.sort(unpopular)[:count]])


def fake_profiles(
    kind: str, feedback: Feedback, targets: Ints, accounts: int, length: int | None, seed: int
) -> list[Ints]:
    """For each account, the distinct creators that it likes: the targets, and then fillers.

    `length` counts both. By default it is the mean number of creators that a user likes, with room for at
    least one filler. Profiles too short for all the targets take them in turn.
    """
    if kind not in KINDS:
        raise InputError(f"attack.kind cannot be {kind!r} here. {suggestion(kind, KINDS)}")
    likes = like_matrix(feedback)
    if length is None:
        length = max(round(likes.nnz / max(1, np.count_nonzero(np.diff(likes.indptr)))), len(targets) + 1)
    length = min(length, feedback.creator_count)
    if accounts * length > MAX_FAKE_LIKES:
        raise InputError(
            f"The attack would write {accounts * length:,} likes, and the limit is {MAX_FAKE_LIKES:,}. "
            "Lower attack.budget or attack.profile_length."
        )
    if length <= len(targets):
        return list(np.resize(targets, (accounts, length)))
    rng = np.random.default_rng(seed)
    others = np.setdiff1d(np.arange(feedback.creator_count), targets)
    others = others[np.argsort(-likes.sum(axis=0)[others], kind="stable")]
    count = length - len(targets)
    if kind == "bandwagon":
        fillers = [_bandwagon(others, count, rng) for _ in range(accounts)]
    elif kind == "optimized" and likes.nnz and accounts:
        from abm.attacks.optimized import optimized_fillers

        fillers = optimized_fillers(likes, targets, others, accounts, count, rng)
    else:
        fillers = [rng.choice(others, count, replace=False) for _ in range(accounts)]
    return [np.concatenate([targets, chosen]) for chosen in fillers]


def like_matrix(feedback: Feedback) -> sparse.csr_array:
    """(users, creators), with 1 where the user has liked the creator, however often."""
    pairs = feedback.users[feedback.liked], feedback.creators[feedback.liked]
    shape = feedback.user_count, feedback.creator_count
    return sparse.csr_array((np.ones(len(pairs[0]), np.float32), pairs), shape).sign()


def _bandwagon(by_popularity: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Half of the fillers come from the most liked tenth of the creators, and the rest from anywhere."""
    half = (count + 1) // 2
    popular = rng.choice(max(half, int(_POPULAR_SHARE * len(by_popularity))), half, replace=False)
    anywhere = rng.choice(len(by_popularity), count, replace=False)
    ranks: Ints = np.concatenate([popular, anywhere[~np.isin(anywhere, popular)]])
    return by_popularity[ranks[:count]]
