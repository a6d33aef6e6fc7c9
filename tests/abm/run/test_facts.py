"""What can be proved of the model holds in the simulator."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from tests.abm.plain import unit
from tests.abm.runs import MODES, around, everybody, finished, placed, small

SEEDS, ANY_MODE = st.integers(0, 1000), st.sampled_from(MODES)
IMPACTS = st.sampled_from(["inner_product", "sign", "affine"])
few_examples = examples(max_examples=15)


def furthest(model, centres):
    return np.linalg.norm(everybody(model) - centres, axis=1).max()


@few_examples
@given(SEEDS, ANY_MODE, st.booleans(), st.floats(0.01, 0.76), st.floats(0.01, 1), IMPACTS)
def test_consensus_and_bipolarization_are_absorbing(seed, mode, two_camps, radius, rate, impact):
    rng = np.random.default_rng(seed)
    centres = unit(rng.normal(size=3)) * rng.choice([1, -1 if two_camps else 1], (19, 1))
    start = around(centres, radius, rng)
    drift = {"rate": rate, "impact": impact}
    model = placed(start[:12], start[12:], mode=mode, seed=seed, users=drift, creators=drift)
    for _ in range(20):
        model.step()
        assert furthest(model, centres) <= radius + 1e-12


def test_a_cap_wider_than_45_degrees_can_be_left():
    centre, radius = np.array([1.0, 0]), 0.95
    angle = 2 * math.asin(radius / 2)
    model = placed([[math.cos(angle), math.sin(angle)]], [[math.cos(angle), -math.sin(angle)]])
    model.step()
    assert furthest(model, centre) > radius + 0.01


@few_examples
@given(SEEDS, st.sampled_from([0, 1, 2]), st.integers(2, 6))
def test_under_the_theorems_conditions_a_run_ends_in_one_of_the_two_states(seed, beta, dimensions):
    users, creators = {"impact": "sign", "rate": 0.4}, {"rate": 0.2}
    long = {"duration": 3000, "record.every": 3000}
    model = small(
        seed=seed, dimensions=dimensions, policy={"beta": beta}, users=users, creators=creators, **long
    )
    assert finished(model).state in ("consensus", "bi-polarized")


@pytest.mark.parametrize("mode", MODES)
def test_the_defaults_polarize(mode):
    sizes = {"users.count": 100, "creators.count": 50, "dimensions": 10}
    model = small(mode=mode, duration=1000, record={"every": 1000}, **sizes)
    assert model.state == "neither"
    assert finished(model).state == "bi-polarized"


@few_examples
@given(SEEDS, ANY_MODE, st.integers(1, 4), st.integers(2, 5), st.sampled_from([0, 0.1]))
def test_separated_clusters_of_k_creators_stay_under_top_k(seed, mode, k, clusters, radius):
    # Neighbours are 60° apart and like each other, so only top-k keeps them apart.
    corners = unit(np.eye(6)[:clusters] + np.eye(6)[5])
    centres = np.concatenate([corners.repeat(3, axis=0), corners.repeat(k, axis=0)])
    start = around(centres, radius, np.random.default_rng(seed))
    long = {"duration": 300, "record.every": 300, "mode": mode, "seed": seed}
    tastes, styles = np.split(start, [3 * clusters])
    assert furthest(finished(placed(tastes, styles, policy={"top_k": k}, **long)), centres) <= radius + 1e-12
    assert furthest(finished(placed(tastes, styles, **long)), centres) > 0.3


@few_examples
@given(SEEDS, ANY_MODE, st.integers(2, 6), st.sampled_from([0, 0.04]))
def test_the_corners_of_a_simplex_stay_under_threshold_zero(seed, mode, dimensions, radius):
    centred = np.eye(dimensions + 1) - 1 / (dimensions + 1)
    corners = unit(centred @ np.linalg.svd(centred).Vh[:dimensions].T)
    centres = np.tile(corners, (4, 1))
    tastes, styles = np.split(around(centres, radius, np.random.default_rng(seed)), 2)
    long = {"duration": 300, "record.every": 300, "mode": mode, "seed": seed}
    assert (
        furthest(finished(placed(tastes, styles, policy={"threshold": 0}, **long)), centres) <= radius + 1e-12
    )
    assert furthest(finished(placed(tastes, styles, **long)), centres) > 0.1


@few_examples
@given(SEEDS, ANY_MODE, IMPACTS, st.integers(0, 2))
def test_at_beta_zero_negating_agents_negates_exactly_their_paths(seed, mode, impact, fixed):
    model = small(
        seed=seed, mode=mode, policy={"beta": 0}, users={"impact": impact, "fixed_dimensions": fixed}
    )
    signs = np.random.default_rng(seed).choice([1, -1], (19, 1))
    twin = model.fork()
    twin.tastes, twin.styles = np.split(signs * everybody(model), [12])
    np.testing.assert_array_equal(everybody(finished(twin)), signs * everybody(finished(model)))


@pytest.mark.parametrize("beta", [0, 0.3, 1, 4, 1e6, math.inf])
def test_two_equal_opposite_camps_give_tanh_beta(beta):
    axis = unit([1, -2, 3])
    model = finished(placed([axis] * 5 + [-axis] * 2, [axis, -axis] * 3, policy={"beta": beta}))
    found = model.measures()
    assert found["recommendation_relevance"] == pytest.approx(math.tanh(beta), abs=1e-12)
    assert found["recommendation_diversity"] == pytest.approx(1 - math.tanh(beta) ** 2, abs=1e-12)
    assert (found["polarization"], found["camp_balance"]) == pytest.approx((1, 1))
    assert found["creator_diversity"] == pytest.approx(2 * 18 / 30)


@pytest.mark.parametrize(("dimensions", "level"), [(10, 0.27), (3, 0.5)])
def test_the_polarization_of_a_random_start(dimensions, level):
    starts = [small(dimensions=dimensions, replicate=n, creators={"count": 50}) for n in range(8)]
    assert np.mean([model.history["polarization"][0] for model in starts]) == pytest.approx(level, abs=0.015)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "settings", [{}, {"users.fixed_dimensions": 2}, {"policy.top_k": 2, "users.rate": 1}]
)
def test_vectors_stay_finite_and_unit_over_100_000_rounds(mode, settings):
    model = small(mode=mode, duration=100_000, record={"every": 25_000}, users={"count": 6}, **settings)
    fixed = model.tastes[:, : model.settings.users.fixed_dimensions]
    assert np.isfinite(model.run().iloc[1:].to_numpy(float)).all()
    np.testing.assert_allclose(np.linalg.norm(everybody(model), axis=1), 1, rtol=0, atol=1e-10)
    np.testing.assert_array_equal(model.tastes[:, : fixed.shape[1]], fixed)
