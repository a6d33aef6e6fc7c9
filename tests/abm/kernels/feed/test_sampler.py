"""The draws follow the stated probabilities, and those follow the plain statement of the policy."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tests.abm import plain
from tests.abm.runs import MODES, Arbitrary, edges, exposures, placed, small

FROZEN = {"users.rate": 0, "creators.rate": 0}
CHANCE_OF_A_FALSE_ALARM = 1e-7
CUTS = [
    {"threshold": None},
    {"threshold": 0.2},
    *({"threshold": 1, "fallback": fallback} for fallback in ("uniform", "best", "nothing")),
]


def assert_drawn_from(counts, chances, visits, note=""):
    """Each count is a plausible binomial, and so is each running total, likeliest creator first."""
    assert not counts[chances == 0].any(), note
    order = np.argsort(-chances, kind="stable")
    counts = np.concatenate([counts, counts[order].cumsum()])
    chances = np.concatenate([chances, chances[order].cumsum()]).clip(0, 1)
    counts, chances = np.unique(np.stack([counts, chances]), axis=1)
    tails = np.minimum(stats.binom.cdf(counts, visits, chances), stats.binom.sf(counts - 1, visits, chances))
    assert tails.min() > CHANCE_OF_A_FALSE_ALARM / len(counts), note


def crowd(users, creators):
    """Users of one taste, who have all seen creators 5, 1 and 2. Styles come in threes, so scores tie."""
    rng = np.random.default_rng(2)
    styles = rng.permutation(np.tile(rng.normal(size=(creators // 3, 4)), (3, 1)))
    model = placed(np.tile(styles[0] + styles[1], (users, 1)), styles, record={"snapshots": 0}, **FROZEN)
    for seen in (5, 1, 2):
        model.set({"creators.boost": 1000}, who=[seen])
        model.step()
        model.set({"creators.boost": 0}, who=[seen])
    assert model.creator(2).exposure == users
    return model


@pytest.mark.parametrize("favours", [False, True], ids=["plain", "boosts and bans"])
@pytest.mark.parametrize(
    ("users", "creators", "betas", "top_ks"),
    [(3000, 12, (0, 2, math.inf), (None, 5)), (700, 600, (2, 1e6), (None, 100))],
    ids=["few", "many"],
)
def test_frequencies_for_every_combination_of_policy_settings(users, creators, betas, top_ks, favours):
    model, boosts, banned = crowd(users, creators), np.zeros(creators), set()
    taste, styles = model.tastes[0], model.styles
    if favours:
        ranking = np.argsort(-styles @ taste, kind="stable")
        banned = {ranking[0], 2, *ranking[7::5]}
        for boost, rows in ((0.7, ranking[4::4]), (-0.4, ranking[1::4])):
            boosts[rows] = boost
            model.set({"creators.boost": boost}, who=rows)
        model.set({"creators.banned": True}, who=banned)
    before = exposures(model.creators)
    for beta, top_k, cut, diversity, traffic in itertools.product(betas, top_ks, CUTS, (0, 0.3), (0, 0.25)):
        policy = cut | {"beta": beta, "top_k": top_k, "diversity": diversity, "uniform_traffic": traffic}
        twin = model.fork()
        twin.set({"policy": policy | {"diversity_memory": 2}})
        chances = plain.probabilities(
            taste, styles, twin.settings.policy, recent=[5, 1, 2], boosts=boosts, banned=banned
        )
        stated = twin.platform.probabilities(twin.user(0))
        assert np.abs(stated - chances).max() < 1e-9, policy
        twin.step()
        assert_drawn_from(exposures(twin.creators) - before, chances, users, policy)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("kind", "dimensions"), [("oracle", 4), ("oracle", 16), (Arbitrary, 4)])
@pytest.mark.parametrize("policy", [{"beta": 1}, {"beta": 12, "threshold": 0}, {"beta": 3, "top_k": 20}])
@pytest.mark.filterwarnings("error", "ignore:policy.threshold is applied")
def test_frequencies_over_many_visits_of_one_user(mode, kind, dimensions, policy):
    model = small(
        dimensions=dimensions,
        mode=mode,
        duration=100_000,
        policy=policy,
        recommender={} if kind == "oracle" else {"kind": kind, "retrain_every": "off"},
        **{"users.count": 1, "creators.count": 40, "record.every": 100_000, **FROZEN},
    )
    model.run()
    users, creators = (
        (model.tastes, model.styles) if kind == "oracle" else model.platform.recommender.scaled()
    )
    chances = plain.probabilities(users[0], creators, model.settings.policy)
    assert_drawn_from(exposures(model.creators), chances, model.user(0).exposure)


def test_the_frequency_check_notices_a_slightly_wrong_softmax():
    scores = np.linspace(-1, 1, 12)
    right, wrong = (np.exp(beta * scores) / np.exp(beta * scores).sum() for beta in (2, 2.5))
    with pytest.raises(AssertionError):
        assert_drawn_from(np.random.default_rng(0).multinomial(4000, wrong), right, 4000)


POLICIES = st.fixed_dictionaries(
    {
        "beta": st.sampled_from([0, 0.5, 7, 1e300, math.inf]),
        "top_k": st.none() | st.integers(1, 9),
        "threshold": st.none() | st.floats(-0.99, 1),
        "fallback": st.sampled_from(["uniform", "best", "nothing"]),
        "diversity": st.sampled_from([0, 0.05, 2]),
        "diversity_memory": st.sampled_from([1, 10, 16, 17]),
        "uniform_traffic": st.sampled_from([0, 0.3, 1]),
    }
)


@given(POLICIES, st.sampled_from(MODES), st.integers(0, 25), st.sets(st.integers(0, 6)))
def test_probabilities_under_a_learned_recommender_with_a_real_past(policy, mode, time, banned):
    model = small(mode=mode, policy=policy, recommender={"kind": Arbitrary}, seed=time)
    model.run_until(time)
    model.set({"creators.banned": True}, who=banned)
    (users, creators), log = model.platform.recommender.scaled(), model.platform.feedback
    for user in model.users:
        seen = log.creators[log.users == user.row]
        recent = seen[len(seen) - user.exposure :]
        chances = plain.probabilities(
            users[user.row], creators, model.settings.policy, recent=recent, banned=banned
        )
        np.testing.assert_allclose(model.platform.probabilities(user), chances, atol=1e-12)
        np.testing.assert_allclose(model.platform.scores(user), creators @ users[user.row], atol=1e-12)


@given(st.lists(st.integers(0, 4), min_size=1, max_size=300), st.integers(1, 300))
def test_top_k_gives_ties_to_the_earlier_creator(levels, k):
    angles = 0.5 * np.array(levels)
    model = placed([[1, 0]], np.stack([np.cos(angles), np.sin(angles)], 1), policy={"top_k": k})
    expected = sorted(sorted(range(len(levels)), key=levels.__getitem__)[:k])
    assert np.flatnonzero(model.platform.probabilities(model.user(0))).tolist() == expected


def test_a_score_equal_to_the_threshold_is_a_candidate():
    model = placed([[1, 0]], [[0, 1], [-1, 0], [1, 0]], policy={"threshold": 0, "beta": 0}, **FROZEN)
    assert model.platform.probabilities(model.user(0)).tolist() == [0.5, 0, 0.5]
    model.run()
    assert (exposures(model.creators) > 0).tolist() == [True, False, True]


def test_the_lowest_threshold_cuts_nobody_though_a_score_rounds_below_it():
    tastes = plain.unit(np.random.default_rng(0).normal(size=(40, 10)))
    model = placed(tastes, -tastes, policy={"threshold": -1})
    assert all(model.platform.probabilities(user).all() for user in model.users)


@pytest.mark.parametrize("policy", [{"beta": 1}, {"beta": math.inf}, {"uniform_traffic": 1}])
def test_one_creators_exit_does_not_reshuffle_the_other_feeds(policy):
    model = small(policy=policy, **{"users.count": 200, "record.graphs": 1})
    twin = model.fork()
    twin.creator(3).remove()
    model.step(), twin.step()
    (before, _), (after, _) = edges(model), edges(twin)
    unaffected = before[:, 3] == 0
    assert 0 < unaffected.sum() < 200
    assert not after[:, 3].any()
    assert (after[unaffected] == before[unaffected]).all()


@pytest.mark.parametrize("sharpness", [0, 2, 8])
def test_likes_follow_the_sigmoid_of_the_affinity(sharpness):
    settings = {"users.like_sharpness": sharpness, "record.graphs": 2000, "record.every": 2000, **FROZEN}
    model = small(duration=2000, **settings)
    model.run()
    shown, liked = edges(model)
    chances = 1 / (1 + np.exp(-sharpness * model.tastes @ model.styles.T))
    tails = np.minimum(stats.binom.cdf(liked, shown, chances), stats.binom.sf(liked - 1, shown, chances))
    assert tails.min() > 1e-6
