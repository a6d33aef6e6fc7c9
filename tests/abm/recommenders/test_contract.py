"""What every recommender that learns must do. To hold a new one to it, add it to `LEARNERS`."""

import numpy as np
import pytest

import abm
from tests.abm.recommenders.logs import LEARNERS, fitted, log_of, scores, two_camps

pytestmark = pytest.mark.torch


@pytest.fixture(params=LEARNERS.values(), ids=LEARNERS)
def learner(request):
    return request.param


def camp_accuracy(found, users=slice(None), creators=slice(None)):
    """The share of pairs whose score is above the user's mean exactly if they are of one camp."""
    same = np.equal.outer(*(np.arange(size) % 2 for size in found.shape))
    return ((found > found.mean(1, keepdims=True)) == same)[users, creators].mean()


def test_the_seed_alone_decides(learner):
    first, again, other = (scores(fitted(two_camps(), seed, **learner, epochs=7)) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)


def test_new_ids_are_taken_in(learner):
    recommender = fitted(two_camps(40, 20), **learner)
    assert camp_accuracy(scores(recommender)) > 0.9
    for seed in (1, 2):
        recommender.fit(two_camps(50, 26), seed)
    found = scores(recommender)
    assert found.shape == (50, 26)
    assert camp_accuracy(found, users=slice(40, None)) > 0.9
    assert camp_accuracy(found, creators=slice(20, None)) > 0.9


@pytest.mark.parametrize(
    "rows",
    [[], [(0, 0, 0), (1, 1, 0)], [(0, 0, 1), (0, 1, 1)], [(0, 0, 1)]],
    ids=["empty", "no", "all", "one"],
)
def test_a_log_with_little_to_learn_gives_finite_scores(learner, rows):
    found = scores(fitted(log_of(rows, 3, 2), **learner, epochs=10))
    assert found.shape == (3, 2)
    assert np.isfinite(found).all()


def test_a_log_that_has_lost_ids_is_refused(learner):
    with pytest.raises(abm.InputError, match=r"knows 40 ids .* has 30"):
        fitted(two_camps(), **learner, epochs=1).fit(two_camps(30), 0)


def test_another_width_starts_afresh(learner):
    recommender = fitted(two_camps(), **learner, epochs=2)
    recommender.settings = recommender.settings.model_copy(update={"width": 5})
    recommender.fit(two_camps(), 0)
    assert np.array_equal(scores(recommender), scores(fitted(two_camps(), **learner, epochs=2, width=5)))


def test_retraining_follows_tastes_that_are_redrawn(learner):
    frozen = {"rate": 0}
    model = abm.Model(abm.Scenario(users=frozen, creators=frozen, recommender=learner))
    model.run_until(10)
    before = model.measures()["agreement"]
    model.tastes = np.random.default_rng(0).normal(size=model.tastes.shape)
    assert before > 0.6
    assert abs(model.measures()["agreement"]) < 0.15
    stale = model.fork()
    stale.set({"recommender.retrain_every": "off"})
    for each in (model, stale):
        each.run_until(150)
    assert model.measures()["agreement"] > 0.8 * before
    assert abs(stale.measures()["agreement"]) < 0.15


def test_forked_resumed_and_unbroken_runs_are_equal(learner, tmp_path):
    # The fake accounts are new ids, and the perturbed loss starts, only after the break.
    scenario = abm.Scenario(
        duration=32,
        recommender={**learner, "epochs": 2, "retrain_epochs": 2},
        attack={"kind": "random", "start": 18},
        record={"every": 8},
    )
    unbroken, broken = abm.Model(scenario), abm.Model(scenario)
    unbroken.run()
    broken.run_until(13)
    broken.save(tmp_path / "model")
    for model in (broken.fork(), abm.Model.load(tmp_path / "model"), broken):
        assert model.run().equals(unbroken.history)
        assert np.array_equal(model.tastes, unbroken.tastes)


def like_rate(recommender, beta=6):
    scenario = abm.Scenario(duration=50, recommender=recommender, policy={"beta": beta}, record={"every": 50})
    return abm.Model(scenario).run()["like_rate"].iloc[-1]


def test_it_earns_more_likes_than_uniform_or_popularity(learner):
    baseline = max(like_rate({"kind": "oracle"}, beta=0), like_rate({"kind": "popularity"}))
    assert like_rate(learner) > baseline + 0.15
