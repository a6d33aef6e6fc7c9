import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from abm.visualizations.figures.projection import dense_clusters, principal_plane


def cloud(seed, count, dimensions):
    points = np.random.default_rng(seed).normal(size=(count, dimensions))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


@given(st.integers(0, 99), st.integers(0, 30), st.integers(2, 6))
def test_the_plane_is_orthonormal_and_never_flips(seed, count, dimensions):
    before = principal_plane(cloud(seed, 20, dimensions))
    after = principal_plane(cloud(seed + 1, count, dimensions), before)
    assert after @ after.T == pytest.approx(np.eye(2), abs=1e-9)
    assert ((after * before).sum(1) >= 0).all()


def test_two_camps_come_to_lie_across_and_noise_does_not_spin_the_second_axis():
    camps = np.tile([[0, 0.6, 0.8, 0], [0, -0.6, -0.8, 0]], (10, 1))
    planes = [principal_plane(cloud(0, 20, 4))]
    for seed in range(8):
        planes.append(principal_plane(camps + 1e-3 * cloud(seed, 20, 4), planes[-1]))
    assert abs(camps @ planes[1][0]).min() > 0.99
    assert planes[-1] == pytest.approx(planes[3], abs=0.01)


def test_one_dimension_lies_along_the_first_axis():
    assert abs(principal_plane(np.array([[1.0], [-1.0]]))).tolist() == [[1], [0]]


def test_heaps_are_counted_whole_and_a_scatter_is_no_heap():
    ring = cloud(0, 400, 2)
    places = np.concatenate([ring, np.zeros((500, 2)), 0.5 + 0.01 * ring[:100]])
    assert [share for _, share in dense_clusters(places)] == [0.5, 0.1]
    assert list(dense_clusters(np.zeros((0, 2)))) == []


@pytest.mark.parametrize("seed", range(8))
def test_negative_values_lie_to_the_left_also_on_a_named_axis_that_comes_to_lead_later(seed):
    parties = cloud(seed, 200, 6) * [3, 1, 1, 1, 1, 1]
    assert principal_plane(parties)[0, 0] > 0.9
    plane = principal_plane(cloud(seed, 200, 6), named=1)
    for _ in range(3):
        plane = principal_plane(parties, -plane, named=1)
    assert plane[0, 0] > 0.9
