"""Recommenders that give scores, and the scaling that depends on scores alone."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import abm
from abm.recommenders.scoring import scaled_by_scores
from tests.abm.recommenders.logs import fitted, two_camps
from tests.abm.runs import MODES, assert_same_run, finished, small


class Votes(abm.Recommender):
    def fit(self, feedback, seed):
        self.votes = np.zeros((feedback.user_count, feedback.creator_count))
        np.add.at(self.votes, (feedback.users, feedback.creators), np.where(feedback.liked, 1, -1))

    def scores(self, users):
        return self.votes[users]


class ByRows(Votes):
    def embeddings(self):
        return self.votes, np.eye(self.votes.shape[1])


class ByColumns(Votes):
    def embeddings(self):
        return np.eye(len(self.votes)), self.votes.T


@pytest.mark.parametrize("mode", MODES)
def test_equal_scores_give_equal_feeds(mode):
    def run(kind, scaling):
        return finished(small(mode=mode, policy={"beta": 4}, recommender={"kind": kind, "scaling": scaling}))

    scorer = run(Votes, "norms")
    for kind in (ByRows, ByColumns):
        assert_same_run(run(kind, "scores"), scorer)
    assert not np.array_equal(run(ByRows, "norms").tastes, run(ByColumns, "norms").tastes)


def test_the_feed_is_the_softmax_of_the_scaled_scores():
    model = small(policy={"beta": 3}, recommender={"kind": Votes})
    centred = (votes := model.platform.recommender.votes) - votes.mean(1, keepdims=True)
    weights = np.exp(3 * centred / abs(centred).max(1, keepdims=True))
    np.testing.assert_allclose(model.platform.probabilities(np.arange(12)), weights / weights.sum(1)[:, None])


@given(arrays(float, (3, 5), elements=st.integers(-9, 9)), st.floats(1e-3, 1e200), st.integers(-99, 99))
def test_the_scaling_ignores_the_scale_and_keeps_the_order(scores, factor, shift):
    scaled = scaled_by_scores(scores)
    np.testing.assert_allclose(scaled_by_scores(factor * (scores + shift)), scaled, atol=1e-9)
    assert np.array_equal(np.sign(np.diff(scaled)), np.sign(np.diff(scores)))
    assert abs(scaled).max() <= 1


def test_minus_infinity_rules_a_creator_out_for_newcomers_too():
    class NeverTheFirst(Votes):
        def scores(self, users):
            return np.where(np.arange(self.votes.shape[1]) == 0, -np.inf, self.votes[users])

    model = finished(small(recommender={"kind": NeverTheFirst}, users={"arrival_rate": 1}))
    assert model.creator(0).exposure == 0 < model.creator(1).exposure


def test_a_scorer_serves_one_group_beside_the_oracle_with_slates_and_a_floor():
    change = abm.at(0, {"recommender.kind": "item_knn"}, who=[0, 1, 2])
    model = small(change, policy={"slate": 2, "exposure_floor": 0.5})
    model.run_until(5)
    np.testing.assert_allclose(model.platform.scores(np.arange(3, 12)), model.tastes[3:] @ model.styles.T)
    np.testing.assert_allclose(model.platform.scores(np.arange(3)).mean(1), 0, atol=1e-12)
    assert_same_run(finished(model.fork()), finished(model))


@pytest.mark.parametrize(
    ("returned", "message"),
    [(np.zeros((2, 2)), r"the shape \(users, creators\)"), ("high", "real numbers"), (np.nan, "NaN")],
)
def test_bad_scores_are_named(returned, message):
    class Bad(Votes):
        def scores(self, users):
            return self.votes[users] + returned if isinstance(returned, float) else returned

    with pytest.raises(abm.InputError, match=f"Bad.scores .*{message}"):
        small(recommender={"kind": Bad})


@pytest.mark.parametrize("key", ["diversity", "slate_diversity", "bridging"])
def test_keys_that_need_embeddings_are_refused(key):
    with pytest.raises(abm.InputError, match=f"policy.{key}.* needs the platform's embeddings"):
        small(recommender={"kind": "item_knn"}, policy={key: 1, "slate": 2})


def test_item_knn_equals_a_dense_version():
    log = two_camps(30, 12)
    likes = np.zeros((30, 12))
    likes[log.users[log.liked], log.creators[log.liked]] = 1
    columns = likes / np.linalg.norm(likes, axis=0)
    cosines = (columns.T @ columns - np.eye(12)).round(12)
    np.put_along_axis(cosines, np.argsort(-cosines, kind="stable")[:, 3:], 0, 1)
    found = fitted(log, kind="item_knn", neighbours=3).scores(np.arange(30))
    np.testing.assert_allclose(found, likes @ cosines, atol=1e-9)
    assert abm.check_plugin(type(fitted(log, kind="item_knn")))
