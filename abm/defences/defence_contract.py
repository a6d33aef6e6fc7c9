"""What a defence is, and how its answer becomes the log that a recommender trains on."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from abm.arrays import Floats, Ints
from abm.errors import InputError
from abm.recommenders.embeddings import as_floats
from abm.recommenders.recommender import Feedback, Recommender
from abm.recommenders.recommender_kinds import training
from abm.settings.defence_keys import DefenceSettings
from abm.settings.plugin_keys import HasOptions


class Defence(HasOptions, ABC):
    """Looks at the log before each fit. Its attributes are kept from one fit to the next."""

    plugin_role: ClassVar[str] = "defence"

    def __init__(self, settings: DefenceSettings) -> None:
        super().__init__()
        self.settings = settings

    @abstractmethod
    def weights(self, feedback: Feedback, seed: int) -> Any:
        """How much each entry of the log should count, from 0 to 1. True and false keep and drop entries.

        Take all randomness from `seed`.
        """


def checked_weights(defence: Defence, feedback: Feedback, seed: int) -> Floats:
    with training(seed):
        returned = defence.weights(feedback, seed)
    wanted = f"{type(defence).__name__}.weights must return a number from 0 to 1 for each entry of the log"
    try:
        weights = as_floats(returned).astype(float)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{wanted}: {error}") from None
    if weights.shape != feedback.users.shape:
        hint = ""
        if weights.size == feedback.user_count:
            hint = " For a weight by account, return weights[feedback.users]."
        raise InputError(f"{wanted}, which has {len(feedback.users):,}, not the shape {weights.shape}.{hint}")
    wrong = weights[~((weights >= 0) & (weights <= 1))]
    if wrong.size:
        raise InputError(f"{wanted}, not {wrong[0]:g}.")
    return weights


def weighted(
    feedback: Feedback, weights: Floats, recommender: Recommender, seed: int
) -> tuple[Feedback, str]:
    """The log for this recommender, and a caveat if it cannot take the weights as they are."""
    kept = weights > 0
    caveat = ""
    partial = bool((weights[kept] < 1).any())
    if partial and not getattr(recommender, "uses_weights", False):
        kept = np.random.default_rng([seed, 1]).random(len(weights)) < weights
        partial = False
        caveat = (
            f"{type(recommender).__name__} does not set uses_weights, so a defence's weights are applied by "
            "keeping each entry of the log with that chance."
        )
    return replace(feedback.entries(kept), weights=weights[kept] if partial else None), caveat


def harm(feedback: Feedback, weights: Floats, genuine: Ints, fake: Ints) -> dict[str, float]:
    """Whom the weights hit, among these accounts that have entries. To be hit is to lose any weight."""
    entries = np.bincount(feedback.users, minlength=feedback.user_count)
    lost = np.bincount(feedback.users, 1 - weights, feedback.user_count)

    def share(part: Any, whole: Any) -> float:
        return float(part.sum() / whole.sum()) if whole.any() else np.nan

    return {
        "genuine_users_hit": share(lost[genuine] > 0, entries[genuine] > 0),
        "genuine_feedback_lost": share(lost[genuine], entries[genuine]),
        "fake_accounts_hit": share(lost[fake] > 0, entries[fake] > 0),
    }
