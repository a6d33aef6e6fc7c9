"""A subclass of the Platform agent governs the run, and the readable round equals the fused kernels."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import abm
from tests.abm import plain
from tests.abm.kernels.feed.test_sampler import FROZEN, POLICIES, assert_drawn_from
from tests.abm.runs import (
    MODES,
    Arbitrary,
    CreatorSpy,
    Spy,
    assert_same_run,
    edges,
    exposures,
    finished,
    small,
)

LIVING = {
    "users": {"activity": 0.7, "frustration": 0.05, "arrival_rate": 1},
    "creators": {
        "activity": 0.8,
        "leave_rate": 0.02,
        "arrival_rate": 0.5,
        "cold_start": 5,
        "quality_spread": 1,
    },
    "friends": {"network": "small_world", "degree": 2},
    "record": {"graphs": 20},
}


class Watching(abm.Platform):
    """Changes nothing, but takes the readable round in place of the fused kernels."""

    def observe(self, responses):
        self.seen = getattr(self, "seen", 0) + len(responses)
        super().observe(responses)


class Delegating(abm.Platform):
    def scores(self, users):
        return super().scores(users)

    def retrain(self):
        super().retrain()


class Contrarian(abm.Platform):
    def scores(self, users):
        return -30 * self.users.vectors[users] @ self.creators.vectors.T


class RoundRobin(abm.Platform):
    def __init__(self, model):
        super().__init__(model)
        self.offset = int(model.rng.integers(100))

    def recommend(self, users):
        self.offset += 1
        return self.available[(users + self.offset) % len(self.available)]


class Counting(abm.Platform):
    """A recommender of its own, without `abm.Recommender`: it ranks by the likes in the window."""

    def retrain(self):
        feedback = self.feedback
        self.likes = np.bincount(feedback.creators[feedback.liked], minlength=feedback.creator_count)
        self.times = [*getattr(self, "times", []), self.model.time]

    def scores(self, users):
        centred = self.likes - self.likes.mean()
        return np.tile(centred / abs(centred).max(), (len(users), 1))


def under(platform, *interventions, **settings):
    return small(*interventions, **{"platform.agent": platform}, **settings)


@given(
    POLICIES, st.sampled_from(MODES), st.sampled_from(["oracle", Arbitrary]), st.sampled_from([{}, LIVING])
)
def test_the_readable_round_equals_the_fused_kernels(policy, mode, kind, mechanisms):
    settings = {"mode": mode, "policy": policy, "recommender.kind": kind, "duration": 12, **mechanisms}
    fused, readable = finished(small(**settings)), finished(under(Watching, **settings))
    assert_same_run(readable, fused)
    assert readable.platform.seen == sum(fused.creator(row).exposure for row in range(len(fused.styles)))
    if mechanisms:
        np.testing.assert_array_equal(edges(readable), edges(fused))


def test_the_readable_round_equals_the_threaded_one_and_keeps_agents_own_rules():
    large = {"users.count": 13_000, "users.activity": 0.9, "duration": 3}
    assert_same_run(finished(under(Watching, **large)), finished(small(threads=2, **large)))
    spies = {"users.agent": Spy, "creators.agent": CreatorSpy}
    assert finished(under(Watching, **spies)).memory == finished(small(**spies)).memory


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("kind", ["oracle", Arbitrary])
@pytest.mark.parametrize("policy", [{"beta": 3}, {"top_k": 2}, {"threshold": 0.3}])
def test_overrides_that_only_call_the_stock_methods_change_no_draw(mode, kind, policy):
    settings = {"mode": mode, "policy": policy, "recommender.kind": kind, **LIVING}
    own, stock = finished(under(Delegating, **settings)), finished(small(**settings))
    assert own.tastes.tobytes() == stock.tastes.tobytes()
    np.testing.assert_allclose(own.history, stock.history, atol=1e-9)


@given(POLICIES, st.sampled_from([None, Watching, Delegating]), st.sampled_from([9, 90]), st.booleans())
def test_every_sampler_draws_from_the_stated_policy(policy, platform, creators, mechanisms):
    """Batched, by rejection, by race, screened for top-k, and from a platform's own scores."""
    extra = (
        {"friends.network": "scale_free", "creators.arrival_rate": 2, "creators.cold_start": 50}
        if mechanisms
        else {}
    )
    sizes = {"users.count": 3000, "creators.count": creators, "record.snapshots": 0, "record.radius": 0.5}
    model = under(platform, policy=policy, **sizes, **FROZEN, **extra)
    model.run_until(2)
    model.set({"creators.arrival_rate": 0})
    model.set({"creators.boost": np.arange(len(model.styles)) % 3 / 4})
    model.set({"creators.banned": True}, who=[1])
    chances, before = model.platform.probabilities(np.arange(3000)).mean(0), exposures(model.creators)
    model.step()
    assert_drawn_from(exposures(model.creators) - before, chances, 3000, policy)


