"""A recommender that knows the time, corrects for exposure, and gives new items a start.

Try: abm plugins --plugin fresh_likes.py --check
"""

import numpy as np

import abm


class FreshOptions(abm.Settings):
    half_life: float = abm.Key(5, gt=0)
    """The time in which a response loses half its weight. For a file it is in the unit of its times."""
    novelty: float = abm.Key(0.2, ge=0)
    """The bonus of a brand-new item, which has the same half-life."""


@abm.register("fresh_likes")
class FreshLikes(abm.Recommender):
    """Scores an item by the share of users who would like it now."""

    options: FreshOptions
    uses_propensities = True
    scores_items = True

    def fit(self, feedback, seed):
        # Debiased: what the feed seldom shows a user counts for more. The floor bounds the variance.
        weights = 1 / np.maximum(np.nan_to_num(feedback.propensities, nan=1), 0.01)
        # Time-aware: old responses fade.
        if feedback.times is not None and len(weights):
            weights *= 0.5 ** ((feedback.times.max() - feedback.times) / self.options.half_life)
        likes = np.bincount(feedback.items, weights * feedback.liked, feedback.item_count)
        totals = np.bincount(feedback.items, weights, feedback.item_count)
        # Cold start: an item begins at its author's rate, and has a bonus while it is young.
        authors = feedback.authors
        prior = ((np.bincount(authors, likes) + 1) / (np.bincount(authors, totals) + 2))[authors]
        youth = np.nan_to_num(0.5 ** (feedback.ages / self.options.half_life))
        self.rates = (likes + prior) / (totals + 1) + self.options.novelty * youth

    def scores(self, users):
        return np.tile(self.rates, (len(users), 1))
