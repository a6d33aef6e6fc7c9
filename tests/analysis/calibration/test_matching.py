"""History matching on made-up simulators whose posterior is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.stats import norm

from abm.analysis.calibration import conclusions
from abm.analysis.calibration.emulator import Emulator, _surprise
from abm.analysis.calibration.matching import Goals, Match, Tried
from abm.analysis.calibration.tempering import spread_evenly, temper


def matched(simulate, values, errors, keys, runs=1, chance=0.0, count=100):
    rng = np.random.default_rng(0)
    shares = spread_evenly(count, keys, rng)
    means = np.column_stack(simulate(*shares.T))
    outcomes = means[:, None] + chance * rng.normal(size=(count, 2, len(values)))
    goals = Goals(np.array(values), np.array(errors), np.full(len(values), runs), np.zeros(len(values), bool))
    match = Match(goals, Tried(shares, outcomes), lambda each: each)
    return match, temper(match.log_likelihood, 600, keys, rng)


def verdicts(match, cloud):
    return conclusions.verdicts(match, cloud.shares, np.random.default_rng(0))


def test_tempering_gives_a_normal_likelihoods_moments_and_evidence():
    spreads = np.array([0.002, 0.05])
    cloud = temper(lambda x: norm.logpdf(x, 0.4, spreads).sum(1), 2000, 2, np.random.default_rng(0))
    np.testing.assert_allclose((cloud.shares.mean(0) - 0.4) / spreads, 0, atol=0.1)
    np.testing.assert_allclose(cloud.shares.std(0), spreads, rtol=0.08)
    assert cloud.log_evidence == pytest.approx(0, abs=0.2)


def test_the_slopes_of_the_marginal_likelihood_are_its_differences():
    rng = np.random.default_rng(0)
    given = rng.random((30, 2)), rng.normal(size=30), np.full(30, 0.1)
    logs = np.log([0.5, 2, 1.5, 0.05])
    differences = approx_fprime(logs, lambda x: _surprise(x, *given)[0], 1e-6)
    np.testing.assert_allclose(_surprise(logs, *given)[1], differences, rtol=1e-3)


def test_an_emulator_finds_a_curve_and_chance_that_grows_with_it():
    rng = np.random.default_rng(0)
    x = rng.random((300, 1))
    runs = x**2 + 0.05 * x * rng.normal(size=(300, 2))
    emulator = Emulator(x, runs.mean(1), (runs[:, 0] - runs[:, 1]) / np.sqrt(2))
    found = emulator.predict(np.array([[0.3], [0.8]]))
    np.testing.assert_allclose(found.mean, [0.09, 0.64], atol=0.012)
    np.testing.assert_allclose(np.sqrt(found.chance), [0.015, 0.04], rtol=0.3)


@pytest.mark.parametrize(("runs", "chance"), [(1, 0), (1, 0.08), (16, 0.08)])
def test_the_accepted_settings_spread_as_the_error_and_the_chance_together(runs, chance):
    _, cloud = matched(lambda x: [2 * x], [1.0], [0.04], 1, runs, chance, count=200)
    assert cloud.shares.mean() == pytest.approx(0.5, abs=0.01)
    assert cloud.shares.std() == pytest.approx(np.hypot(0.04, chance / np.sqrt(runs)) / 2, rel=0.15)
    assert cloud.log_evidence == pytest.approx(np.log(0.5), abs=0.2)


def test_a_ridge_and_both_of_two_answers_are_kept():
    _, ridge = matched(lambda x, y, _: [x + y], [1.0], [0.01], 3)
    assert np.corrcoef(ridge.shares.T)[0, 1] < -0.99
    statuses = {conclusions.stretch_of(column, np.ones(600)).status for column in ridge.shares.T}
    assert statuses == {conclusions.FREE}
    _, both = matched(lambda x: [(x - 0.5) ** 2], [0.09], [0.005], 1)
    assert abs(abs(both.shares - 0.5) - 0.3).max() < 0.04
    assert (both.shares > 0.5).mean() == pytest.approx(0.5, abs=0.12)


def test_a_target_is_met_out_of_reach_or_in_conflict():
    def simulate(x, y):
        return [x, 2 * x, y]

    errors = [0.01] * 3
    assert verdicts(*matched(simulate, [0.3, 0.6, 0.5], errors, 2)) == ["met"] * 3
    beyond = verdicts(*matched(simulate, [0.3, 0.6, 1.5], errors, 2))
    assert beyond == ["within reach", "within reach", "out of reach"]
    conflict = verdicts(*matched(simulate, [0.3, 1.4, 0.5], errors, 2))
    assert conflict == ["in conflict", "in conflict", "within reach"]


def test_settings_that_give_no_value_are_not_accepted():
    _, cloud = matched(lambda x, y: [np.where(y < 0.5, x, np.nan)], [0.5], [0.05], 2, count=200)
    assert (cloud.shares[:, 1] > 0.58).mean() < 0.01


@pytest.mark.parametrize("runs", [1, 8])
def test_a_predictions_interval_has_the_doubt_and_the_chance_of_its_runs(runs):
    rng = np.random.default_rng(0)
    pairs = rng.normal(size=(20_000, 1)) + 2 * rng.normal(size=(20_000, 2))
    _, low, high = conclusions.foreseen(pairs, runs, needs_both=False)
    assert (high - low) / 2 == pytest.approx(1.96 * np.sqrt(1 + 4 / runs), rel=0.04)


@given(st.lists(st.none() | st.floats(-800, 800), min_size=1, max_size=7))
def test_the_weights_of_the_allowed_theories_add_up_to_one(logs):
    weights = conclusions.theory_weights(logs)
    assert sum(weights) == pytest.approx(int(any(each is not None for each in logs)))
    assert all(weight == 0 for weight, each in zip(weights, logs, strict=True) if each is None)
