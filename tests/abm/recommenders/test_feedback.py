"""What a recommender is told of each entry and each item."""

import numpy as np
import pandas as pd
import pytest

import abm
from abm.model import view_of
from abm.recommenders.recommender_kinds import LEARNED
from tests.abm.runs import LOGGED, MODES, assert_same_run, finished, impressions, small

POSTS = {"creators.post_rate": 0.8, "posts.lifetime": 6}


class ByPost(abm.Recommender):
    """Scores an item by its likes, each weighted by the inverse of its propensity."""

    uses_propensities = True
    scores_items = True

    def fit(self, feedback, seed):
        self.likes = np.bincount(feedback.items, feedback.liked / feedback.propensities, feedback.item_count)
        self.authors = feedback.authors
        self.ids = feedback.posts.ids
        self.user_count = feedback.user_count

    def scores(self, users):
        return np.tile(self.likes, (len(users), 1))


class ByPostVectors(ByPost):
    def embeddings(self):
        return np.ones((self.user_count, 1)), self.likes[:, None]


@pytest.mark.parametrize("mode", MODES)
def test_the_feedback_is_the_impression_log(mode):
    model = small(mode=mode, recommender={"kind": ByPost, "window": 8}, policy={"slate": 3}, **POSTS)
    twin = small(mode=mode, recommender={"kind": ByPost, "window": 8}, policy={"slate": 3}, **POSTS, **LOGGED)
    assert_same_run(finished(model), finished(twin))
    feedback = model.platform.feedback
    posts = feedback.posts.ids[feedback.items - 7]
    found = [
        feedback.times,
        feedback.users,
        feedback.authors[feedback.items],
        feedback.positions,
        feedback.propensities,
        posts,
    ]
    log = impressions(twin).query("consumed and time >= 12")
    expected = log[["time", "user", "creator", "position", "propensity", "post"]]
    np.testing.assert_allclose(np.transpose(found), expected)
    live = view_of(model).items
    ages = pd.Series(feedback.ages[7:], feedback.posts.ids)
    assert ages[live.ids].tolist() == live.ages.tolist()
    assert ages.max() > 6 and feedback.ages[:7].tolist() == [20] * 7


@pytest.mark.parametrize("kind", [ByPost, ByPostVectors])
def test_a_known_post_has_its_own_score_and_a_new_one_its_authors(kind):
    model = small(recommender={"kind": kind}, **POSTS)
    model.run_until(12)
    fitted, items = model.platform.recommender, view_of(model).items
    own = pd.Series(fitted.likes[7:], fitted.ids).reindex(items.ids).to_numpy()
    of_authors = pd.Series(fitted.likes).groupby(fitted.authors).mean().to_numpy()[items.authors]
    assert 0 < np.isnan(own).sum() < len(own)
    scores = model.platform.scores(model.user(0))
    assert np.corrcoef(scores, np.where(np.isnan(own), of_authors, own))[0, 1] == pytest.approx(1)
    assert_same_run(finished(model.fork()), finished(model))


def test_the_warm_up_has_the_propensities_of_a_uniform_draw():
    feedback = small(recommender={"kind": ByPost, "warm_up": 3}, **POSTS).platform.feedback
    assert feedback.propensities.tolist() == [1 / 7] * 36


def test_a_defence_keeps_the_columns_together():
    class Checking(ByPost):
        def fit(self, feedback, seed):
            super().fit(feedback, seed)
            assert (feedback.authors[feedback.items] == feedback.creators).all()
            self.entries = len(feedback.times)

    model = finished(
        small(
            recommender={"kind": Checking, "window": 10}, defence={"kind": "detector", "share": 0.3}, **POSTS
        )
    )
    assert 0 < model.platform.recommender.entries < 120


@pytest.mark.torch
@pytest.mark.parametrize("kind", LEARNED)
def test_a_stock_recommender_scores_a_post_by_its_author(kind):
    model = finished(small(recommender={"kind": kind, "epochs": 6}, **POSTS))
    scores = pd.DataFrame(model.platform.scores(np.arange(12)).T).groupby(view_of(model).items.authors)
    assert (scores.nunique() == 1).all(axis=None)
    assert scores.first()[0].nunique() > 1