@pytest.mark.parametrize("mode", MODES)
def test_own_scores_at_any_scale_govern_the_draws_and_the_measures(mode):
    model = under(Contrarian, mode=mode, policy={"beta": 0.1, "top_k": 5}, duration=300, **FROZEN)
    policy = model.settings.policy.model_copy(update={"beta": 3})
    chances = np.array([plain.probabilities(-taste, model.styles, policy) for taste in model.tastes])
    np.testing.assert_allclose(model.platform.probabilities(model.user(2)), chances[2])
    expected = plain.feed_measures(model.tastes, model.styles, chances) | {"agreement": -1}
    assert {name: model.measures()[name] for name in expected} == pytest.approx(expected)
    model.run()
    visits = exposures(model.users)
    assert_drawn_from(exposures(model.creators), visits @ chances / visits.sum(), visits.sum())


@pytest.mark.parametrize("policy", [{"beta": 0}, {"top_k": 3}, {"diversity": 1}])
def test_a_score_of_minus_infinity_rules_a_creator_out(policy):
    class Picky(abm.Platform):
        def scores(self, users):
            return np.where((np.arange(7) < 2) & (users[:, None] > 0), 0.0, -np.inf)

    model = finished(under(Picky, policy=policy | {"fallback": "nothing"}))
    assert (exposures(model.creators) > 0).tolist() == [True] * 2 + [False] * 5
    assert (model.user(0).exposure, model.history["fallback_share"].iloc[-1]) == (0, 1 / 12)


@pytest.mark.parametrize("mode", MODES)
def test_an_own_recommend_decides_what_is_shown_and_the_feed_measures_say_that_they_are_estimates(mode):
    class First(abm.Platform):
        def recommend(self, users):
            return np.where(users < 6, 3, -1)

    with pytest.warns(abm.Caveat, match="estimated from each user's last 16"):
        model = finished(under(First, mode=mode, **FROZEN))
    assert np.flatnonzero(exposures(model.creators)).tolist() == [3]
    final = model.history.iloc[-1]
    assert final["recommendation_relevance"] == pytest.approx((model.tastes[:6] @ model.styles[3]).mean())
    assert final["recommendation_diversity"] == pytest.approx(0) and np.isnan(final["feed_entropy"])
    with pytest.raises(abm.InputError, match="only it knows the chance"):
        model.platform.probabilities(model.user(0))


@pytest.mark.filterwarnings("error")
def test_stated_probabilities_give_exact_measures():
    class Uniform(abm.Platform):
        def recommend(self, users):
            return self.rng.integers(7, size=len(users))

        def probabilities(self, users):
            return np.full((len(users), 7), 1 / 7)

    model = finished(under(Uniform))
    expected = plain.feed_measures(model.tastes, model.styles, np.full((12, 7), 1 / 7))
    assert dict(model.history.iloc[-1][list(expected)]) == pytest.approx(expected)


def test_observe_decides_what_is_learned_and_not_what_is_measured():
    class Gloomy(abm.Platform):
        def observe(self, responses):
            super().observe(responses[responses.users < 6].with_likes(False))

    model = finished(under(Gloomy, recommender={"window": 5}))
    feedback = model.platform.feedback
    assert (set(feedback.users), feedback.liked.any(), len(feedback.users)) == (set(range(6)), False, 30)
    assert_same_run(model, finished(small()))


