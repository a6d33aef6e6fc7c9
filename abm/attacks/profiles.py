"""The profiles of fake accounts in a shilling attack.

A profile is the list of creators that an account likes. It holds the targets, which the attack promotes, and
fillers, which make the account resemble a genuine user.
"""

import numpy as np

from abm.arrays import Ints
from abm.attacks.attack_contract import Attack, AttackSettings, AttackView
from abm.errors import InputError, suggestion
from abm.recommenders.recommender import Feedback
from abm.recommenders.stock.pair_counts import like_matrix
from abm.settings.plugin_keys import resolved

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


def profile_length(feedback: Feedback, targets: Ints, accounts: int, length: int | None) -> int:
    """By default, the mean number of creators that a user likes, with room for at least one filler."""
    if length is None:
        likes = like_matrix(feedback)
        length = max(round(likes.nnz / max(1, np.count_nonzero(np.diff(likes.indptr)))), len(targets) + 1)
    length = min(length, feedback.creator_count)
    if accounts * length > MAX_FAKE_LIKES:
        raise InputError(
            f"The attack would write {accounts * length:,} likes, and the limit is {MAX_FAKE_LIKES:,}. "
            "Lower attack.budget or attack.profile_length."
        )
    return length


class StockAttack(Attack):
    """`random`, `bandwagon` or `optimized`, by its settings."""

    def profiles(self, view: AttackView) -> list[Ints]:
        budget = view.accounts, view.profile_length
        return fake_profiles(str(self.settings.kind), view.feedback, view.targets, *budget, view.seed)


def build_attack(settings: AttackSettings) -> Attack:
    kind = StockAttack if settings.kind in KINDS else resolved("attack", settings.kind, KINDS)
    return kind(settings)


def fake_profiles(
    kind: str, feedback: Feedback, targets: Ints, accounts: int, length: int | None, seed: int
) -> list[Ints]:
    """For each account, the distinct creators that it likes: the targets, and then fillers.

    `length` counts both. Profiles too short for all the targets take them in turn.
    """
    if kind not in KINDS:
        raise InputError(f"attack.kind cannot be {kind!r} here. {suggestion(kind, KINDS)}")
    likes, length = like_matrix(feedback), profile_length(feedback, targets, accounts, length)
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


def _bandwagon(by_popularity: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Half of the fillers come from the most liked tenth of the creators, and the rest from anywhere."""
    half = (count + 1) // 2
    popular = rng.choice(max(half, int(_POPULAR_SHARE * len(by_popularity))), half, replace=False)
    anywhere = rng.choice(len(by_popularity), count, replace=False)
    ranks: Ints = np.concatenate([popular, anywhere[~np.isin(anywhere, popular)]])
    return by_popularity[ranks[:count]]
