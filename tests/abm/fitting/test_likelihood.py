"""The compiled loss against its statement in PyTorch, and the replay against the simulator."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import rosen, rosen_der
from scipy.special import expit

import abm
from abm.fitting import likelihood as module
from abm.fitting.descent import minimize
from abm.fitting.estimation import STILL, Estimate, Estimator
from abm.fitting.fit_keys import FITTABLE
from abm.fitting.fitted_log import Log
from abm.fitting.future import Future, clustered_mean
from abm.fitting.likelihood import Likelihood
from abm.fitting.parameters import EXACT, SMOOTHING, Parameters, Spreads, rule_of
from abm.kernels import replay
from abm.kernels.visits.impacts import impact
from abm.platform.agent import parts_of
from tests.abm import plain

RULES = [
    *FITTABLE.values(),
    {"users.impact": "affine", "users.dislike_weight": -0.5, "creators.dislike_weight": 0.3},
    {"users.impact": "feedback"},
    {"creators.stubbornness": 2},
]


def rules_of(keys):
    scenario = abm.Scenario().with_settings(keys)
    return rule_of(scenario.users), rule_of(scenario.creators)


def random_case(seed, dimensions=3, rows=90):
    """Users meet several creators in one round, or none, and some pairs twice."""
    rng = np.random.default_rng(seed)
    log = Log.of(*rng.integers(0, [[9], [5], [7]], (3, rows)), rng.random(rows) < 0.6)
    at = Parameters.zeros(log.user_count, log.creator_count, dimensions)
    at.flat[:] = rng.normal(size=len(at.flat))
    at.flat[:3] = *rng.uniform(-0.05, 0.3, 2), rng.uniform(0, 2)
    return rng, log, at


@pytest.mark.torch
@given(st.integers(0, 10**6), st.sampled_from([2, 5, 16]), st.sampled_from(RULES), st.integers(0, 2))
def test_the_compiled_gradient_is_autograds(seed, dimensions, keys, still_side):
    from abm.fitting.statement import Statement

    rng, log, at = random_case(seed, dimensions)
    rules = tuple(STILL[0] if side == still_side else rule for side, rule in enumerate(rules_of(keys)))
    order, tilt, found = rng.permutation(log.round_count), rng.normal(size=2), []
    for kind in (Likelihood, Statement):
        likelihood = kind(log, rules, order)
        likelihood.tilt = tilt
        found.append(likelihood.loss_and_gradient(at, Spreads()))
    assert found[0][0] == pytest.approx(found[1][0], rel=1e-6)
    np.testing.assert_allclose(found[0][1], found[1][1], rtol=1e-3, atol=1e-3)


@pytest.mark.torch
def test_a_descent_by_autograd_ends_where_the_compiled_one_does():
    from abm.fitting.statement import Statement

    _, log, at = random_case(1)
    start = Estimate(at.with_values({0: 0, 1: 0}), Spreads())
    held = {0: 0.1, 1: 0.1, 2: 1.0}
    ends = [Estimator(log, held, kind).drifting(rules_of({}), start)[1] for kind in (Likelihood, Statement)]
    assert ends[0].loss == pytest.approx(ends[1].loss, abs=0.05)


# A stubborn creator also moves with no audience, of which a log has no row.
@pytest.mark.parametrize(
    "keys",
    [
        *(keys for keys in RULES if "creators.stubbornness" not in keys),
        {"policy.slate": 3, "users.attention": 0.7},
    ],
    ids=str,
)
def test_replaying_a_runs_exposures_ends_where_the_run_did(keys, monkeypatch):
    seen = []

    class Logging(abm.Platform):
        def observe(self, responses):
            times = [len(seen)] * len(responses.users)
            seen.append(
                np.c_[responses.users, responses.creators, times, responses.liked][responses.consumed]
            )

    sizes = {"users.count": 12, "creators.count": 4, "users.rate": 0.2, "dimensions": 3, "duration": 15}
    model = abm.Model(abm.Scenario().with_settings(keys | sizes | {"platform.agent": Logging}))
    starts = np.r_[model.tastes, model.styles]
    model.run()
    log = Log.of(*np.concatenate(seen).T)
    at = Parameters.zeros(12, 4, 3).with_values({0: 0.2, 1: 0.1})
    at.raw[:] = 1e6 * starts
    monkeypatch.setattr(module, "SMOOTHING", EXACT)
    ends = Likelihood(log, rules_of(keys)).ends(at)
    np.testing.assert_allclose(ends, np.r_[model.tastes, model.styles], atol=1e-4)
    assert np.abs(ends - starts).max() > 0.1


def test_with_certain_vectors_the_chance_of_a_like_is_the_simulators():
    _, log, at = random_case(2)
    at.flat[:2], at.trend[:], at.shifts[:] = 0, 0, 0
    at.raw[:] *= 1e6
    users, creators = log.rounds.users, log.rounds.creators
    affinities = (at.starts[users] * at.starts[creators]).sum(1)
    expected = expit(np.exp(at.flat[2]) * affinities + at.mean + at.own[users] + at.own[creators])
    likelihood, rng = Likelihood(log, STILL), np.random.default_rng(0)
    np.testing.assert_allclose(likelihood.chances(at), expected, atol=1e-5)
    simulated = np.mean([likelihood.simulate(at, at.starts, rng) for _ in range(2000)], 0)
    np.testing.assert_allclose(simulated, expected, atol=0.05)


@pytest.mark.parametrize("keys", [{}, FITTABLE["reinforcement"]], ids=str)
def test_a_prediction_sees_no_held_out_like(keys):
    _, log, at = random_case(3)
    future = Future(log, 0.4)
    flipped = log.liked.copy()
    flipped[future.rows] = 1 - flipped[future.rows]
    other = Future(Log(log.rounds, flipped, log.creator_count), 0.4)
    chances = [np.exp(-each.losses(rules_of(keys), at)) for each in (future, other)]
    np.testing.assert_allclose(chances[0] + chances[1], 1)


def test_the_tilt_is_minus_the_mean_slope_over_shuffled_orders():
    rng, log, at = random_case(5)  # one in which neither slope is near 0
    still, rules = Estimate(at.with_values({0: 0, 1: 0}), Spreads()), rules_of({})
    slopes = np.array([
        Likelihood(log, rules, rng.permutation(log.round_count)).loss_and_gradient(*still[:2])[1][:2]
        for _ in range(1600)
    ])  # fmt: skip
    tilt = Estimator(log, {}).tilted(rules, still).tilt
    assert (abs(tilt + slopes.mean(0)) < 3 * slopes.std(0) / 40).all()
    assert (abs(tilt) > 3 * slopes.std(0) / 40).all()


def test_the_clustered_interval_covers_where_users_and_creators_share_errors():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(300):
        users, creators = rng.integers(0, 40, (2, 1000))
        values = rng.normal(size=40)[users] + rng.normal(size=40)[creators] + rng.normal(size=1000)
        _, low, high = clustered_mean(values, users, creators)
        covered += low < 0 < high
    assert 276 <= covered <= 297


def test_the_descent_finds_rosenbrocks_minimum_and_holds_what_it_is_told_to():
    def function(x):
        return rosen(x), rosen_der(x)

    found = minimize(function, np.zeros(6), np.ones(6), 1e-12, 500)
    assert found.converged
    np.testing.assert_allclose(found.point, 1, atol=1e-4)
    assert minimize(function, np.zeros(2), np.array([0.0, 1.0]), 1e-12, 500).point[0] == 0
    assert not minimize(function, np.zeros(6), np.ones(6), 1e-12, 3).converged


@pytest.mark.parametrize("name", ["inner_product", "sign", "affine", "constant", "bounded", "feedback"])
@pytest.mark.parametrize("weight", [1, -0.3])
def test_the_shared_impact_is_the_plain_one_at_its_jumps_and_smoothed_away_from_them(name, weight):
    keys = {"impact": name, "dislike_weight": weight, "confidence": 0.4, "rejection": -0.5}
    model = abm.Model(abm.Scenario(users=keys | {"impact_sign": 0.2, "impact_slope": 0.9}))
    settings, rule = model.settings.users, parts_of(model.platform).behaviour.arrays.user_rules[0]
    for affinity, liked in itertools.product((-0.9, -0.5, -0.25, 0, 0.4, 0.8), (False, True)):
        expected = plain.pull(affinity, liked, settings)
        assert impact(rule, affinity, liked) == expected
        if affinity not in (-0.5, 0, 0.4):
            smoothed, _ = replay._impact(rule_of(settings), affinity, float(liked), 1 / SMOOTHING)
            assert smoothed == pytest.approx(expected)