@pytest.mark.parametrize("mode", MODES)
def test_retrain_runs_on_the_schedule_even_under_the_oracle(mode):
    own = finished(under(Counting, mode=mode, policy={"beta": 5}))
    stock = finished(small(mode=mode, policy={"beta": 5}, recommender={"kind": "popularity"}))
    assert own.platform.times == [0, 10]
    assert own.tastes.tobytes() == stock.tastes.tobytes()


@pytest.mark.filterwarnings("ignore::abm.Caveat")
@pytest.mark.parametrize("mode", MODES)
def test_a_platform_can_take_over_and_goes_into_forks_checkpoints_and_studies(mode, tmp_path):
    changes = abm.at(3, {"platform.agent": RoundRobin}, until=12), abm.at(15, {"platform.agent": Counting})
    model, unbroken = small(*changes, mode=mode), finished(small(*changes, mode=mode))
    model.run_until(7)
    model.save(tmp_path / "run")
    loaded = abm.Model.load(tmp_path / "run", code=[RoundRobin, Counting])
    for other in (model.fork(), loaded, pickle.loads(pickle.dumps(model))):
        assert (type(other.platform), other.platform.offset) == (RoundRobin, model.platform.offset)
        assert_same_run(finished(other), unbroken)
    studied = abm.Study(model.scenario, replicates=2).run(workers=2).measures().query("replicate == 0")
    pd.testing.assert_frame_equal(studied.iloc[:, 2:], unbroken.history, check_exact=True)


def test_looking_at_noisy_scores_does_not_change_the_run():
    class Noisy(abm.Platform):
        def scores(self, users):
            return self.rng.normal(size=(len(users), 7))

    often, seldom = (finished(under(Noisy, record={"every": every})) for every in (1, 20))
    assert often.tastes.tobytes() == seldom.tastes.tobytes()


@pytest.mark.filterwarnings("ignore::abm.Caveat")
@pytest.mark.parametrize(
    ("method", "result", "message"),
    [
        ("recommend", lambda users: users * 0 + 7, "run from 0 to 6"),
        ("recommend", lambda users: users * 0 - 2, "run from 0 to 6"),
        ("recommend", lambda users: users * 0.0, "whole numbers"),
        ("recommend", lambda users: None, "a slate of creators' rows for each"),
        ("recommend", lambda users: np.zeros((len(users), 2), int), r"shape \(12, 1\)"),
        ("recommend", lambda users: users * 0 + 1, "banned or has left"),
        ("scores", lambda users: np.zeros((len(users), 6)), r"shape \(12, 7\)"),
        ("scores", lambda users: np.full((len(users), 7), np.nan), "NaN"),
        ("probabilities", lambda users: np.ones((len(users), 7)), "at most 1"),
    ],
)
def test_a_faulty_override_is_named(method, result, message):
    faulty = type("Faulty", (abm.Platform,), {method: lambda self, users: result(users)})
    with pytest.raises(abm.InputError, match=message):
        under(faulty, abm.at(0, {"creators.banned": True}, who=[1])).run()


def test_a_wrong_class_and_an_aimed_platform_are_refused():
    with pytest.raises(abm.InputError, match=r"subclass of abm\.Platform"):
        under(Spy)
    with pytest.raises(abm.InputError, match="whole platform"):
        small(abm.at(1, {"platform.agent": Watching}, who=0.5))


def test_a_creator_in_every_slate_has_the_chance_1_and_the_others_share_the_remaining_slots():
    model = abm.Model(abm.Scenario(policy={"slate": 5, "top_k": 5}))
    chances = model.platform.probabilities(np.arange(100))
    best = np.argsort(model.tastes @ model.styles.T)[:, -5:]
    assert (np.take_along_axis(chances, best, 1) == 1).all() and chances.sum() == 500
    sharp = abm.Model(abm.Scenario(policy={"slate": 5, "beta": 30})).platform.probabilities(np.arange(100))
    assert (sharp == 1).any() and sharp.sum(1).max() < 5 + 1e-9
