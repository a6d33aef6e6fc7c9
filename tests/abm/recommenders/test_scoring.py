"""Recommenders that give scores, and the scaling that depends on scores alone."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import abm
from abm.platform.agent import parts_of
from abm.recommenders.scoring import scaled_by_scores
from abm.recommenders.standard_form import standard_form
from tests.abm.recommenders.logs import fitted, two_camps
from tests.abm.runs import MODES, Arbitrary, assert_same_run, finished, small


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


class Smooth(abm.Recommender):
    """The best approximation of the votes with rank 3."""

    def fit(self, feedback, seed):
        Votes.fit(self, feedback, seed)
        left, values, right = np.linalg.svd(self.votes, full_matrices=False)
        self.left, self.right = left[:, :3] * values[:3], right[:3].T

    def embeddings(self):
        return self.left, self.right


class SmoothTable(Smooth):
    def scores(self, users):
        return self.left[users] @ self.right.T


class Sheared(Smooth):
    """The same scores but for each user's own scale and level, in another and wider factorization."""

    def embeddings(self):
        shear = np.array([[1e3, 2, 0], [0, 1, -3], [0, 0, 1e-2]])
        own = np.arange(1.0, len(self.left) + 1)[:, None]
        users = np.hstack([own * self.left @ shear, own])
        return users, np.hstack([self.right @ np.linalg.inv(shear).T, np.ones((len(self.right), 1))])


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("policy", [{"beta": 4}, {"top_k": 2}, {"beta": 3, "slate": 2}])
@pytest.mark.parametrize("kinds", [(Votes, ByRows, ByColumns), (SmoothTable, Smooth, Sheared)])
def test_equal_scores_give_equal_feeds(mode, policy, kinds):
    table, *others = (finished(small(mode=mode, policy=policy, recommender={"kind": each})) for each in kinds)
    for other in others:
        np.testing.assert_allclose(other.tastes, table.tastes, atol=1e-12)
        assert other.measures()["like_rate"] == table.measures()["like_rate"]


def test_scaling_by_norms_depends_on_the_factorization():
    runs = [small(policy={"beta": 4}, recommender={"kind": x, "scaling": "norms"}) for x in (Smooth, Sheared)]
    assert not np.allclose(*(finished(each).tastes for each in runs))


@pytest.mark.parametrize("policy", [{"diversity": 0.5}, {"slate": 3, "slate_diversity": 1}, {"bridging": 2}])
def test_policies_that_read_similarities_do_not_depend_on_the_factorization(policy):
    runs = [small(policy={"beta": 3} | policy, recommender={"kind": kind}) for kind in (Smooth, Sheared)]
    np.testing.assert_allclose(*(finished(each).tastes for each in runs), atol=1e-12)


@given(st.integers(1, 9), st.integers(1, 9), st.integers(1, 12), st.integers(0, 99))
def test_the_standard_form_has_the_scaled_scores(user_count, creator_count, width, seed):
    rng = np.random.default_rng(seed)
    units = 10.0 ** rng.integers(-6, 7, width)
    users = rng.normal(size=(user_count, width)) * units
    creators = rng.normal(1, size=(creator_count, width)) / units
    left, right = standard_form(users, creators)
    np.testing.assert_allclose(left @ right.T, scaled_by_scores(users @ creators.T), atol=1e-9)
    assert np.linalg.norm(right, axis=1).max() <= 1 + 1e-12


def test_top_lists_hold_the_best_of_long_embeddings():
    settings = {
        "creators": {"count": 600},
        "policy": {"top_k": 3, "beta": 0},
        "recommender": {"kind": Arbitrary},
    }
    model = small(**settings)
    users = np.arange(12)
    scores = model.platform.scores(users)
    shown = model.platform.recommend(users)[:, 0]
    assert (scores[users, shown] >= np.sort(scores)[:, -3]).all()
    learning = parts_of(model.platform).learning
    assert learning.embeddings().longest > 1 and not learning.by_scores


@pytest.mark.torch
def test_the_two_tower_model_keeps_its_cosines():
    platform = small(recommender={"kind": "two_tower", "epochs": 5}).platform
    users, creators = platform.recommender.embeddings()
    np.testing.assert_allclose(platform.scores(np.arange(12)), users @ creators.T, atol=1e-5)


def test_a_change_of_scaling_holds_at_once():
    model = small(
        abm.at(3, {"recommender.scaling": "auto"}), recommender={"kind": Smooth, "scaling": "norms"}
    )
    model.run_until(4)
    users, creators = model.platform.recommender.embeddings()
    np.testing.assert_allclose(model.platform.scores(np.arange(12)), scaled_by_scores(users @ creators.T))
    assert_same_run(finished(model.fork()), finished(model))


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
