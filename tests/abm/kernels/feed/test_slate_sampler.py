"""Slates are drawn as the policy states, and that statement is the plain one."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import abm
from abm.kernels.visits.slate_rounds import draw_slates
from abm.platform.policy import Policy
from tests.abm import plain
from tests.abm.kernels.feed.test_sampler import CUTS, assert_drawn_from
from tests.abm.runs import (
    FROZEN,
    LOGGED,
    MODES,
    Arbitrary,
    assert_same_run,
    everybody,
    finished,
    impressions,
    placed,
    slates,
    small,
)

POLICIES = st.fixed_dictionaries(
    {
        "slate": st.sampled_from([1, 3, 9]),
        "beta": st.sampled_from([0, 2, 2000, math.inf]),
        "top_k": st.sampled_from([None, 2, 5]),
        "threshold": st.sampled_from([None, 0.2, 1]),
        "fallback": st.sampled_from(["uniform", "best", "nothing"]),
        "uniform_traffic": st.sampled_from([0, 0.3]),
        "slate_diversity": st.sampled_from([0, 0.8]),
    }
)
EVERYTHING = {
    "policy": {"slate": 3, "following": 0.4, "bridging": 1, "slate_diversity": 0.5, "exposure_floor": 0.6},
    "users": {"follow_chance": 0.5, "follow_limit": 3, "leave_rate": 0.03, "arrival_rate": 0.5, "boredom": 1},
    "creators": {"leave_rate": 0.03, "arrival_rate": 0.4, "cold_start": 6, "activity": 0.7, "noise": 0.05},
    "friends": {"network": "small_world", "degree": 2},
    "platform": {"skip_weight": 0.5},
    "users.groups": {"scans": {}, "picks": {"choice": "logit"}, "reads": {"choice": "cascade"}},
    "record.graphs": 5,
}


class Passive(abm.Platform):
    """Stock in effect, but it takes every step of a round through Python."""

    def recommend(self, users):
        return super().recommend(users)

    def probabilities(self, users):
        return super().probabilities(users)


class Observing(abm.Platform):
    def observe(self, responses):
        super().observe(responses)


@pytest.mark.parametrize("mode", MODES)
@given(POLICIES, st.sampled_from([(), (1, 4)]))
def test_every_propensity_is_the_plain_chance_given_the_slots_above(mode, policy, banned):
    model = small(mode=mode, policy=policy, **FROZEN, **LOGGED)
    model.set({"creators.banned": True}, who=list(banned)) if banned else None
    model.run_until(2)
    for (_, user), slate in impressions(model).groupby(["time", "user"]):
        shown, given = slate["creator"].tolist(), (model.tastes[user], model.styles, model.settings.policy)
        chances = [plain.slot_chances(*given, shown[:r], banned=banned) for r in range(len(shown) + 1)]
        assert slate["position"].tolist() == list(range(len(shown)))
        np.testing.assert_allclose(slate["propensity"], [p[i] for p, i in zip(chances, shown)], rtol=1e-9)  # noqa: B905
        assert slate["propensity"].min() > 0
        assert len(shown) == policy["slate"] or chances[-1].sum() < 1 - 1e-9


@pytest.mark.parametrize("cut", CUTS, ids=str)
def test_whole_slates_come_with_their_plain_frequencies(cut):
    rng, users = np.random.default_rng(4), 2500
    styles = plain.unit(rng.normal(size=(5, 3)))
    model = placed(np.tile(styles[0] + styles[1], (users, 1)), styles, **FROZEN, **LOGGED)
    for beta, top_k, traffic, weight in itertools.product((1, 6), (None, 3), (0, 0.3), (0, 0.6)):
        twin, keys = model.fork(), {"beta": beta, "top_k": top_k, "uniform_traffic": traffic}
        twin.set({"policy": cut | keys | {"slate": 3, "slate_diversity": weight}})
        twin.step()
        expected, waiting = {}, [((), 1.0)]
        for above, chance in waiting:
            chances = plain.slot_chances(model.tastes[0], styles, twin.settings.policy, above) * (
                len(above) < 3
            )
            expected[above] = chance * round(1 - chances.sum(), 12)
            waiting += [((*above, i), chance * p) for i, p in enumerate(chances) if p]
        log = impressions(twin)
        table = np.full((users, 3), -1)
        table[log["user"], log["position"]] = log["creator"]
        drawn = Counter(tuple(i for i in row if i >= 0) for row in table.tolist())
        assert drawn.keys() <= expected.keys()
        counts = np.array([drawn[each] for each in expected])
        assert_drawn_from(counts, np.array([*expected.values()]), users, str(twin.settings.policy))


def test_with_every_source_at_once_creators_are_shown_as_often_as_stated():
    sizes = {"users.count": 600, "creators.count": 12, "creators.cold_start": 400, "creators.arrival_rate": 1}
    model = small(**EVERYTHING, **sizes, recommender={"kind": Arbitrary}, **LOGGED)
    model.run_until(6)
    model.set(
        {"users.leave_rate": 0, "users.arrival_rate": 0, "creators.leave_rate": 0, "creators.arrival_rate": 0}
    )
    rows = [user.row for user in model.users]
    chances = model.platform.probabilities(rows)
    before = np.array([model._members("creators")[row].exposure for row in range(len(model.styles))])
    model.step()
    shown = np.array([model._members("creators")[row].exposure for row in range(len(before))]) - before
    assert shown.sum() == 3 * len(rows)
    assert (abs(shown - chances.sum(0)) <= 4.5 * np.sqrt((chances * (1 - chances)).sum(0)) + 1).all()


@pytest.mark.parametrize("mode", MODES)
@given(POLICIES)
def test_one_slot_drawn_as_a_slate_gives_the_same_run(mode, policy):
    """A bridging weight too small to matter sends the draw through the slate sampler."""
    shared = {
        "friends.network": "small_world",
        "creators": {"arrival_rate": 0.3, "cold_start": 3},
        "mode": mode,
    }
    policy |= {"slate": 1, "diversity": 0.1}
    usual, other = (finished(small(policy=policy | {"bridging": w}, **shared)) for w in (0, 1e-300))
    assert everybody(usual).tobytes() == everybody(other).tobytes()


def test_the_top_slot_is_what_a_slate_of_one_would_show():
    one, five = (finished(small(policy={"slate": size}, **FROZEN, **LOGGED)) for size in (1, 5))
    assert slates(five).str[0].equals(slates(one).str[0])


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("kind", ["oracle", Arbitrary])
def test_logging_the_platforms_methods_forks_and_checkpoints_change_nothing(mode, kind, tmp_path):
    settings = EVERYTHING | {"mode": mode, "recommender": {"kind": kind, "retrain_every": 4}}
    usual, logged = finished(small(**settings)), small(**settings, **LOGGED)
    logged.run_until(7.5 if mode == "continuous" else 7)
    logged.save(tmp_path / "run")
    copies = logged.fork(), abm.Model.load(tmp_path / "run", code=[Arbitrary])
    for other in (logged, *copies, small(**settings, **{"platform.agent": Observing})):
        assert_same_run(usual, finished(other))
    assert all(each.impressions().equals(logged.impressions()) for each in copies)
    assert (
        everybody(finished(small(**settings, **{"platform.agent": Passive}))).tobytes()
        == everybody(usual).tobytes()
    )


def test_threads_change_nothing():
    settings = {"users.count": 9000, "policy.slate": 4, "users.choice": "logit", "duration": 3}
    assert_same_run(*(finished(small(threads=count, **settings)) for count in (1, 2)))


def test_a_slate_can_be_aimed_and_ramped():
    model = finished(small(abm.at(2, {"policy.slate": 5}, who=[0, 1], ramp=4), **LOGGED))
    lengths = slates(model).str.len().unstack()
    assert (lengths.drop(columns=[0, 1]) == 1).all(axis=None)
    assert lengths[0].is_monotonic_increasing and set(lengths[0]) > {1, 5}


def test_the_estimated_chances_are_close_to_the_exact_ones_and_exact_for_an_equal_feed():
    model = small(policy={"slate": 3, "beta": 2})
    taste, exact = model.tastes[0], np.zeros(7)
    for slate in itertools.permutations(range(7), 3):
        slots = (
            plain.slot_chances(taste, model.styles, model.settings.policy, slate[:r])[slate[r]]
            for r in range(3)
        )
        exact[list(slate)] += math.prod(slots)
    np.testing.assert_allclose(model.platform.probabilities(model.user(0)), exact, atol=0.08)
    model.set({"policy.beta": 0})
    np.testing.assert_allclose(model.platform.probabilities(model.user(0)), 3 / 7)
    assert model.measures()["expected_exposure_gini"] == pytest.approx(0, abs=1e-12)
    assert model.measures()["feed_entropy"] == pytest.approx(math.log(7))


def test_slate_diversity_puts_an_unlike_creator_second():
    styles = [[1, 0.1, 0], [1, 0.12, 0], [0.6, -0.8, 0]]
    for weight, expected in ((0, (0, 1)), (2, (0, 2))):
        policy = {"slate": 2, "beta": math.inf, "slate_diversity": weight}
        assert set(slates(finished(placed([[1, 0, 0]], styles, policy=policy, **FROZEN, **LOGGED)))) == {
            expected
        }


@pytest.mark.parametrize(
    ("slate", "message"),
    [([0, 0], "twice in one slate"), ([0, 1, 2], "raise policy.slate"), ([0, 99], "run from 0 to 6")],
)
def test_a_faulty_slate_of_ones_own_is_refused(slate, message):
    class Fixed(abm.Platform):
        def recommend(self, users):
            return np.tile(slate, (len(users), 1))

    with pytest.raises(abm.InputError, match=message), pytest.warns(abm.Caveat):
        small(policy={"slate": 2}, platform={"agent": Fixed}).step()


def test_a_gap_in_a_slate_of_ones_own_is_closed_and_it_has_no_propensity():
    class Gappy(abm.Platform):
        def recommend(self, users):
            return np.tile([-1, 4, 2], (len(users), 1))

    with pytest.warns(abm.Caveat, match="no propensities"):
        model = finished(small(policy={"slate": 3}, platform={"agent": Gappy}, **LOGGED))
    assert set(slates(model)) == {(4, 2)} and model.impressions()["propensity"].isna().all()


@pytest.mark.parametrize("policy", [{}, {"top_k": 3}, {"threshold": 0.8}, {"uniform_traffic": 0.2}])
def test_with_follows_and_a_floor_the_quick_path_for_one_slot_draws_as_the_slate_sampler(policy, monkeypatch):
    scenario = abm.Scenario(
        duration=20,
        users={"follow_chance": 0.3, "activity": 0.8},
        policy={"following": 0.4, "exposure_floor": 0.5} | policy,
    )
    quick = abm.Model(scenario).run()
    monkeypatch.setattr(
        Policy,
        "draw_on_thread",
        lambda _, feed, scratch, visits, ranking: draw_slates(feed, visits, ranking, scratch, False),
    )
    assert abm.Model(scenario).run().equals(quick)
